use std::time::Duration;

use helve_core::{CancellationToken, Limits, Toolset};
use helve_mcp::{Server, StreamableHttp};
use reqwest::Method;
use serde_json::{Value, json};

use super::served::*;

/// Every reply that waits at all is then a stream.
pub(super) fn eager(server: Server) -> StreamableHttp {
    StreamableHttp::new(server).keep_alive(Duration::ZERO)
}

#[tokio::test]
async fn a_lone_result_is_json_and_the_caller_reaches_the_tool_the_listing_and_the_prompt() {
    let served = Served::new().await;
    let (status, answer) = reply(served.call("who").header("x-caller", "ann")).await;
    assert_eq!((status, text(&answer)), (200, "ann none"));
    for (caller, shown) in [("ann", true), ("bob", false)] {
        let (_, page) =
            reply(served.modern("tools/list", json!({})).header("x-caller", caller)).await;
        let tools = page["result"]["tools"].as_array().unwrap();
        assert_eq!(tools.iter().any(|tool| tool["name"] == "private"), shown);
        let discover = served.modern("server/discover", json!({})).header("x-caller", caller);
        for handshake in [discover, served.initialize(caller)] {
            let instructions = reply(handshake).await.1["result"]["instructions"].to_string();
            assert!(instructions.contains(&format!("Hello, {caller}.")), "{instructions}");
        }
    }
}

#[tokio::test]
async fn progress_and_logs_come_as_events_before_the_result() {
    let served = Served::new().await;
    let meta = json!({"progressToken": 7, "io.modelcontextprotocol/logLevel": "info"});
    let params = json!({"name": "steps", "_meta": meta});
    let legacy = served.session("ann").await.post(&request("tools/call", params.clone()));
    for call in [served.modern("tools/call", params), legacy] {
        let [progress, log, answer] = &Events::of(call).await.rest().await[..] else { panic!() };
        assert_eq!(progress["params"]["progressToken"], 7);
        assert_eq!((&log["params"]["data"], text(answer)), (&json!("between"), "done"));
    }
}

#[tokio::test]
async fn a_silent_call_is_kept_alive_with_comments() {
    let served = Served::with(eager).await;
    let mut events = Events::of(served.call("wait")).await;
    for _ in 0..2 {
        assert_eq!(events.block().await.unwrap(), ": keep-alive\n\n");
    }
    served.gate.add_permits(1);
    assert_eq!(text(&events.rest().await[0]), "finished");
}

#[tokio::test]
async fn closing_a_modern_request_cancels_it_before_or_after_its_headers() {
    for served in [Served::new().await, Served::with(eager).await] {
        let call = served.call("wait");
        let call = tokio::spawn(async { Events::of(call).await.rest().await });
        assert_eq!(served.happened().await, "started");
        call.abort();
        assert_eq!(served.happened().await, "cancelled");
    }
}

#[tokio::test]
async fn stateless_clients_share_no_ids_and_cannot_cancel_each_other() {
    let served = Served::with(|server| eager(server).sessionless(true)).await;
    let legacy = || served.post(&request("tools/call", json!({"name": "wait"})));
    let mut calls = Vec::new();
    for call in [served.call("wait"), served.call("wait"), legacy(), legacy()] {
        calls.push(Events::of(call).await);
    }
    for version in [MODERN, LEGACY] {
        let cancel = served.post(&cancellation(1)).header("mcp-protocol-version", version);
        assert_eq!(status(cancel).await, 202);
    }
    served.gate.add_permits(4);
    for call in calls {
        assert_eq!(text(&call.rest().await[0]), "finished");
    }
}

#[tokio::test]
async fn a_parked_call_is_reached_by_its_own_caller_only() {
    let served = Served::new().await;
    let (_, asked) = reply(served.call("ask").header("x-caller", "ann")).await;
    let responses = json!({"question": {"action": "accept", "content": {"crop": "rye"}}});
    let state = &asked["result"]["requestState"];
    let params = json!({"name": "ask", "requestState": state, "inputResponses": responses});
    let retry = |caller| served.modern("tools/call", params.clone()).header("x-caller", caller);
    assert_eq!(refusal(retry("bob")).await, (200, -32602));
    assert!(text(&reply(retry("ann")).await.1).contains("rye"));
}

#[tokio::test]
async fn a_reader_that_takes_nothing_stalls_no_handler_and_is_kept_little() {
    let served = Served::new().await;
    let params = json!({"name": "flood", "_meta": {"io.modelcontextprotocol/logLevel": "info"}});
    let events = Events::of(served.modern("tools/call", params)).await;
    assert_eq!(served.happened().await, "flooded");
    let [logs @ .., count, answer] = &events.rest().await[..] else { panic!() };
    assert!(logs.len() < 500, "{} logs were kept", logs.len());
    let note = count["params"]["data"].as_str().unwrap();
    assert!(
        note.starts_with(&format!("{} log messages were left out", 1000 - logs.len())),
        "{note}"
    );
    assert_eq!(text(answer), "done");
}

