//! The example agent loop, against a scripted server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::channel;

use helve::{Value, json};
use tempfile::TempDir;

use crate::answering::wire::call;
use crate::cli::{Ended, command, finish};

/// Runs the example while a server gives each `(status, body)` in turn. Returns the requests too.
fn converse(directory: &Path, script: Vec<(u16, Value)>, typed: &str) -> (Ended, Vec<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for (status, body) in script {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let lines = stream.by_ref().lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            assert_eq!(head[0], "POST /v1/chat/completions HTTP/1.1");
            assert!(head.contains(&"authorization: Bearer made-up".to_owned()));
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let request = stream.by_ref().take(length.unwrap().parse().unwrap());
            sender.send(serde_json::from_reader(request).unwrap()).unwrap();
            let body = body.to_string();
            let head = format!("connection: close\r\ncontent-length: {}", body.len());
            write!(stream.get_mut(), "HTTP/1.1 {status} -\r\n{head}\r\n\r\n{body}").unwrap();
        }
    });
    let mut command = command("agent_loop", &[&url, "m", directory.to_str().unwrap(), "Sow peas."]);
    command.env("OPENAI_API_KEY", "made-up").envs(std::env::var_os("PATH").map(|v| ("PATH", v)));
    command.env("HOME", directory.join("home"));
    let ended = finish(&mut command, typed.as_bytes());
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
    let directory = TempDir::new().unwrap();
    let notes = directory.path().join("notes.txt");
    std::fs::write(&notes, "sow beans\n").unwrap();
    let edit = json!({"path": "notes.txt", "old_string": "beans", "new_string": "peas"});
    let script = vec![
        calling(&[("read_file", json!({"paht": "notes.txt"}))]),
        calling(&[("edit_file", edit), ("read_file", json!({"path": "notes.txt", "limit": null}))]),
        saying("Done."),
    ];
    let (ended, requests) = converse(directory.path(), script, "");
    assert!(ended.stderr.ends_with("tool calls: 2\n"), "{ended:?} {:?}", requests.last());
    assert_eq!(ended.success(), "Done.\n");
    assert_eq!(std::fs::read_to_string(notes).unwrap(), "sow peas\n");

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
    let directory = TempDir::new().unwrap();
    let write = |file| ("bash", json!({"command": format!("echo \"[$OPENAI_API_KEY]\" > {file}")}));
    let script = vec![calling(&[write("refused"), write("approved")]), saying("Done.")];
    let (ended, requests) = converse(directory.path(), script, "n\ny\n");
    ended.success();
    assert!(requests[1]["messages"][3]["content"].as_str().unwrap().starts_with("denied: "));
    assert!(!directory.path().join("refused").exists());
    assert_eq!(std::fs::read_to_string(directory.path().join("approved")).unwrap(), "[]\n");
}

#[test]
fn a_servers_refusal_is_reported() {
    let script = vec![(401, json!({"error": {"message": "wrong key"}}))];
    let stderr = converse(TempDir::new().unwrap().path(), script, "").0.failure(1);
    assert!(stderr.contains("401") && stderr.contains("wrong key"), "{stderr}");
}
