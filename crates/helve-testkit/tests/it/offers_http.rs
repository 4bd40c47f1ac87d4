//! What only HTTP can show of resources and prompts: callers, and clients with no session.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::program::example;

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

struct Farm {
    child: Child,
    address: String,
}

impl Farm {
    fn start() -> Self {
        let mut child = Command::new(example("offers_fixture"))
            .args(["serve", "--http", "0", "--sessionless"])
            .env("HELVE_HTTP_TOKEN", TOKEN)
            .stderr(Stdio::piped())
            .spawn()
            .expect("it starts");
        let address = (BufReader::new(child.stderr.as_mut().expect("piped")).lines())
            .find_map(|line| Some(line.ok()?.strip_prefix("listening on http://")?.to_owned()));
        Self { child, address: address.expect("it listens") }
    }

    fn request(&self, method: &str, params: Value) -> Value {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let (address, body) = (&self.address, body.to_string());
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\nauthorization: Bearer {TOKEN}\r\n\
             content-type: application/json\r\naccept: application/json, text/event-stream\r\n\
             mcp-protocol-version: 2025-11-25\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = TcpStream::connect(address).expect("it accepts");
        stream.set_read_timeout(Some(Duration::from_secs(90))).expect("a socket");
        stream.write_all(request.as_bytes()).expect("it reads");
        let mut reply = String::new();
        stream.read_to_string(&mut reply).expect("it answers");
        serde_json::from_str(reply.split_once("\r\n\r\n").expect("a body").1).expect("JSON")
    }
}

impl Drop for Farm {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[test]
fn the_caller_reaches_gates_and_handlers() {
    let farm = Farm::start();
    let books = farm.request("resources/read", json!({"uri": "farm://books"}));
    assert_eq!(books["result"]["contents"][0]["text"], "for bearer", "{books}");
    assert_eq!(farm.request("prompts/list", json!({}))["result"]["prompts"][1]["name"], "plans");
}

#[test]
fn a_client_with_no_session_is_promised_no_updates() {
    let farm = Farm::start();
    let hello = farm.request("initialize", json!({"protocolVersion": "2025-11-25"}));
    assert_eq!(hello["result"]["capabilities"]["resources"], json!({}), "{hello}");
    let refused = farm.request("resources/subscribe", json!({"uri": "farm://rules"}));
    assert_eq!(refused["error"]["code"], -32601, "{refused}");
}
