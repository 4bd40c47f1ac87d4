//! The limits on what a remote server sends, at their defaults: at each, just over it and far over it.
//! `helve` is the client, on stdio and over HTTP, under a cap on memory and on time.

use std::io::{self, BufRead, Read, Write};

use helve_testkit::http::{Wire, listen};
use helve_testkit::{Scratch, capped, finish};
use serde_json::{Value, json};

use crate::helve;

const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Transport {
    Stdio,
    Json,
    Events,
}

const TRANSPORTS: [Transport; 3] = [Transport::Stdio, Transport::Json, Transport::Events];

/// A server of 2026-07-28. Its tool `t0` answers as its arguments say.
#[derive(Clone, Copy)]
struct Server {
    transport: Transport,
    pages: u64,
    tools_a_page: u64,
    /// How many values each page is padded with.
    padding: usize,
}

impl Server {
    fn new(transport: Transport) -> Self {
        Self { transport, pages: 1, tools_a_page: 1, padding: 0 }
    }

    /// The start of the reply, how many bytes of filling follow, and its end.
    fn reply(self, request: &Value) -> (String, usize, &'static str) {
        let params = &request["params"];
        let count = |key| params["arguments"][key].as_u64().unwrap_or(0) as usize;
        let number = |key| params[key].as_str().map_or(0, |text| text.parse::<u64>().unwrap());
        let (mut zeros, mut bytes) = (0, 0);
        let result = match request["method"].as_str().unwrap() {
            "server/discover" => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
            }
            "tools/list" => {
                zeros = self.padding;
                let page = number("cursor");
                let tool = |n| json!({"name": format!("t{n}"), "inputSchema": {"type": "object"}});
                let numbers = page * self.tools_a_page..(page + 1) * self.tools_a_page;
                let next = (page + 1 < self.pages).then(|| (page + 1).to_string());
                json!({"tools": numbers.map(tool).collect::<Value>(), "nextCursor": next})
            }
            _ if number("requestState") < count("rounds") as u64 => {
                let state = (number("requestState") + 1).to_string();
                json!({"resultType": "input_required", "requestState": state})
            }
            _ => {
                (zeros, bytes) = (count("zeros"), count("bytes"));
                json!({"content": [{"type": "text", "text": "done"}]})
            }
        };
        let (id, zeros) = (&request["id"], "0,".repeat(zeros));
        let result = result.to_string();
        let open = result.strip_suffix('}').unwrap();
        let start = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{open},"padding":[{zeros}""#);
        let end = r#""]}}"#;
        let filling = bytes.saturating_sub(start.len() + end.len());
        (start, filling, end)
    }

    fn serve(self, mut wire: Wire) -> io::Result<()> {
        while let Some(request) = self.read(&mut wire) {
            let (start, filling, end) = self.reply(&request);
            let head = |kind: &str, more: usize| {
                let length = start.len() + filling + end.len() + more;
                format!(
                    "HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\r\n"
                )
            };
            let (before, after) = match self.transport {
                Transport::Stdio => (String::new(), "\n"),
                Transport::Json => (head("application/json", 0), ""),
                Transport::Events => (head("text/event-stream", 8) + "data: ", "\n\n"),
            };
            let stream = wire.0.get_mut();
            stream.write_all((before + &start).as_bytes())?;
            io::copy(&mut io::repeat(b'x').take(filling as u64), stream)?;
            stream.write_all([end, after].concat().as_bytes())?;
        }
        Ok(())
    }

    fn read(self, wire: &mut Wire) -> Option<Value> {
        if self.transport != Transport::Stdio {
            return wire.request()?.body.parse().ok();
        }
        let lines = wire.0.by_ref().lines().map_while(Result::ok);
        lines.map(|line| line.parse::<Value>().unwrap()).find(|message| !message["id"].is_null())
    }

