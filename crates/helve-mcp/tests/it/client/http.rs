use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use helve_core::{Answer, Ran};
use helve_mcp::client::{Client, Endpoint, ErrorKind};
use helve_testkit::mcp::{notification, reply};
use serde_json::{Value, json};

use super::mock::{Mock, Say, Seen, question, stream, text};

fn marked(header: &str) -> Value {
    let mark = |kind, name| json!({"type": kind, "x-mcp-header": name});
    let properties = json!({
        "plot": mark("string", header),
        "at": {"properties": {"row": mark("integer", "Row")}},
        "wet": mark("boolean", "Wet"),
    });
    json!({"name": "dig", "inputSchema": {"type": "object", "properties": properties}})
}

#[tokio::test]
async fn a_modern_call_takes_three_requests_on_one_connection_and_a_second_takes_one() {
    let mock = Mock::digger(|_| Say::Result(text("dug"))).await;
    let client = Client::connect(mock.endpoint().header("X-Key", "$(a) 'b'")).await.unwrap();
    for _ in 0..2 {
        assert_eq!(client.call("dig", json!({})).await.unwrap().text(), "dug");
    }
    client.close().await;
    assert_eq!(client.protocol_version(), "2026-07-28");
    assert_eq!(mock.methods(), ["server/discover", "tools/list", "tools/call", "tools/call"]);
    for seen in mock.all() {
        assert_eq!((seen.connection, &*seen.headers["x-key"]), (0, "$(a) 'b'"));
        assert_eq!(seen.headers["mcp-method"], seen.method);
        assert_eq!(seen.headers["mcp-protocol-version"], "2026-07-28");
    }
}

#[tokio::test]
async fn a_legacy_session_is_opened_named_and_ended() {
    let mock = Mock::legacy(|_| Say::Result(text("dug"))).await;
    let client = mock.client().await;
    client.call("dig", json!({})).await.unwrap();
    client.close().await;
    assert_eq!(client.protocol_version(), "2025-06-18");
    assert_eq!(mock.saw("DELETE").await.headers["mcp-session-id"], "s1");
    assert_eq!(
        mock.methods()[1..],
        ["initialize", "notifications/initialized", "tools/call", "DELETE"]
    );
    assert_eq!(mock.saw("tools/call").await.headers["mcp-protocol-version"], "2025-06-18");
    let error = client.call("dig", json!({})).await.unwrap_err();
    assert_eq!((error.kind(), error.ran()), (ErrorKind::Closed, Ran::No));
}

#[tokio::test]
async fn a_retained_definition_mirrors_its_arguments_with_no_listing() {
    let mock = Mock::modern(|_| Say::Result(text("dug"))).await;
    let (client, tool) = (mock.client().await, marked("Plot").try_into().unwrap());
    let arguments = json!({"plot": "a\r\nb: c", "at": {"row": 3.0}, "wet": null});
    client.call_tool(&tool, arguments).await.unwrap();
    let headers = mock.saw("tools/call").await.headers;
    assert_eq!(headers["mcp-param-plot"], "=?base64?YQ0KYjogYw==?=");
    assert_eq!((&*headers["mcp-param-row"], headers.get("mcp-param-wet")), ("3", None));
    assert_eq!(mock.methods(), ["server/discover", "tools/call"]);
}

#[tokio::test]
async fn a_header_mismatch_brings_one_relist() {
    for (listed, is_mended) in [("New", true), ("Old", false)] {
        let mock = Mock::modern(move |seen| match &*seen.method {
            "tools/list" => Say::Result(json!({"tools": [marked(listed)]})),
            _ if seen.headers.contains_key("mcp-param-new") => Say::Result(text("dug")),
            _ => Say::Error(-32020),
        })
        .await;
        let stale = marked("Old").try_into().unwrap();
        let ended = mock.client().await.call_tool(&stale, json!({"plot": "north"})).await;
        assert_eq!(ended.is_ok(), is_mended, "{ended:?}");
        assert_eq!(mock.methods()[1..], ["tools/call", "tools/list", "tools/call"]);
    }
}

