//! `serve --tool-host`.

use helve::{Value, json};

use super::start;

const LIFECYCLE: (&str, &str) = ("TOOLS", "lifecycle");

/// With the id last, as a peer is free to write it.
fn call(id: &str, tool: &str, input: Value) -> String {
    json!({"run_id": "r", "tool": tool, "input": input, "invoke_id": id}).to_string()
}

#[track_caller]
fn assert_fails(reply: &Value, id: &str, part: &str) {
    assert!(reply["invoke_id"] == id && reply["ok"] == false, "{reply}");
    assert!(reply["error"].as_str().unwrap().contains(part), "{reply}");
}

#[test]
fn calls_overlap_and_the_end_of_input_answers_them_and_cleans_up() {
    let mut host = start(&[], &[LIFECYCLE]);
    host.send(call("1", "hang", json!({})));
    assert_eq!(host.ask(call("2", "time-left", json!({})))["invoke_id"], "2");
    host.send(call("3", "time-left", json!({})));
    host.input = None;
    assert_eq!(host.receive()["ok"], true);
    assert_fails(&host.receive(), "1", "aborted: ");
    assert!(host.remainder().is_empty());
    assert_eq!(host.stderr(), "a stray line\na stray line\ncleaned up\n");
}

#[cfg(unix)]
#[test]
fn a_signal_cancels_the_calls_and_answers_them() {
    let mut host = start(&[], &[LIFECYCLE]);
    host.send(call("1", "hang", json!({})));
    host.ask(call("2", "time-left", json!({})));
    host.signal("TERM");
    assert_fails(&host.receive(), "1", "aborted: ");
    assert!(host.remainder().is_empty());
}

#[test]
fn the_deadline_is_thirty_seconds_unless_an_operator_chose_one() {
    let left = |options: &[&str], variable| {
        let mut host = start(options, &[LIFECYCLE, ("HELVE_TIMEOUT_MS", variable)]);
        host.ask(call("1", "time-left", json!({})))["output"]["text"].clone()
    };
    assert_eq!(left(&[], ""), "30");
    assert_eq!(left(&["--timeout", "120"], ""), "120");
    assert_eq!(left(&[], "120000"), "120");
}

#[test]
fn a_bad_line_is_answered_and_the_host_goes_on() {
    let mut host = start(&[], &[("HELVE_MESSAGE_BYTE_LIMIT", "50000")]);
    let long = call("long", "math.add", json!({"invoke_id": "inner", "a": "a".repeat(200_000)}));
    assert_fails(&host.ask(long), "long", "the limit for one message is 50000");
    assert_fails(&host.ask("x".repeat(60_000)), "unknown", "it has 60000 bytes");
    host.write(b"{\"invoke_id\":\"\xff\"}\n");
    assert_fails(&host.receive(), "unknown", "not UTF-8");
    let deep = format!("{}{}", "[".repeat(20_000), "]".repeat(20_000));
    let deep = call("deep", "math.add", json!({"left": "?"})).replace("\"?\"", &deep);
    assert_fails(&host.ask(deep), "deep", "invalid_input: ");
    host.send(" \r");
    let sum = host.ask(call("sum", "math.add", json!({"left": 1, "right": 2})));
    assert_eq!(sum["output"], json!({"sum": 3}));
}

#[test]
fn calls_are_bounded_in_number_and_in_size() {
    let limits = [LIFECYCLE, ("HELVE_RUNNING_LIMIT", "1"), ("HELVE_WAITING_LIMIT", "1")];
    let mut host = start(&[], &limits);
    (0..3).for_each(|_| host.send(call("1", "hang", json!({}))));
    assert_fails(&host.receive(), "1", "busy: hang was not run");

    let mut host = start(&[], &[LIFECYCLE]);
    let large = call("1", "hang", json!({"ballast": "?"})).replace('?', &"a".repeat(13 << 20));
    (0..5).for_each(|_| host.send(&large));
    assert_fails(&host.receive(), "1", "busy: unanswered requests are at their limit");
}
