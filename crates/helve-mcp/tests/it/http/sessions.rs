use std::time::Duration;

use helve_mcp::StreamableHttp;
use reqwest::Method;
use serde_json::json;

use super::calls::eager;
use super::served::*;

#[tokio::test]
async fn a_session_is_named_to_its_tools_and_needed_by_a_legacy_request() {
    let served = Served::new().await;
    let session = served.session("ann").await;
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    assert_eq!(status(session.post(&initialized)).await, 202);
    assert_eq!(text(&reply(session.call("who")).await.1), format!("ann {}", session.id));
    assert_eq!(refusal(session.post(&request("no/such", json!({})))).await, (200, -32601));
    assert_eq!(refusal(served.post(&request("tools/list", json!({})))).await, (400, -32600));

    let failed = send(served.post(&request("initialize", json!({})))).await;
    assert!(!failed.headers().contains_key("mcp-session-id"));
}

#[tokio::test]
async fn another_caller_finds_no_such_session() {
    let served = Served::with(eager).await;
    let session = served.session("ann").await;
    let call = Events::of(session.call("wait")).await;
    let mut other = session.clone();
    other.caller = "bob";
    for request in [
        other.call("who"),
        other.post(&cancellation(1)),
        other.request(Method::GET),
        other.request(Method::DELETE),
    ] {
        assert_eq!(status(request).await, 404);
    }
    assert_eq!(
        status(served.post(&cancellation(1)).header("mcp-session-id", &session.id)).await,
        404
    );
    served.gate.add_permits(1);
    assert_eq!(text(&call.rest().await[0]), "finished");
}

#[tokio::test]
async fn the_notification_cancels_a_legacy_call_and_a_disconnect_does_not() {
    let served = Served::with(eager).await;
    let session = served.session("ann").await;
    let call = Events::of(session.call("wait")).await;
    assert_eq!(status(session.post(&cancellation(1))).await, 202);
    assert!(call.rest().await.is_empty());
    assert_eq!([served.happened().await, served.happened().await], ["started", "cancelled"]);

    drop(Events::of(session.call("wait")).await);
    // By the time that a modern call has noticed its own disconnect, this one has had the same chance.
    drop(Events::of(served.call("wait")).await);
    for expected in ["started", "started", "cancelled"] {
        assert_eq!(served.happened().await, expected);
    }
    served.gate.add_permits(1);
    assert_eq!(served.happened().await, "finished");
}

#[tokio::test]
async fn a_question_goes_out_on_the_calls_stream_and_is_answered_by_a_post() {
    let served = Served::new().await;
    let session = served.session("ann").await;
    let mut events = Events::of(session.call("ask")).await;
    let question = events.next().await.unwrap();
    assert_eq!(question["method"], "elicitation/create");
    let result = json!({"action": "accept", "content": {"crop": "rye"}});
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": result});
    assert_eq!(status(session.post(&answer)).await, 202);
    assert!(text(&events.rest().await[0]).contains("rye"));
}

#[tokio::test]
async fn the_get_stream_carries_changes_even_from_before_it_and_a_new_one_replaces_it() {
    let served = Served::new().await;
    let session = served.session("ann").await;
    served.change();
    let mut first = Events::of(session.request(Method::GET)).await;
    assert_eq!(first.next().await.unwrap()["method"], "notifications/tools/list_changed");
    let mut second = Events::of(session.request(Method::GET)).await;
    assert!(first.rest().await.is_empty());
    served.change();
    assert_eq!(second.next().await.unwrap()["method"], "notifications/tools/list_changed");
}

#[tokio::test]
async fn delete_cancels_the_sessions_calls_and_closes_its_run() {
    let served = Served::with(eager).await;
    let session = served.session("ann").await;
    let _call = Events::of(session.call("wait")).await;
    assert_eq!(status(session.request(Method::DELETE)).await, 204);
    assert_eq!(status(session.call("who")).await, 404);
    for expected in ["started", "cancelled", "closed"] {
        assert_eq!(served.happened().await, expected);
    }
}