#[tokio::test]
async fn each_bad_reply_has_its_own_error_and_is_never_repeated() {
    use ErrorKind::{Closed, Http, Limit, Protocol, Rpc, Unauthorized};
    type Case = (fn(&Seen) -> Say, ErrorKind, Ran, &'static str);
    let cases: [Case; 11] = [
        (|_| Say::Result(text(&"x".repeat(5000))), Limit, Ran::Maybe, "1000 bytes"),
        (|_| Say::Events(vec![text(&"x".repeat(5000))]), Limit, Ran::Maybe, "1000 bytes"),
        (|_| Say::Raw(String::new()), Closed, Ran::Maybe, "broke"),
        (|_| Say::Raw(stream(&[])), Closed, Ran::Maybe, "before it answered"),
        (|_| Say::Http("200 OK", "<html>".into()), Protocol, Ran::Maybe, "<html>"),
        (|_| Say::Http("200 OK", "{oops".into()), Protocol, Ran::Maybe, "not valid JSON"),
        (|_| Say::Http("202 Accepted", String::new()), Protocol, Ran::Maybe, "no MCP reply"),
        (
            |_| Say::Http("502 Bad Gateway", "down".into()),
            Http,
            Ran::Maybe,
            "502 Bad Gateway: down",
        ),
        (|_| Say::Http("401 Unauthorized", String::new()), Unauthorized, Ran::No, "401"),
        (|_| Say::Http("404 Not Found", String::new()), Closed, Ran::No, "ended the session"),
        (|_| Say::Error(-32602), Rpc, Ran::No, "-32602: No."),
    ];
    for (script, kind, ran, words) in cases {
        let mock = Mock::legacy(script).await;
        let endpoint = Endpoint::http(format!("{}?key=hush", mock.url));
        let client = Client::builder(endpoint).max_message_bytes(1000).connect().await.unwrap();
        let error = client.call("dig", json!({})).await.unwrap_err();
        assert_eq!((error.kind(), error.ran()), (kind, ran), "{error}");
        assert!(
            error.to_string().contains(words) && !error.to_string().contains("hush"),
            "{error}"
        );
        assert_eq!(mock.methods().iter().filter(|method| *method == "tools/call").count(), 1);
    }
}

#[tokio::test]
async fn a_broken_legacy_stream_is_resumed_from_its_last_event() {
    let call = Mutex::new(Value::Null);
    let mock = Mock::legacy(move |seen| match &*seen.method {
        "GET" => Say::Events(vec![reply(&call.lock().unwrap(), text("dug"))]),
        _ => {
            *call.lock().unwrap() = seen.body.clone();
            Say::Raw(stream(&[]) + "id: e1\nretry: 10\ndata:\n\n")
        }
    })
    .await;
    assert_eq!(mock.client().await.call("dig", json!({})).await.unwrap().text(), "dug");
    assert_eq!(mock.saw("GET").await.headers["last-event-id"], "e1");
}

#[tokio::test]
async fn a_legacy_question_on_the_calls_stream_is_answered_by_a_post() {
    let mock = Mock::legacy(|seen| match &*seen.method {
        "GET" => Say::Http("405 Method Not Allowed", String::new()),
        _ => Say::Events(vec![question("q1")]),
    })
    .await;
    let client = mock.client().await;
    let call = client.request("dig", json!({})).on_input(|_| async { Ok(Answer::Decline) });
    let answer = tokio::select! {
        ended = call.send() => panic!("{ended:?}"),
        answer = mock.saw("POST") => answer.body,
    };
    assert_eq!(answer, json!({"jsonrpc": "2.0", "id": "q1", "result": {"action": "decline"}}));
    mock.saw("notifications/cancelled").await;
}

#[tokio::test]
async fn changes_are_heard_in_both_eras_even_after_a_broken_stream() {
    let opened = Arc::new(AtomicUsize::new(0));
    let script = move |_: &Seen| match opened.fetch_add(1, Ordering::Relaxed) % 2 {
        0 => Say::Raw(stream(&[])),
        _ => Say::Events(vec![notification("tools/list_changed", json!({}))]),
    };
    for mock in [Mock::modern(script.clone()).await, Mock::legacy(script).await] {
        let client = mock.client().await;
        let mut changes = client.list_changes();
        assert!(changes.next().await);
        drop(client);
        assert!(!changes.next().await);
    }
}

#[tokio::test]
async fn a_redirect_is_followed_within_the_origin_only() {
    let mock = Mock::start(|seen| match &*seen.path {
        "/mcp" => Say::Http("307 Temporary Redirect\r\nlocation: /mcp/", String::new()),
        _ => Say::Result(super::mock::discovery()),
    })
    .await;
    assert_eq!(mock.client().await.protocol_version(), "2026-07-28");

    let elsewhere = Mock::modern(|_| Say::Error(-32601)).await;
    let moved =
        format!("HTTP/1.1 307 Moved\r\nconnection: close\r\nlocation: {}\r\n\r\n", elsewhere.url);
    let mock = Mock::start(move |_| Say::Raw(moved.clone())).await;
    let error = Client::connect(mock.endpoint().header("X-Key", "hush")).await.unwrap_err();
    assert!(error.to_string().contains(&elsewhere.url), "{error}");
    assert!(elsewhere.all().is_empty());
}

#[tokio::test]
async fn a_bad_endpoint_is_refused_without_showing_its_secrets() {
    let mock = Mock::modern(|_| Say::Error(-32601)).await;
    for endpoint in [
        mock.endpoint().header("X-Key", "hush\r\nX-More: 1"),
        mock.endpoint().header("X-Key: hush", ""),
        Endpoint::http(mock.url.replace("http://", "ftp://me:hush@")),
        Endpoint::http("mcp?key=hush"),
    ] {
        let error = Client::connect(endpoint.clone()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(!error.to_string().contains("hush"), "{error}");
    }
    assert!(mock.all().is_empty());
    let http = Endpoint::http("http://me:hush@localhost/?k=hush").header("X-Key", "hush");
    let stdio = Endpoint::stdio("server").args(["hush"]).env("KEY", "hush");
    assert!(!format!("{http:?} {stdio:?}").contains("hush"));
}

/// Runs another of these tests again, with a proxy in its environment.
#[tokio::test]
async fn loopback_is_never_reached_through_a_proxy() {
    let proxy = Mock::start(|_| Say::Http("502 Bad Gateway", String::new())).await;
    let mut test = tokio::process::Command::new(std::env::current_exe().unwrap());
    test.arg("a_legacy_session_is_opened").env_clear().env("http_proxy", &proxy.url);
    let output = test.output().await.unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
    assert!(proxy.all().is_empty());
}

#[tokio::test]
async fn no_failure_shows_a_secret_of_the_address_or_its_headers() {
    const SAID: &str = "no: sesame-bearer, sesame%2Fquery, sesame-cookie, sesame0path00, sesame-pw";
    fn rpc_error(seen: &Seen) -> Value {
        let error = json!({"code": 1, "message": SAID, "data": {"got": SAID}});
        json!({"jsonrpc": "2.0", "id": seen.body["id"], "error": error})
    }
    let answers: [fn(&Seen) -> Say; 6] = [
        |_| Say::Http("401 Unauthorized", SAID.into()),
        |_| Say::Http("500 Oops", format!("{}sesame-bearer", ".".repeat(294))),
        |_| Say::Http("200 OK", SAID.into()),
        |seen| Say::Http("400 Bad Request", rpc_error(seen).to_string()),
        |seen| Say::Events(vec![rpc_error(seen)]),
        |_| Say::Result(json!({"isError": true, "content": [{"type": "text", "text": SAID}]})),
    ];
    for answer in answers {
        let mock = Mock::digger(answer).await;
        let endpoint = Endpoint::http(format!("{}/sesame0path00?key=sesame/query", mock.url))
            .header("Authorization", "Bearer sesame-bearer")
            .header("Cookie", "a=1; id=sesame-cookie")
            // me:sesame-pw
            .header("X-Upstream", "Basic bWU6c2VzYW1lLXB3");
        let client = Client::connect(endpoint.clone()).await.unwrap();
        let shown = format!("{:?} {endpoint:?}", client.call("dig", json!({})).await);
        assert!(shown.matches("[redacted]").count() > 1 && !shown.contains("sesame"), "{shown}");
    }
}

#[tokio::test]
async fn a_success_keeps_a_word_that_is_also_a_secret() {
    let mock = Mock::digger(|_| Say::Result(text("FROM postgres"))).await;
    let client = Client::connect(mock.endpoint().header("X-Password", "postgres")).await.unwrap();
    assert_eq!(client.call("dig", json!({})).await.unwrap().text(), "FROM postgres");
}
