//! Whatever a client sends is answered, in bounded memory, and the next call works.

use helve_testkit::mcp::{self, Client, LEGACY, text};
use serde_json::{Value, json};

use super::probe;
use crate::program::{program, serve};

/// A call of `echo` with its id last, as the TypeScript SDK writes it, around the JSON for `text`.
const BEFORE: &str =
    r#"{"method":"tools/call","params":{"name":"echo","arguments":{"id":1,"text":"#;
const AFTER: &str = "}},\"jsonrpc\":\"2.0\",\"id\":7}\n";

fn echo_of(json: impl AsRef<[u8]>) -> Vec<u8> {
    [BEFORE.as_bytes(), json.as_ref(), AFTER.as_bytes()].concat()
}

#[cfg(unix)]
#[track_caller]
fn assert_small(client: &Client) {
    let peak = helve_testkit::platform::peak_bytes(client.pid());
    assert!(peak < 64_000_000, "{peak} bytes");
}

/// <https://github.com/modelcontextprotocol/rust-sdk/issues/825>
#[test]
fn garbage_is_answered_and_a_byte_order_mark_is_ignored() {
    let mut client = serve("probe");
    client.write("{oops\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"ping\"}\n");
    let first = client.receive();
    assert_eq!((first.get("id"), &first["error"]["code"]), (Some(&Value::Null), &json!(-32700)));
    assert_eq!(client.receive(), json!({ "jsonrpc": "2.0", "id": 7, "result": {} }));
    client.open(LEGACY).assert_echoes();
}

