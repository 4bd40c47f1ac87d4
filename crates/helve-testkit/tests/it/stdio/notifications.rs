//! Progress, logs, cancellation and list changes.

use helve_testkit::mcp::{Client, LEGACY, MODERN};
use serde_json::{Value, json};

use super::{fixture, probe};

fn count(client: &mut Client, arguments: Value) -> u64 {
    client.begin(
        "tools/call",
        json!({ "name": "count", "arguments": arguments, "_meta": { "progressToken": "p" } }),
    )
}

#[test]
fn progress_comes_in_order_before_the_result_and_only_with_a_token() {
    for revision in [MODERN, LEGACY] {
        let mut client = fixture(revision);
        let id = count(&mut client, json!({ "steps": 3 }));
        let expected = [1, 2, 3].map(|step| {
            let message = format!("step {step}");
            let params = json!({ "progressToken": "p", "progress": f64::from(step), "total": 3.0, "message": message });
            json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": params })
        });
        assert_eq!(client.until_answer(id).0, expected);
        client.call("count", json!({ "steps": 3 }));
        assert!(client.finish().is_empty());
    }
}

#[test]
fn rapid_progress_is_thinned_and_keeps_its_last_report() {
    let mut client = fixture(MODERN);
    let id = count(&mut client, json!({ "steps": 50_000 }));
    let done: Vec<_> = client
        .until_answer(id)
        .0
        .iter()
        .filter_map(|sent| sent["params"]["progress"].as_f64())
        .collect();
    assert!(done.len() < 2_000 && done.is_sorted_by(|earlier, later| earlier < later), "{done:?}");
    assert_eq!(done.last(), Some(&50_000.0));
}

#[test]
fn progress_that_was_held_back_arrives_while_the_call_goes_on() {
    let mut client = fixture(MODERN);
    count(&mut client, json!({ "steps": 100, "linger": true }));
    while client.receive()["params"]["progress"] != 100.0 {}
}

fn logs(client: &mut Client, meta: Value) -> Vec<Value> {
    let id = client.begin("tools/call", json!({ "name": "chatter", "_meta": meta }));
    client.until_answer(id).0.into_iter().map(|mut sent| sent["params"].take()).collect()
}

#[test]
fn a_legacy_client_gets_logs_from_info_up_until_it_sets_a_level() {
    let mut client = fixture(LEGACY);
    assert_eq!(
        logs(&mut client, json!({})),
        [
            json!({ "level": "info", "logger": "chatter", "data": "news" }),
            json!({ "level": "error", "logger": "chatter", "data": "alarm" })
        ]
    );
    for (level, count) in [("debug", 3), ("error", 1), ("emergency", 0)] {
        client.request("logging/setLevel", json!({ "level": level }));
        assert_eq!(logs(&mut client, json!({})).len(), count);
    }
    assert_eq!(
        client.request("logging/setLevel", json!({ "level": "loud" }))["error"]["code"],
        -32602
    );
}

#[test]
fn a_modern_client_gets_logs_only_for_a_request_that_asks() {
    let mut client = fixture(MODERN);
    assert_eq!(logs(&mut client, json!({ "io.modelcontextprotocol/logLevel": "info" })).len(), 2);
    assert_eq!(logs(&mut client, json!({})).len(), 0);
}

#[test]
fn logs_that_the_client_is_too_slow_for_are_left_out_and_counted() {
    let mut client = fixture(LEGACY);
    let id = client.begin_call("babble", json!({ "lines": 12_000 }));
    client.said("BABBLED");
    let (mut logs, _) = client.until_answer(id);
    let notice = logs.pop().expect("a notice")["params"]["data"].take();
    assert_eq!(
        notice,
        format!(
            "{} log messages were left out, as they were read too slowly.",
            12_000 - logs.len()
        )
    );
}

#[test]
fn a_cancelled_call_stops_and_is_never_answered() {
    let mut client = probe(LEGACY);
    let id = client.begin_call("slow", json!({ "ms": 1500 }));
    client.cancel(id);
    client.cancel(id + 99);
    client.assert_echoes();
    assert!(client.finish().is_empty());
    assert!(!client.stderr().contains("SLOW_FINISHED"));
}

#[test]
fn a_tool_that_spins_holds_up_neither_another_call_nor_its_cancellation() {
    let mut client = fixture(MODERN);
    let id = client.begin("tools/call", json!({ "name": "spin", "_meta": { "progressToken": 1 } }));
    client.said("SPINNING");
    assert_eq!(client.call("measure", json!({}))["isError"], false);
    client.cancel(id);
    client.said("SPIN_CANCELLED");
    assert!(client.finish().is_empty());
}

#[test]
fn a_legacy_client_hears_of_a_change_unasked() {
    let mut client = fixture(LEGACY);
    client.begin_call("remove", json!({ "name": "media" }));
    let both = [client.receive(), client.receive()];
    assert!(
        both.iter().any(|message| message["method"] == "notifications/tools/list_changed"),
        "{both:?}"
    );
    assert!(client.tools().iter().all(|tool| tool["name"] != "media"));
}

#[test]
fn a_modern_client_hears_of_a_change_on_the_subscriptions_that_want_it() {
    let mut client = fixture(MODERN);
    let mut listen = |wanted: Value, accepted: Value| {
        let id = client.begin("subscriptions/listen", json!({ "notifications": wanted }));
        let first = client.receive();
        assert_eq!(first["method"], "notifications/subscriptions/acknowledged");
        let tag = json!({ "io.modelcontextprotocol/subscriptionId": id });
        assert_eq!(first["params"], json!({ "notifications": accepted, "_meta": tag }));
        (id, tag)
    };
    let tools = json!({ "toolsListChanged": true });
    let (wanting, tag) =
        listen(json!({ "toolsListChanged": true, "promptsListChanged": true }), tools.clone());
    let (indifferent, _) = listen(json!({}), json!({}));
    let (cancelled, _) = listen(tools.clone(), tools);
    client.cancel(cancelled);

    client.begin_call("remove", json!({ "name": "media" }));
    let change = json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed", "params": { "_meta": tag } });
    assert!([client.receive(), client.receive()].contains(&change));

    let mut ended: Vec<_> = client.finish().iter().map(|last| last["id"].as_u64()).collect();
    ended.sort_unstable();
    assert_eq!(ended, [Some(wanting), Some(indifferent)]);
}

#[test]
fn subscriptions_have_a_limit() {
    let mut client = probe(MODERN);
    let ids: Vec<_> = (0..65)
        .map(|_| client.begin("subscriptions/listen", json!({ "notifications": {} })))
        .collect();
    let (acknowledged, refused) = client.until_answer(ids[64]);
    assert_eq!((acknowledged.len(), &refused["error"]["code"]), (64, &json!(-32000)));
}
