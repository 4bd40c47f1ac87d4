//! 150 reads of a 5 MB image, for a client that is slow to take them.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

const READS: usize = 150;
const IMAGE_BYTES: usize = 4_999_998;
const BASE64_BYTES: usize = IMAGE_BYTES / 3 * 4;
const MOST_KB: usize = 400_000;

struct Server {
    child: Child,
    _home: TempDir,
}

impl Server {
    fn start(args: &[&str]) -> Self {
        let home = TempDir::new().unwrap();
        let project = home.path().join("project");
        fs::create_dir(&project).unwrap();
        let mut image = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06".to_vec();
        image.resize(IMAGE_BYTES, 0);
        fs::write(project.join("a.png"), image).unwrap();
        let child = Command::new(env!("CARGO_BIN_EXE_helve"))
            .args(args)
            .env_clear()
            .env("HOME", home.path())
            .current_dir(project)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self { child, _home: home }
    }

    fn mcp() -> Self {
        let mut server = Self::start(&["--read-only", "serve"]);
        let client = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client});
        server
            .send([json!({"jsonrpc": "2.0", "id": "hi", "method": "initialize", "params": hello})]);
        server
    }

    fn send(&mut self, messages: impl IntoIterator<Item = Value>) {
        let lines: String = messages.into_iter().map(|message| format!("{message}\n")).collect();
        self.child.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    }

    fn output(&mut self) -> BufReader<ChildStdout> {
        BufReader::with_capacity(1 << 16, self.child.stdout.take().unwrap())
    }

    /// Waits until it has made results, and then has nothing more to do.
    fn settle(&self) {
        let is_busy = || {
            let threads = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
            let mut stats =
                threads.filter_map(|it| fs::read_to_string(it.ok()?.path().join("stat")).ok());
            stats.any(|stat| !stat.contains(") S "))
        };
        let mut quiet = 0;
        while quiet < 5 {
            std::thread::sleep(Duration::from_millis(20));
            self.assert_bounded();
            quiet = if is_busy() || self.peak_kb() < 60_000 { 0 } else { quiet + 1 };
        }
    }

    fn peak_kb(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse().unwrap()
    }

    fn assert_bounded(&self) {
        let peak = self.peak_kb();
        assert!(peak < MOST_KB, "the peak is {peak} kB");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read(id: usize) -> Value {
    let params = json!({"name": "read_file", "arguments": {"path": "a.png"}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

/// Reads lines until they have held so many images.
fn take_images(output: &mut impl BufRead, mut count: usize) {
    while count > 0 {
        let length = output.skip_until(b'\n').unwrap();
        assert_ne!(length, 0, "{count} images are missing");
        count = count.saturating_sub(length / BASE64_BYTES);
    }
}

#[test]
fn unread_results_hold_back_calls_but_not_a_cancellation_or_a_ping() {
    let mut server = Server::mcp();
    server.send((0..READS).map(read));
    server.settle();
    let cancel = |id| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    server.send((0..READS).map(cancel));
    server.send([json!({"jsonrpc": "2.0", "id": "ping", "method": "ping"})]);
    server.settle();
    drop(server.child.stdin.take());
    let lines: Vec<_> = server.output().lines().map(Result::unwrap).collect();
    assert!(lines.len() < 30, "{} calls ran", lines.len());
    assert_eq!(lines.last().unwrap(), r#"{"jsonrpc":"2.0","id":"ping","result":{}}"#);
}

#[test]
fn calls_that_were_held_back_still_run_after_the_end_of_input() {
    let mut server = Server::mcp();
    server.send((0..40).map(read));
    drop(server.child.stdin.take());
    let mut output = server.output();
    // The last to start have only the drain timeout to finish, like any call.
    take_images(&mut output, 29);
    std::io::copy(&mut output, &mut std::io::sink()).unwrap();
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn a_client_that_ends_its_input_and_never_reads_is_not_waited_for() {
    let mut server = Server::mcp();
    server.send((0..READS).map(read));
    server.settle();
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn a_batch_does_not_wait_for_its_own_results() {
    let mut server = Server::mcp();
    server.send([(0..25).map(read).collect()]);
    server.settle();
    take_images(&mut server.output(), 25);
    server.assert_bounded();
}

#[test]
fn the_tool_host_holds_back_calls() {
    let mut server = Server::start(&["--read-only", "serve", "--tool-host"]);
    server.send((0..READS).map(|id| {
        json!({"invoke_id": id.to_string(), "run_id": "r", "tool": "read-file", "input": {"path": "a.png"}})
    }));
    server.settle();
    take_images(&mut server.output(), 21);
    server.assert_bounded();
}

#[test]
fn http_clients_that_do_not_read_hold_back_calls() {
    let (both, arguments) = ("application/json, text/event-stream", json!({"path": "a.png"}));
    let mut modern = read(1);
    modern["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    for (path, accept, body) in [
        ("/tools/read_file", "application/json", &arguments),
        ("/tools/read_file", "text/event-stream", &arguments),
        ("/mcp", both, &modern),
    ] {
        let mut server = Server::start(&["--read-only", "serve", "--http", "0"]);
        let mut log = BufReader::new(server.child.stderr.take().unwrap()).lines();
        let address =
            log.find_map(|line| Some(line.ok()?.split_once("http://")?.1.to_owned())).unwrap();
        let request = format!(
            "POST {path} HTTP/1.1\r\nHost: {address}\r\nAccept: {accept}\r\nConnection: close\r\n\
             MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: read_file\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.to_string().len()
        );
        let connect = |_| {
            let mut client = TcpStream::connect(&address).unwrap();
            client.write_all(request.as_bytes()).unwrap();
            client
        };
        let mut clients: Vec<_> = (0..READS).map(connect).collect();
        server.settle();
        // Those that leave make room for one that reads.
        let mut last = clients.pop().unwrap();
        drop(clients);
        assert!(last.read_to_end(&mut Vec::new()).unwrap() > BASE64_BYTES, "{path} {accept}");
        server.assert_bounded();
    }
}
