//! MCP's messages, and a bare client on stdio that shows every line as it is on the wire.

use std::ops::{Deref, DerefMut};
use std::process::Command;

use serde_json::{Value, json};

use crate::process::Process;

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";
pub const REVISIONS: [&str; 5] = [MODERN, LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"];

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn reply(request: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
}

pub fn notification(name: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{name}"), "params": params})
}

pub fn cancellation(id: u64) -> Value {
    notification("cancelled", json!({"requestId": id}))
}

/// The params of `initialize`.
pub fn hello(revision: &str, capabilities: &Value) -> Value {
    let info = json!({"name": "test", "version": "0"});
    json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info})
}

/// `params`, with what every request of the modern revision carries.
pub fn modern(mut params: Value, capabilities: &Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
    params
}

/// The text of a result's first block.
#[track_caller]
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text: {result}"))
}

pub struct Client {
    process: Process,
    revision: &'static str,
    pub capabilities: Value,
    last_id: u64,
}

impl Client {
    /// Starts `serve`, and says nothing to it yet.
    pub fn serve(command: &mut Command) -> Self {
        Self::of(Process::spawn(command.arg("serve")))
    }

    pub fn of(process: Process) -> Self {
        Self { process, revision: LEGACY, capabilities: json!({}), last_id: 1000 }
    }

    #[track_caller]
    pub fn open(mut self, revision: &'static str) -> Self {
        self.revision = revision;
        if revision != MODERN {
            assert_eq!(self.initialize(revision)["protocolVersion"], revision);
        }
        self
    }

    pub fn initialize(&mut self, revision: &str) -> Value {
        let mut answer = self.request("initialize", hello(revision, &self.capabilities));
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        answer["result"].take()
    }

    /// Sends a request without waiting, and returns its id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        if self.revision == MODERN {
            params = modern(params, &self.capabilities);
        }
        self.last_id += 1;
        self.process.send(request(self.last_id, method, params));
        self.last_id
    }

    pub fn begin_call(&mut self, name: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({"name": name, "arguments": arguments}))
    }

    pub fn cancel(&mut self, id: u64) {
        self.send(cancellation(id));
    }

    /// What comes before the answer to `id`, and that answer.
    #[track_caller]
    pub fn until_answer(&mut self, id: u64) -> (Vec<Value>, Value) {
        let mut before = Vec::new();
        loop {
            match self.receive() {
                message if message["id"] == id => return (before, message),
                message => before.push(message),
            }
        }
    }

    /// The whole answer, which must be the next thing that the server says.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        let answer = self.receive();
        assert_eq!(answer["id"], id, "{answer}");
        answer
    }

    /// The result of a call.
    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let answer = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        answer.get("result").unwrap_or_else(|| panic!("no result: {answer}")).clone()
    }

    /// The entries of each page of `tools` or `resources`.
    pub fn pages(&mut self, kind: &str) -> Vec<Vec<Value>> {
        let (mut pages, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.request(&format!("{kind}/list"), params)["result"].take();
            pages.push(page[kind].as_array().expect("a page").clone());
            let Some(cursor) = page.get("nextCursor") else { return pages };
            params = json!({"cursor": cursor});
        }
    }

    /// Every tool's definition.
    pub fn tools(&mut self) -> Vec<Value> {
        self.pages("tools").concat()
    }

    /// The tool `echo` of the `probe` example still works.
    #[track_caller]
    pub fn assert_echoes(&mut self) {
        assert_eq!(text(&self.call("echo", json!({"text": "still here"}))), "still here");
    }
}

impl Deref for Client {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Client {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}
