//! The example agent loop, against a scripted server on loopback.

use std::sync::Mutex;
use std::sync::mpsc::channel;

use helve::{Value, json};
use helve_testkit::http::listen;
use helve_testkit::{Ended, Scratch, finish};

use crate::answering::wire::call;
use crate::program::path;

/// Runs the example while a server gives each `(status, body)` in turn. Returns the requests too.
fn converse(directory: &Scratch, script: Vec<(u16, Value)>, typed: &str) -> (Ended, Vec<Value>) {
    let (script, (sender, requests)) = (Mutex::new(script.into_iter()), channel());
    let address = listen(move |mut wire| {
        let request = wire.request().unwrap();
        assert_eq!(request.line, "POST /v1/chat/completions HTTP/1.1");
        assert_eq!(request.headers["authorization"], "Bearer made-up");
        sender.send(request.body.parse().unwrap()).unwrap();
        let (status, body) = script.lock().unwrap().next().unwrap();
        wire.respond(status, "", &body);
    });
    let mut command = directory.command(path("agent_loop"));
    command.args([&format!("http://{address}/v1"), "m", ".", "Sow peas."]);
    let ended = finish(command.env("OPENAI_API_KEY", "made-up"), typed);
    (ended, requests.try_iter().collect())
}

fn calling(calls: &[(&str, Value)]) -> (u16, Value) {
    let calls: Value =
        calls.iter().map(|(name, arguments)| call("openai-chat", name, name, arguments)).collect();
    (200, json!({"choices": [{"message": {"role": "assistant", "tool_calls": calls}}]}))
}

fn saying(text: &str) -> (u16, Value) {
    (200, json!({"choices": [{"message": {"role": "assistant", "content": text}}]}))
}

#[test]
fn the_model_hears_of_its_mistake_and_then_edits_a_file() {
    let directory = Scratch::new();
    directory.write("notes.txt", "sow beans\n");
    let edit = json!({"path": "notes.txt", "old_string": "beans", "new_string": "peas"});
    let script = vec![
        calling(&[("read_file", json!({"paht": "notes.txt"}))]),
        calling(&[("edit_file", edit), ("read_file", json!({"path": "notes.txt", "limit": null}))]),
        saying("Done."),
    ];
    let (ended, requests) = converse(&directory, script, "");
    assert!(ended.stderr.ends_with("tool calls: 2\n"), "{ended:?} {:?}", requests.last());
    assert_eq!(ended.success(), "Done.\n");
    assert_eq!(directory.read("notes.txt"), "sow peas\n");

    let tools = requests[0]["tools"].as_array().unwrap();
    assert!(tools.iter().any(|tool| tool["function"]["name"] == "edit_file"));
    let messages = requests[2]["messages"].as_array().unwrap();
    let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "assistant", "tool", "tool"]);
    assert!(messages[3]["content"].as_str().unwrap().contains(r#"Did you mean "path"?"#));
    assert_eq!(messages[5]["tool_call_id"], "edit_file");
    assert!(messages[6]["content"].as_str().unwrap().contains("sow peas"));
}

#[cfg(unix)]
#[test]
fn a_command_runs_only_if_the_user_approves_and_never_sees_the_key() {
    let directory = Scratch::new();
    let write = |file| ("bash", json!({"command": format!("echo \"[$OPENAI_API_KEY]\" > {file}")}));
    let script = vec![calling(&[write("refused"), write("approved")]), saying("Done.")];
    let (ended, requests) = converse(&directory, script, "n\ny\n");
    ended.success();
    assert!(requests[1]["messages"][3]["content"].as_str().unwrap().starts_with("denied: "));
    assert!(!directory.join("refused").exists());
    assert_eq!(directory.read("approved"), "[]\n");
}

#[test]
fn a_servers_refusal_is_reported() {
    let script = vec![(401, json!({"error": {"message": "wrong key"}}))];
    let stderr = converse(&Scratch::new(), script, "").0.failure(1);
    assert!(stderr.contains("401") && stderr.contains("wrong key"), "{stderr}");
}
