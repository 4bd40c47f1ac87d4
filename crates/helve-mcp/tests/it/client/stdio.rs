use std::time::Duration;

use helve_core::{Answer, Event, Ran};
use helve_mcp::client::{Client, ErrorKind, Update};
use helve_testkit::mcp::reply;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServiceExt, schemars, tool, tool_router};
use serde_json::json;

use super::mock::{SHORT, discovery, failure, progress, question, text};
use super::puppet::{Puppet, strings};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Word {
    word: String,
}

#[derive(Clone)]
struct Shouter;

#[tool_router(server_handler)]
impl Shouter {
    #[tool(description = "Shout a word.")]
    fn shout(&self, Parameters(Word { word }): Parameters<Word>) -> String {
        word.to_uppercase()
    }
}

#[tokio::test]
async fn an_rmcp_server_is_listed_and_called() {
    let (endpoint, input, output, _dir) = strings();
    tokio::spawn(async { Shouter.serve((input, output)).await.unwrap().waiting().await });
    let client = Client::connect(endpoint).await.unwrap();
    let tool = client.find("shout").await.unwrap();
    assert_eq!(tool.description(), Some("Shout a word."));
    assert_eq!(client.call_tool(&tool, json!({"word": "ho"})).await.unwrap().text(), "HO");
    client.close().await;
}

#[tokio::test]
async fn a_server_that_ignores_the_probe_is_legacy_and_its_late_answer_is_harmless() {
    let (builder, mut puppet) = Puppet::new();
    let (client, ()) = tokio::join!(builder.probe_timeout(SHORT).connect(), async {
        let probe = puppet.hear("server/discover").await;
        let request = puppet.hear("initialize").await;
        puppet.say(failure(&probe, -32601)).await;
        puppet.say(reply(&request, super::mock::initialized())).await;
    });
    assert_eq!(client.unwrap().protocol_version(), "2025-06-18");
}

#[tokio::test]
async fn a_modern_server_that_starts_slowly_is_probed_again() {
    let (builder, mut puppet) = Puppet::new();
    let (client, ()) = tokio::join!(builder.probe_timeout(SHORT).connect(), async {
        puppet.hear("server/discover").await;
        let request = puppet.hear("initialize").await;
        puppet.say(failure(&request, -32601)).await;
        let probe = puppet.hear("server/discover").await;
        puppet.say(reply(&probe, discovery())).await;
    });
    assert_eq!(client.unwrap().protocol_version(), "2026-07-28");
}

#[tokio::test]
async fn banners_are_skipped_even_when_glued_on_and_are_quoted_in_a_timeout() {
    let (client, mut puppet) = Puppet::legacy(|client| client).await;
    for (before, after) in
        [("warming up\nready", ""), ("[1/2] {x} {\"a\":1}", "done"), ("\u{feff}", "\r")]
    {
        let (outcome, ()) = tokio::join!(client.call("dig", json!({})), async {
            let call = puppet.hear("tools/call").await;
            puppet.say(format!("{before}{}{after}", reply(&call, text("dug")))).await;
        });
        assert_eq!(outcome.unwrap().text(), "dug");
    }
    let error = client.request("dig", json!({})).timeout(SHORT).send().await.unwrap_err();
    assert!(error.to_string().contains("not MCP:\n  warming up\n  ready\n"), "{error}");
    let call = puppet.hear("tools/call").await;
    assert_eq!(puppet.hear("notifications/cancelled").await["params"]["requestId"], call["id"]);
}