#[tokio::test]
async fn a_subscription_hears_changes_and_is_counted_by_caller() {
    let served = Served::with(|server| {
        StreamableHttp::new(server).max_sessions(2).max_sessions_per_caller(1)
    })
    .await;
    let listen = |caller| served.listen().header("x-caller", caller);
    let mut events = Events::of(listen("ann")).await;
    assert_eq!(events.next().await.unwrap()["method"], "notifications/subscriptions/acknowledged");
    served.change();
    assert_eq!(events.next().await.unwrap()["method"], "notifications/tools/list_changed");

    assert_eq!(refusal(listen("ann")).await, (429, -32000));
    let _second = Events::of(listen("bob")).await;
    assert_eq!(refusal(listen("cy")).await, (503, -32000));
    drop(events);
    soon(async { while status(listen("cy")).await != 200 {} }).await;
}

#[tokio::test]
async fn a_listing_is_public_only_if_it_may_be_kept_and_cannot_vary() {
    let served =
        Served::with(|server| StreamableHttp::new(server.cache_ttl(Duration::from_secs(3)))).await;
    let hints = async |method| {
        let (_, Value::Object(mut body)) = reply(served.modern(method, json!({}))).await else {
            panic!()
        };
        let result = body.remove("result").unwrap();
        json!([result["ttlMs"], result["cacheScope"]])
    };
    assert_eq!(hints("tools/list").await, json!([3000, "private"]));
    served.toolset.replace(Toolset::default());
    assert_eq!(hints("tools/list").await, json!([3000, "public"]));
    assert_eq!(hints("server/discover").await, json!([3000, "private"]));
}

fn limit_messages(served: &Served, bytes: usize) {
    let builder = served.toolset.current().to_builder();
    served.toolset.replace(
        builder.limits(|limits: &mut Limits| limits.message_bytes = bytes).build().unwrap(),
    );
}

#[tokio::test]
async fn a_body_over_the_limit_is_413_with_or_without_a_length() {
    let served = Served::new().await;
    limit_messages(&served, 1000);
    let padded =
        |length| format!("{:length$}", modern("tools/call", json!({"name": "who"})).to_string());
    let chunked = |text: String| {
        reqwest::Body::wrap_stream(futures_util::stream::iter([std::io::Result::Ok(text)]))
    };
    for (length, expected) in [(1000, 200), (1001, 413)] {
        assert_eq!(status(served.call("who").body(padded(length))).await, expected);
        assert_eq!(status(served.call("who").body(chunked(padded(length)))).await, expected);
    }
}

#[tokio::test]
async fn large_requests_are_bounded_together_and_keep_no_small_one_out() {
    let served = Served::with(eager).await;
    // Half of each is counted, so sixteen fill the eight messages' worth.
    limit_messages(&served, 128 * 1024);
    let message = modern("tools/call", json!({"name": "wait"})).to_string();
    let large =
        || served.call("wait").body(message.clone() + &" ".repeat(128 * 1024 - message.len()));
    let mut calls = Vec::new();
    for _ in 0..16 {
        calls.push(Events::of(large()).await);
    }
    assert_eq!(refusal(served.call("wait").body(" ".repeat(64 * 1024 + 1))).await, (503, -32000));
    assert_eq!(status(served.call("who")).await, 200);
    served.gate.add_permits(17);
    for call in calls {
        call.rest().await;
    }
    assert_eq!(status(large()).await, 200);
}

#[tokio::test]
async fn a_drain_ends_streams_lets_calls_finish_and_closes_their_runs() {
    let served = Served::with(eager).await;
    let session = served.session("ann").await;
    let (standing, subscription) =
        (Events::of(session.request(Method::GET)).await, Events::of(served.listen()).await);
    let calls = [Events::of(served.call("wait")).await, Events::of(session.call("wait")).await];
    let endpoint = served.endpoint.clone();
    let drain = tokio::spawn(async move { endpoint.drain().await });

    assert!(standing.rest().await.is_empty());
    assert_eq!(subscription.rest().await[1]["result"]["resultType"], "complete");
    assert_eq!(status(served.initialize("bob")).await, 503);
    assert_eq!(status(session.call("who")).await, 404);
    assert!(!drain.is_finished());
    served.gate.add_permits(2);
    for call in calls {
        assert_eq!(text(&call.rest().await[0]), "finished");
    }
    soon(drain).await.unwrap();
    let mut happened = Vec::new();
    for _ in 0..6 {
        happened.push(served.happened().await);
    }
    happened.sort_unstable();
    assert_eq!(happened, ["closed", "closed", "finished", "finished", "started", "started"]);

    // One that was already on its way is not lost.
    let late = Events::of(served.call("wait")).await;
    served.gate.add_permits(1);
    assert_eq!(text(&late.rest().await[0]), "finished");
    for expected in ["started", "finished", "closed"] {
        assert_eq!(served.happened().await, expected);
    }
}

#[tokio::test]
async fn the_shutdown_token_cuts_a_drain_short_and_its_calls_are_answered() {
    let token = CancellationToken::new();
    let served = Served::with(|server| eager(server.shutdown_on(token.clone()))).await;
    let calls = [
        Events::of(served.call("wait")).await,
        Events::of(served.session("ann").await.call("wait")).await,
    ];
    token.cancel();
    soon(served.endpoint.drain()).await;
    for call in calls {
        assert_eq!(call.rest().await.len(), 1);
    }
}

#[tokio::test]
async fn a_short_state_key_is_found_by_the_check_and_serves_nothing() {
    let served = Served::with(|server| StreamableHttp::new(server.state_key("short"))).await;
    assert!(served.endpoint.check().unwrap_err().to_string().contains("Server::state_key"));
    assert_eq!(refusal(served.call("who")).await, (500, -32603));
}