    /// Runs `helve` against this server, and gives all that it printed.
    fn run(self, variable: &str, command: &str, input: &str) -> String {
        let port = listen(move |wire| self.serve(wire)).port();
        let source = match self.transport {
            Transport::Stdio => {
                let relay =
                    format!("exec 3<>/dev/tcp/127.0.0.1/{port}; cat <&3 & cat >&3; kill $!");
                ["--stdio".to_owned(), format!("bash -c '{relay}'")]
            }
            _ => ["--url".to_owned(), format!("http://127.0.0.1:{port}/mcp")],
        };
        let scratch = Scratch::new();
        let mut helve = helve(&scratch, "");
        helve.args(source).args(command.split(' ')).envs(variable.split_once('='));
        finish(&mut capped(192, &mut helve), input).both()
    }

    /// One process calls `t0` with `key` set to each of `over`, which must be refused with `words`,
    /// and then to `within`.
    #[track_caller]
    fn assert_limit(self, variable: &str, key: &str, over: &[usize], within: usize, words: &str) {
        let call = |n| json!({"type": "tool_use", "id": "1", "name": "t0", "input": {key: n}});
        let calls: Value = over.iter().chain([&within]).map(call).collect();
        let printed = self.run(variable, "answer anthropic", &calls.to_string());
        let found = (printed.matches(words).count(), printed.matches(r#""done""#).count());
        assert_eq!(found, (over.len(), 1), "{:?}: {printed}", self.transport);
    }

    #[track_caller]
    fn assert_listing(self, variable: &str, words: &str) {
        let printed = self.run(variable, "call t0", "");
        assert!(printed.contains(words), "{:?}: {printed}", self.transport);
    }
}

#[test]
fn a_reply_has_at_most_16_mib() {
    for server in TRANSPORTS.map(Server::new) {
        let over = [16 * MIB + 1, 200 * MIB];
        server.assert_limit("", "bytes", &over, 16 * MIB, "limit of 16777216 bytes");
        let variable = "HELVE_MESSAGE_BYTE_LIMIT=1234";
        server.assert_limit(variable, "bytes", &[1235], 1234, "limit of 1234 bytes");
    }
}

#[test]
fn a_reply_holds_at_most_a_value_for_each_16_bytes_of_that() {
    // The rest of the reply is 10 values.
    let within = MIB - 10;
    for server in TRANSPORTS.map(Server::new) {
        server.assert_limit("", "zeros", &[within + 1, 3 * MIB], within, "limit of 1048576 values");
    }
}

#[test]
fn a_listing_has_at_most_1000_pages() {
    for transport in [Transport::Stdio, Transport::Json] {
        let of = |pages| Server { pages, ..Server::new(transport) };
        match transport {
            Transport::Stdio => of(1000).assert_listing("", "done"),
            _ => of(u64::MAX).assert_listing("", "limit of 1000 pages"),
        }
        of(3).assert_listing("HELVE_REMOTE_PAGE_LIMIT=3", "done");
        of(4).assert_listing("HELVE_REMOTE_PAGE_LIMIT=3", "limit of 3 pages");
    }
}

#[test]
fn a_listing_has_at_most_10_000_tools() {
    let of = |pages, tools_a_page| Server { pages, tools_a_page, ..Server::new(Transport::Stdio) };
    of(10, 1000).assert_listing("", "done");
    of(1, 10_001).assert_listing("", "limit of 10000 tools");
    Server { transport: Transport::Json, ..of(u64::MAX, 1000) }
        .assert_listing("", "limit of 10000 tools");
    of(2, 2).assert_listing("HELVE_REMOTE_TOOL_LIMIT=4", "done");
    of(5, 1).assert_listing("HELVE_REMOTE_TOOL_LIMIT=4", "limit of 4 tools");
}

#[test]
fn a_listing_holds_at_most_the_values_of_four_replies() {
    let endless = Server { pages: u64::MAX, padding: 850_000, ..Server::new(Transport::Json) };
    endless.assert_listing("", "limit of 4194304 values");
}

#[test]
fn a_call_has_at_most_10_rounds() {
    for server in [Transport::Stdio, Transport::Json].map(Server::new) {
        server.assert_limit("", "rounds", &[11, 1_000_000], 10, "limit of 10 rounds");
        server.assert_limit("HELVE_INPUT_ROUND_LIMIT=2", "rounds", &[3], 2, "limit of 2 rounds");
    }
}