#[tokio::test]
async fn a_session_expires_when_idle_and_not_while_it_has_a_stream() {
    let idle = Duration::from_secs(1000);
    let served = Served::with(|server| eager(server).session_idle(idle)).await;
    let pass = async || {
        tokio::time::pause();
        tokio::time::advance(idle).await;
        tokio::time::resume();
    };
    let (busy, left) = (served.session("ann").await, served.session("ann").await);
    let _stream = Events::of(busy.request(Method::GET)).await;
    let call = Events::of(left.call("wait")).await;
    served.gate.add_permits(1);
    call.rest().await;
    pass().await;
    for expected in ["started", "finished", "closed"] {
        assert_eq!(served.happened().await, expected);
    }
    assert_eq!((status(left.call("who")).await, status(busy.call("who")).await), (404, 200));
}

#[tokio::test]
async fn at_the_limit_a_caller_loses_its_own_idlest_session_and_nobody_elses() {
    let served = Served::with(|server| {
        StreamableHttp::new(server).max_sessions(3).max_sessions_per_caller(2)
    })
    .await;
    let bobs = served.session("bob").await;
    let (first, second) = (served.session("ann").await, served.session("ann").await);
    assert_eq!(refusal(served.initialize("cy")).await, (503, -32000));
    assert_eq!(status(first.call("who")).await, 200);
    let third = served.session("ann").await;
    assert_eq!(status(second.call("who")).await, 404);

    let _busy = [
        Events::of(first.request(Method::GET)).await,
        Events::of(third.request(Method::GET)).await,
    ];
    assert_eq!(refusal(served.initialize("ann")).await, (429, -32000));
    assert_eq!(status(bobs.request(Method::DELETE)).await, 204);
    assert_eq!(status(served.initialize("cy")).await, 200);
}

#[tokio::test]
async fn without_sessions_a_legacy_request_stands_alone() {
    let served = Served::with(|server| StreamableHttp::new(server).sessionless(true)).await;
    let response = send(served.initialize("ann")).await;
    assert!(!response.headers().contains_key("mcp-session-id"));
    let introduction: serde_json::Value = response.json().await.unwrap();
    assert_eq!(introduction["result"]["capabilities"]["tools"], json!({}));

    let call = |name| request("tools/call", json!({"name": name}));
    let post = |name| served.post(&call(name)).header("mcp-protocol-version", LEGACY);
    let (_, answer) = reply(post("who")).await;
    assert_eq!((text(&answer), answer["result"].get("resultType")), ("nobody none", None));
    assert!(text(&reply(post("ask")).await.1).starts_with("denied: "));
    for method in [Method::GET, Method::DELETE] {
        assert_eq!(status(served.request(method).header("mcp-session-id", "a")).await, 405);
    }

    // With no version header the revision is 2025-03-26, which has batches. A subscription in one would never end.
    let mut listen = modern("subscriptions/listen", json!({"notifications": {}}));
    listen["id"] = 2.into();
    let (status, answers) = reply(served.post(&json!([listen, call("who")]))).await;
    assert_eq!(
        (status, &answers[0]["error"]["code"], text(&answers[1])),
        (200, &json!(-32601), "nobody none")
    );
}

#[tokio::test]
async fn a_session_with_a_job_neither_expires_nor_makes_room() {
    let idle = Duration::from_secs(1000);
    let served = Served::with(|_| {
        let tool =
            helve_core::Tool::builder("build", helve_core::Effect::Read).description("Slow.");
        let tool =
            tool.background_after(Duration::ZERO).handler(|(): (), _| std::future::pending::<()>());
        let toolset = helve_core::Toolset::builder("ci").tool(tool).build().unwrap();
        StreamableHttp::new(helve_mcp::Server::new(toolset)).session_idle(idle).max_sessions(1)
    })
    .await;
    let session = served.session("ann").await;
    assert!(text(&reply(session.call("build")).await.1).contains("as a job"));
    tokio::time::pause();
    tokio::time::sleep(idle * 3).await;
    tokio::time::resume();
    assert_eq!(refusal(served.initialize("ann")).await, (503, -32000));
    let list = request("tools/call", json!({"name": "job", "arguments": {"action": "list"}}));
    assert!(text(&reply(session.post(&list)).await.1).ends_with("build working"));
}