#[tokio::test]
async fn a_reply_that_cannot_be_read_fails_its_own_call_only() {
    let (client, mut puppet) = Puppet::legacy(|client| client.max_message_bytes(1000)).await;
    let huge = text(&"x".repeat(300_000));
    let cases = [
        (format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{huge}}}"#), ErrorKind::Limit),
        (format!(r#"{{"result":{huge},"jsonrpc":"2.0","id":ID}}"#), ErrorKind::Limit),
        (r#"{"jsonrpc":"2.0","id":ID,"result":{"n":NaN}}"#.to_owned(), ErrorKind::Protocol),
        (r#"{"jsonrpc":"2.0","id":ID}"#.to_owned(), ErrorKind::Protocol),
    ];
    for (line, kind) in cases {
        let calls = (client.call("bad", json!({})), client.call("good", json!({})));
        let (bad, good, ()) = tokio::join!(calls.0, calls.1, async {
            let mut calls = [puppet.hear("tools/call").await, puppet.hear("tools/call").await];
            calls.sort_by_key(|call| call["params"]["name"] == "good");
            puppet.say(line.replace("ID", &calls[0]["id"].to_string())).await;
            puppet.say(reply(&calls[1], text("dug"))).await;
        });
        assert_eq!((bad.unwrap_err().kind(), good.unwrap().text()), (kind, "dug"));
    }
}

#[tokio::test]
async fn an_unread_flood_is_bounded_and_holds_up_no_other_call() {
    let (client, mut puppet) = Puppet::legacy(|client| client).await;
    let mut stream = client.request("flood", json!({})).stream();
    let flood = tokio::select! {
        update = stream.next() => panic!("{update:?}"),
        call = puppet.hear("tools/call") => call,
    };
    let (other, ()) = tokio::join!(client.call("dig", json!({})), async {
        let call = puppet.hear("tools/call").await;
        let steps: Vec<_> = (1..=5000).map(|done| progress(&flood, done).to_string()).collect();
        puppet.say(steps.join("\n")).await;
        puppet.say(reply(&flood, text("over"))).await;
        puppet.say(reply(&call, text("dug"))).await;
    });
    assert_eq!(other.unwrap().text(), "dug");
    let mut events = Vec::new();
    while let Update::Event(event) = stream.next().await.unwrap().unwrap() {
        events.push(event);
    }
    assert_eq!(events.len(), 1025);
    assert!(format!("{:?}", events[1]).contains("3976 events were left out"));
    assert_eq!(events.last(), Some(&Event::progress(5000.0, None, "")));
}

/// The clock is moved by hand, and only once the client has shown that it heard the server.
#[tokio::test]
async fn progress_extends_the_deadline_up_to_the_ceiling() {
    let (client, mut puppet) = Puppet::legacy(|client| client).await;
    let hours = |count: u64| Duration::from_secs(count * 3600);
    let request = client.request("dig", json!({})).timeout(hours(3)).max_timeout(hours(7));
    let mut stream = request.stream();
    let call = tokio::select! {
        update = stream.next() => panic!("{update:?}"),
        call = puppet.hear("tools/call") => call,
    };
    for done in 1..=4 {
        puppet.say(progress(&call, done)).await;
        assert!(matches!(stream.next().await, Some(Ok(Update::Event(_)))));
        skip(hours(2)).await;
    }
    let error = stream.next().await.unwrap().unwrap_err();
    assert!(error.to_string().contains("the ceiling of 25200 s"), "{error}");
}

async fn skip(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_legacy_question_stops_the_deadline_and_counts_as_a_round() {
    let (client, mut puppet) = Puppet::legacy(|client| client).await;
    let call = client.request("dig", json!({})).max_rounds(1).on_input(|_| async {
        skip(Duration::from_secs(3600)).await;
        Ok(Answer::Accept(json!({"depth": 9})))
    });
    let call = tokio::spawn(call.send());
    puppet.hear("tools/call").await;
    puppet.say(question("q1")).await;
    // The hour that is skipped must not fall within this test's own wait.
    let answer = puppet.hear_whenever().await;
    assert_eq!(answer["result"], json!({"action": "accept", "content": {"depth": 9}}));
    puppet.say(question("q2")).await;
    assert_eq!(puppet.hear("").await["result"]["action"], "cancel");
    let error = call.await.unwrap().unwrap_err();
    assert_eq!((error.kind(), error.ran()), (ErrorKind::Limit, Ran::Maybe));
}

#[tokio::test]
async fn a_question_that_could_be_either_calls_goes_to_neither() {
    let (client, mut puppet) = Puppet::legacy(|client| client).await;
    for _ in 0..2 {
        let call = client.request("dig", json!({})).on_input(|_| async { Ok(Answer::Decline) });
        tokio::spawn(call.send());
        puppet.hear("tools/call").await;
    }
    puppet.say(question("q1")).await;
    assert!(puppet.hear("").await["error"].to_string().contains("cannot tell which call"));
    puppet.say(json!({"jsonrpc": "2.0", "id": "p", "method": "ping"})).await;
    assert_eq!(puppet.hear("").await, json!({"jsonrpc": "2.0", "id": "p", "result": {}}));
}