#[test]
fn a_malformed_message_gets_an_error_with_its_id_where_it_has_one() {
    let line = |text: &str| format!("{text}\n").into_bytes();
    let request = |rest: &str| line(&format!(r#"{{"jsonrpc":"2.0","id":7,{rest}}}"#));
    let mut client = probe(LEGACY);
    for (message, id, code, cause) in [
        (line("hello"), None, -32700, "not JSON"),
        (line(&"[".repeat(10_000)), None, -32700, "not JSON"),
        (echo_of(b"\"\xFF\xFE\""), Some(7), -32700, "not UTF-8"),
        (echo_of("oops"), Some(7), -32700, "not JSON"),
        (line("42"), None, -32600, "must be an object"),
        (line("{}"), None, -32600, "jsonrpc"),
        (line(r#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#), Some(7), -32600, "jsonrpc"),
        (line(r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#), None, -32600, "\"id\""),
        (line(r#"{"jsonrpc":"2.0","id":[7],"method":"ping"}"#), None, -32600, "\"id\""),
        (line(r#"[{"jsonrpc":"2.0","id":7,"method":"ping"}]"#), None, -32600, "batch"),
        (request(r#""method":5"#), Some(7), -32600, "\"method\""),
        (request(r#""method":"ping","method":"ping""#), Some(7), -32600, "duplicate"),
        (request(r#""method":"tools/dance""#), Some(7), -32601, "tools/dance"),
        (request(r#""method":"initialize""#), Some(7), -32602, "protocolVersion"),
        (request(r#""method":"tools/call""#), Some(7), -32602, "name"),
        (
            request(r#""method":"tools/call","params":["echo",{},{}]"#),
            Some(7),
            -32602,
            "must be an object",
        ),
        (
            request(r#""method":"tools/call","params":{"name":5}"#),
            Some(7),
            -32602,
            "must be a string",
        ),
        (
            request(r#""method":"tools/call","params":{"name":"echo","_meta":5}"#),
            Some(7),
            -32602,
            "_meta",
        ),
        (
            request(&format!(
                r#""method":"tools/call","params":{{"name":"echo","_meta":{{"helve/contentTypes":{}}}}}"#,
                json!(vec![""; 400])
            )),
            Some(7),
            -32602,
            "limit of 1024 bytes",
        ),
    ] {
        client.write(&message);
        let answer = client.receive();
        assert_eq!(
            (&answer["id"], &answer["error"]["code"]),
            (&json!(id), &json!(code)),
            "{answer}"
        );
        assert!(
            answer["error"]["message"].as_str().is_some_and(|message| message.contains(cause)),
            "{answer}"
        );
        client.assert_echoes();
    }
}

#[test]
fn arguments_that_cannot_be_read_are_the_pipelines_to_refuse() {
    let mut client = probe(LEGACY);
    for json in [
        format!("{}{}", "[".repeat(10_000), "]".repeat(10_000)),
        r#""\ud800""#.into(),
        "1e999".into(),
    ] {
        client.write(echo_of(json));
        let answer = client.receive();
        assert_eq!(answer["id"], 7);
        assert!(text(&answer["result"]).starts_with("invalid_input: echo was not run"), "{answer}");
        client.assert_echoes();
    }
}

#[test]
fn what_is_no_request_gets_no_answer() {
    let mut client = serve("probe");
    client.write("\n \r\n");
    client.send(json!({ "jsonrpc": "2.0", "id": 1, "result": {} }));
    client.send(
        json!({ "jsonrpc": "2.0", "id": null, "error": { "code": -32700, "message": "what?" } }),
    );
    client.send(json!({ "jsonrpc": "2.0", "method": "notifications/unheard_of" }));
    client.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": 5 }));
    client.open(LEGACY).assert_echoes();
}

#[test]
fn a_request_before_initialize_is_told_what_is_missing() {
    let mut client = serve("probe");
    let error = client.request("tools/list", json!({}))["error"].take();
    assert_eq!(error["code"], -32602);
    assert!(error["message"].to_string().contains("send initialize first"));
    client.open(LEGACY).assert_echoes();
}

#[test]
fn an_id_comes_back_as_it_was_sent() {
    let mut client = serve("probe");
    for id in
        [json!(0), json!(-1), json!(u64::MAX), json!(1.5), json!(""), json!("1"), json!("a\"\n🪓")]
    {
        client.send(json!({ "jsonrpc": "2.0", "id": id, "method": "ping" }));
        assert_eq!(client.receive()["id"], id);
    }
}

#[test]
fn an_id_is_refused_while_it_is_in_use_and_only_then() {
    let mut client = probe(LEGACY);
    let id = client.begin_call("slow", json!({ "ms": 110_000 }));
    let params = json!({ "name": "echo", "arguments": { "text": "again" } });
    let request = |method| mcp::request(id, method, params.clone());
    for method in ["tools/call", "ping"] {
        client.send(request(method));
        assert_eq!(client.receive()["error"]["code"], -32600);
    }
    client.cancel(id);
    for _ in 0..2 {
        client.send(request("tools/call"));
        assert_eq!(text(&client.receive()["result"]), "again");
    }
    assert!(client.finish().is_empty());
}

#[test]
fn a_revision_with_batches_gets_its_answers_in_one_array() {
    let mut client = probe("2025-03-26");
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" });
    let params = json!({ "name": "slow", "arguments": { "ms": 1 } });
    let call = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params });

    client.send(json!([notification]));
    client.send(json!([ping, notification, [ping], call]));
    let answers = client.receive();
    assert_eq!(answers.as_array().map(Vec::len), Some(3), "{answers}");
    assert_eq!((&answers[0]["id"], &answers[1]["error"]["code"]), (&json!(1), &json!(-32600)));
    assert_eq!(text(&answers[2]["result"]), "done");

    for size in [0, 101] {
        client.send(json!(vec![&ping; size]));
        assert_eq!(client.receive()["error"]["code"], -32600);
    }
    client.assert_echoes();
}

#[test]
fn a_message_may_be_as_long_as_the_limit_and_no_longer() {
    let mut client = serve("probe");
    let ping = r#"{"jsonrpc":"2.0","id":7,"method":"ping","padding":""}"#;
    for (excess, member) in [(0, "result"), (1, "error")] {
        let padding = "x".repeat(16 * 1024 * 1024 + excess - ping.len());
        client.write(ping.replace("\"\"", &format!("\"{padding}\"")) + "\n");
        assert!(client.receive().get(member).is_some());
    }
}

#[test]
fn unanswered_requests_have_a_limit_on_their_size_together() {
    let mut client =
        Client::serve(program("probe").env("HELVE_MESSAGE_BYTE_LIMIT", "10000")).open(LEGACY);
    let params =
        json!({ "name": "slow", "arguments": { "ms": 110_000 }, "padding": "x".repeat(9000) });
    for _ in 0..8 {
        client.begin("tools/call", params.clone());
    }
    let error = client.request("tools/call", params)["error"].take();
    assert_eq!(error["code"], -32000);
    assert!(error["message"].to_string().contains("limit of 80000 bytes"));
    client.assert_echoes();
}

#[test]
fn a_200_mb_line_is_answered_in_little_memory() {
    let mut client = probe(LEGACY);
    client.write(format!("{BEFORE}\""));
    let megabyte = "x".repeat(1_000_000);
    (0..200).for_each(|_| client.write(&megabyte));
    client.write(format!("\"{AFTER}"));
    let answer = client.receive();
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(7), &json!(-32600)));
    assert!(
        answer["error"]["message"].to_string().contains("the limit for one message is 16777216")
    );
    client.assert_echoes();
    #[cfg(unix)]
    assert_small(&client);
}

#[cfg(unix)]
#[test]
fn a_client_that_floods_without_reading_is_slowed_down_and_loses_nothing() {
    use std::sync::mpsc::{RecvTimeoutError, channel};

    const CALLS: usize = 4000;
    let mut client = probe(LEGACY);
    let mut input = client.input.take().expect("open");
    let (report, written) = channel();
    // Their answers come to 80 MB.
    let flood = std::thread::spawn(move || {
        for id in 0..CALLS {
            let params = json!({ "name": "big", "arguments": { "n": 20_000 } });
            let call = mcp::request(id, "tools/call", params);
            input.write_all(format!("{call}\n").as_bytes()).expect("the server reads");
            report.send(()).ok();
        }
        input
    });
    let stalled =
        std::iter::repeat_with(|| written.recv_timeout(std::time::Duration::from_secs(2)))
            .find_map(Result::err);
    assert_eq!(stalled, Some(RecvTimeoutError::Timeout), "the server took in the whole flood");

    let answered: std::collections::HashSet<_> =
        (0..CALLS).map(|_| client.receive()["id"].as_u64()).collect();
    assert_eq!(answered.len(), CALLS);
    assert_small(&client);
    client.input = flood.join().ok();
    client.assert_echoes();
}
