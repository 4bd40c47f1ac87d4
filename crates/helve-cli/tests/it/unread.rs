//! 150 reads of a 5 MB image, for a client that is slow to take them.

use std::fs;
use std::time::Duration;

use helve_testkit::http::{STREAM, Server, modern_call};
use helve_testkit::mcp::{cancellation, hello, modern, request};
use helve_testkit::platform::peak_bytes;
use helve_testkit::{Process, Scratch, until_within};
use serde_json::{Value, json};

use crate::helve;

const READS: u64 = 150;
const IMAGE_BYTES: usize = 4_999_998;
const BASE64_BYTES: usize = IMAGE_BYTES / 3 * 4;

/// A debug build takes long over twenty images at once.
const PATIENCE: Duration = Duration::from_secs(900);

fn project() -> Scratch {
    let mut image = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06".to_vec();
    image.resize(IMAGE_BYTES, 0);
    let project = Scratch::new();
    project.write("a.png", image);
    project
}

fn start(project: &Scratch, line: &str) -> Process {
    let mut server = Process::spawn(&mut helve(project, line));
    server.patience = PATIENCE;
    server
}

/// A server of MCP that has been sent `messages`, and none of whose output has been read.
fn mcp(messages: impl IntoIterator<Item = Value>) -> (Process, Scratch) {
    let project = project();
    let mut server = start(&project, "--read-only serve");
    server.send(request("hi", "initialize", hello("2025-03-26", &json!({}))));
    send(&mut server, messages);
    (server, project)
}

fn send(server: &mut Process, messages: impl IntoIterator<Item = Value>) {
    server.write(messages.into_iter().map(|message| format!("{message}\n")).collect::<String>());
}

/// Waits until it has made results, and then has nothing more to do.
fn settle(server: &Process) {
    let is_busy = || {
        let threads = fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap();
        let mut stats =
            threads.filter_map(|it| fs::read_to_string(it.ok()?.path().join("stat")).ok());
        stats.any(|stat| !stat.contains(") S "))
    };
    let mut quiet = 0;
    until_within(PATIENCE, || {
        quiet = if assert_bounded(server) < 60_000 << 10 || is_busy() { 0 } else { quiet + 1 };
        (quiet == 10).then_some(())
    });
}

/// Gives the peak.
fn assert_bounded(server: &Process) -> usize {
    let peak = peak_bytes(server.pid());
    assert!(peak < 400_000 << 10, "the peak is {peak} bytes");
    peak
}

fn params() -> Value {
    json!({"name": "read_file", "arguments": {"path": "a.png"}})
}

fn read(id: u64) -> Value {
    request(id, "tools/call", params())
}

/// Reads lines until they have held so many images.
fn take_images(server: &mut Process, mut count: usize) {
    while count > 0 {
        let line = server.line().unwrap_or_else(|| panic!("{count} images are missing"));
        count = count.saturating_sub(line.len() / BASE64_BYTES);
    }
}

#[test]
fn unread_results_hold_back_calls_but_not_a_cancellation_or_a_ping() {
    let (mut server, _project) = mcp((0..READS).map(read));
    settle(&server);
    send(&mut server, (0..READS).map(cancellation));
    server.send(json!({"jsonrpc": "2.0", "id": "ping", "method": "ping"}));
    settle(&server);
    server.input = None;
    let lines: Vec<_> = std::iter::from_fn(|| server.line()).collect();
    assert!(lines.len() < 30, "{} calls ran", lines.len());
    assert_eq!(lines.last().unwrap(), r#"{"jsonrpc":"2.0","id":"ping","result":{}}"#);
}

#[test]
fn calls_that_were_held_back_still_run_after_the_end_of_input() {
    let (mut server, _project) = mcp((0..40).map(read));
    server.input = None;

    // The last to start have only the drain timeout to finish, like any call.
    take_images(&mut server, 29);
    while server.line().is_some() {}
    server.assert_exits();
}

#[test]
fn a_client_that_ends_its_input_and_never_reads_is_not_waited_for() {
    let (mut server, _project) = mcp((0..READS).map(read));
    settle(&server);
    server.input = None;
    server.assert_exits();
}

#[test]
fn a_batch_does_not_wait_for_its_own_results() {
    let (mut server, _project) = mcp([(0..25).map(read).collect()]);
    settle(&server);
    take_images(&mut server, 25);
    assert_bounded(&server);
}

#[test]
fn the_tool_host_holds_back_calls() {
    let project = project();
    let mut server = start(&project, "--read-only serve --tool-host");
    send(&mut server, (0..READS).map(|id| {
        json!({"invoke_id": id.to_string(), "run_id": "r", "tool": "read-file", "input": {"path": "a.png"}})
    }));
    settle(&server);
    take_images(&mut server, 21);
    assert_bounded(&server);
}

#[test]
fn http_clients_that_do_not_read_hold_back_calls() {
    let (project, arguments) = (project(), params()["arguments"].to_string());
    let call = request(1, "tools/call", modern(params(), &json!({}))).to_string();
    for (path, headers, body) in [
        ("/tools/read_file", "Accept: application/json\r\n", &arguments),
        ("/tools/read_file", STREAM, &arguments),
        ("/mcp", &modern_call("read_file"), &call),
    ] {
        let server = Server::run(&mut helve(&project, "--read-only"));
        let mut clients = Vec::new();
        for _ in 0..READS {
            clients.push_mut(server.connect()).send("POST", path, headers, body);
        }
        settle(&server.process);
        // Those that leave make room for one that reads.
        let mut last = clients.pop().unwrap();
        drop(clients);
        last.0.get_ref().set_read_timeout(Some(PATIENCE)).unwrap();
        assert!(last.answer().body.len() > BASE64_BYTES, "{path} {headers}");
        assert_bounded(&server.process);
    }
}
