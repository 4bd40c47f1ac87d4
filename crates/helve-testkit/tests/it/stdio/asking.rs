//! Approval and questions by the server's own requests, and what holds in both eras.

use helve_testkit::mcp::{Client, LEGACY, MODERN, reply, text};
use serde_json::{Value, json};

use crate::program::program;

pub(super) fn farm(revision: &'static str, capabilities: Value, env: &[(&str, &str)]) -> Client {
    let mut client = Client::serve(program("asking_fixture").envs(env.iter().copied()));
    client.capabilities = capabilities;
    client.open(revision)
}

pub(super) fn forms() -> Value {
    json!({"elicitation": {}})
}

pub(super) fn runs(client: &mut Client) -> u32 {
    text(&client.call("runs", json!({}))).parse().unwrap()
}

pub(super) fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

/// A well-formed result for any kind of request.
pub(super) fn result_for(request: &Value) -> Value {
    match request["method"].as_str().unwrap() {
        "roots/list" => json!({"roots": []}),
        "sampling/createMessage" => {
            json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi"}})
        }
        _ => accept(json!({})),
    }
}

const NOBODY: &str =
    "denied: fell was not run; it needs the user's approval, and nobody can be asked.";

#[test]
fn only_accepting_runs_the_tool_and_the_prompt_shows_the_repaired_arguments() {
    for revision in [LEGACY, "2025-06-18"] {
        let mut client = farm(revision, forms(), &[]);
        for (action, is_error, count) in
            [("decline", true, 0), ("cancel", true, 0), ("accept", false, 1)]
        {
            let id = client.begin_call("fell", json!({"tree": "oak\u{202e}", "count": "2"}));
            let request = client.receive();
            assert_eq!(request["method"], "elicitation/create");
            assert_eq!(
                request["params"]["message"],
                "Allow fell (destructive) to run?\n  tree: \"oak\\u202e\"\n  count: 2"
            );
            client.send(reply(&request, json!({"action": action})));
            client.send(reply(&request, json!({"action": "accept"})));
            assert_eq!(client.until_answer(id).1["result"]["isError"], is_error);
            assert_eq!(runs(&mut client), count);
        }
    }
}

#[test]
fn approval_is_denied_where_nobody_can_be_asked() {
    let links_only = json!({"elicitation": {"url": {}}});
    for (revision, capabilities) in [
        (LEGACY, json!({})),
        (LEGACY, json!({"roots": {}})),
        (LEGACY, links_only.clone()),
        ("2025-03-26", forms()),
        (MODERN, json!({})),
        (MODERN, json!({"elicitation": false})),
        (MODERN, links_only),
    ] {
        let mut client = farm(revision, capabilities, &[]);
        assert_eq!(text(&client.call("fell", json!({"tree": "oak"}))), NOBODY);
        assert_eq!(runs(&mut client), 0);
    }
}

#[test]
fn a_handler_gets_its_answers_in_one_run() {
    let mut client = farm(LEGACY, forms(), &[]);
    let id = client.begin_call("plan", json!({}));
    for result in [accept(json!({"name": "rye", "rows": "2"})), json!({"action": "decline"})] {
        let request = client.receive();
        assert_eq!(request["params"]["requestedSchema"]["required"], json!(["name"]));
        client.send(reply(&request, result));
    }
    assert_eq!(text(&client.until_answer(id).1["result"]), "ryerye none");
    assert_eq!(runs(&mut client), 1);
}

#[test]
fn a_cancelled_call_withdraws_its_question_and_a_late_yes_runs_nothing() {
    let mut client = farm(LEGACY, forms(), &[]);
    let id = client.begin_call("fell", json!({"tree": "oak"}));
    let request = client.receive();
    client.cancel(id);
    let withdrawal = client.receive();
    assert_eq!(withdrawal["method"], "notifications/cancelled");
    assert_eq!(withdrawal["params"]["requestId"], request["id"]);
    client.send(reply(&request, accept(json!({}))));
    assert_eq!(runs(&mut client), 0);
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn a_response_that_is_no_answer_ends_the_wait() {
    let env = [("HELVE_MESSAGE_BYTE_LIMIT", "2000"), ("HELVE_VALUE_LIMIT", "50")];
    let mut client = farm(LEGACY, forms(), &env);
    for (body, cause) in [
        (r#""error":{"code":-1,"message":"No screen."}"#.to_owned(), "an error: No screen."),
        (r#""result":null"#.to_owned(), "something else"),
        (r#""result":{"action":"ACCEPT"}"#.to_owned(), "something else"),
        (r#""result":{"action":"#.to_owned(), "not JSON"),
        (format!(r#""result":{}"#, json!(vec![0; 99])), "limit of 50 values"),
        (format!(r#""result":"{}""#, "x".repeat(3000)), "limit for one message"),
    ] {
        client.begin_call("fell", json!({"tree": "oak"}));
        let id = client.receive()["id"].take();
        client.write(format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},{body}}}\n"));
        let result = client.receive()["result"].take();
        assert!(text(&result).starts_with("denied: ") && text(&result).contains(cause), "{result}");
    }
    assert_eq!(runs(&mut client), 0);
}

#[test]
fn the_end_of_input_denies_a_pending_approval() {
    let mut client = farm(LEGACY, forms(), &[]);
    client.begin_call("fell", json!({"tree": "oak"}));
    client.receive();
    assert_eq!(text(&client.finish()[0]["result"]), NOBODY);
}

#[test]
fn a_peer_sends_its_requests_together() {
    let mut client = farm(LEGACY, json!({"elicitation": {}, "sampling": {}, "roots": {}}), &[]);
    let id = client.begin_call("survey", json!({}));
    let requests = [client.receive(), client.receive(), client.receive()];
    for request in requests.iter().rev() {
        client.send(reply(request, result_for(request)));
    }
    assert_eq!(text(&client.until_answer(id).1["result"]), "hello where who");
}

#[test]
fn instructions_are_the_prompt_in_both_eras() {
    let mut client = farm(MODERN, json!({}), &[("HELVE_SESSION_ID", "one")]);
    let discovered =
        client.request("server/discover", json!({"_meta": {"helve/sessionId": "two"}}));
    assert_eq!(discovered["result"]["instructions"], "Ask first.\n\nSession two.");
    assert_eq!(client.initialize(LEGACY)["instructions"], "Ask first.\n\nSession one.");
}
