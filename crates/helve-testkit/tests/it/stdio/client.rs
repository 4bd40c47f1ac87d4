//! A bare MCP client, which shows every line as it is on the wire.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::program::example;

pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const LEGACY: &str = "2025-11-25";
pub(super) const REVISIONS: [&str; 5] = [MODERN, LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"];
/// Only a failing test waits this long.
const CEILING: Duration = Duration::from_secs(90);

pub(crate) struct Client {
    child: Child,
    pub(super) input: Option<Box<dyn Write + Send>>,
    /// Unbuffered, so that a test which does not receive is a client which does not read.
    output: Option<Receiver<String>>,
    errors: Receiver<String>,
    revision: &'static str,
    pub(super) capabilities: Value,
    last_id: u64,
}

impl Client {
    pub(super) fn probe(revision: &'static str) -> Self {
        Self::start("probe").open(revision)
    }

    pub(super) fn fixture(revision: &'static str) -> Self {
        Self::start("mcp_fixture").open(revision)
    }

    /// Starts an example, and says nothing to it yet.
    pub(super) fn start(name: &str) -> Self {
        Self::spawn(&mut command(name))
    }

    pub(crate) fn spawn(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("it starts");
        let (input, output) =
            (child.stdin.take().expect("piped"), child.stdout.take().expect("piped"));
        Self::over(child, input, output)
    }

    pub(super) fn over(
        mut child: Child,
        input: impl Write + Send + 'static,
        output: impl Read + Send + 'static,
    ) -> Self {
        let errors = lines(child.stderr.take().expect("piped"), sync_channel(100_000));
        let output = Some(lines(output, sync_channel(0)));
        Self {
            child,
            input: Some(Box::new(input)),
            output,
            errors,
            revision: LEGACY,
            capabilities: json!({}),
            last_id: 1000,
        }
    }

    pub(crate) fn open(mut self, revision: &'static str) -> Self {
        self.revision = revision;
        if revision != MODERN {
            assert_eq!(self.initialize(revision)["protocolVersion"], revision);
        }
        self
    }

    pub(super) fn initialize(&mut self, revision: &str) -> Value {
        let info = json!({ "name": "test", "version": "0" });
        let answer = self.request(
            "initialize",
            json!({ "protocolVersion": revision, "capabilities": self.capabilities, "clientInfo": info }),
        );
        self.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        answer["result"].clone()
    }

    pub(super) fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.input
            .as_mut()
            .expect("input is open")
            .write_all(bytes.as_ref())
            .expect("the server reads");
    }

    pub(super) fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n"));
    }

    /// Sends a request without waiting, and returns its id.
    pub(super) fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        if self.revision == MODERN {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
        }
        self.last_id += 1;
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        );
        self.last_id
    }

    pub(crate) fn begin_call(&mut self, name: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({ "name": name, "arguments": arguments }))
    }

    pub(super) fn cancel(&mut self, id: u64) {
        self.send(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    pub(super) fn receive(&mut self) -> Value {
        self.next().expect("the server says more before it ends")
    }

    fn next(&mut self) -> Option<Value> {
        match self.output.as_ref()?.recv_timeout(CEILING) {
            Ok(line) => {
                Some(serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}")))
            }
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("the server is silent"),
        }
    }

    /// What comes before the answer to `id`, and that answer.
    pub(crate) fn until_answer(&mut self, id: u64) -> (Vec<Value>, Value) {
        let mut before = Vec::new();
        loop {
            match self.receive() {
                message if message["id"] == id => return (before, message),
                message => before.push(message),
            }
        }
    }

    /// The whole answer, which must be the next thing that the server says.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        let answer = self.receive();
        assert_eq!(answer["id"], id, "{answer}");
        answer
    }

    /// The result of a call.
    pub(super) fn call(&mut self, name: &str, arguments: Value) -> Value {
        let answer = self.request("tools/call", json!({ "name": name, "arguments": arguments }));
        answer.get("result").unwrap_or_else(|| panic!("no result: {answer}")).clone()
    }

    /// Every tool's definition.
    pub(crate) fn tools(&mut self) -> Vec<Value> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.request("tools/list", params)["result"].take();
            tools.extend(page["tools"].as_array().expect("a page").iter().cloned());
            let Some(cursor) = page.get("nextCursor") else { return tools };
            params = json!({ "cursor": cursor });
        }
    }

    pub(super) fn assert_echoes(&mut self) {
        assert_eq!(text(&self.call("echo", json!({ "text": "still here" }))), "still here");
    }

    pub(super) fn wait_for_stderr(&mut self, text: &str) {
        while !self
            .errors
            .recv_timeout(CEILING)
            .unwrap_or_else(|_| panic!("no {text} on stderr"))
            .contains(text)
        {}
    }

    pub(super) fn stop_reading(&mut self) {
        self.output = None;
    }

    /// Ends the input. Returns what else the server says, once it has exited with success.
    pub(super) fn finish(&mut self) -> Vec<Value> {
        self.input = None;
        self.remainder()
    }

    pub(super) fn remainder(&mut self) -> Vec<Value> {
        let rest = std::iter::from_fn(|| self.next()).collect();
        self.assert_exits();
        rest
    }

    pub(super) fn assert_exits(&mut self) {
        let start = Instant::now();
        while self.child.try_wait().expect("a child").is_none() {
            assert!(start.elapsed() < CEILING, "the server does not exit");
            std::thread::sleep(Duration::from_millis(20));
        }
        assert!(self.child.wait().expect("a child").success());
    }

    /// What is left on standard error, once the server has exited.
    pub(super) fn stderr(&mut self) -> String {
        self.errors.iter().collect()
    }

    #[cfg(target_os = "linux")]
    pub(super) fn peak_megabytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))
            .expect("it is running");
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("a peak");
        line.trim_end_matches("kB").trim().parse::<u64>().expect("a number") * 1024 / 1_000_000
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub(super) fn command(name: &str) -> Command {
    let mut command = Command::new(example(name));
    command.arg("serve").stderr(Stdio::piped());
    command
}

/// The text of a result's first block.
pub(crate) fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text: {result}"))
}

fn lines(
    from: impl Read + Send + 'static,
    (sender, receiver): (SyncSender<String>, Receiver<String>),
) -> Receiver<String> {
    std::thread::spawn(move || {
        BufReader::new(from).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    receiver
}
