//! Who may call over HTTP: a real program on loopback, and a client that sends just what it is told.

mod issuer;
mod oauth;
mod own;
mod requests;
// Only Linux tells whose a TCP connection is.
#[cfg(target_os = "linux")]
mod users;

use std::net::SocketAddr;

use helve_testkit::Process;
use helve_testkit::http::{Answer, Server, Wire};
use helve_testkit::mcp::{self, MODERN, modern, request};
use serde_json::json;

use crate::program::program;

type Headers<'a> = &'a [(&'a str, &'a str)];

/// A server's address, and its process if it has one.
struct Served(
    SocketAddr,
    #[expect(dead_code, reason = "it is killed when dropped")] Option<Process>,
);

/// Starts `serve`. If it does not come to listen, gives its exit code and what it said.
fn start(args: &[&str], token: Option<&str>) -> Result<Served, (Option<i32>, String)> {
    let mut serve = program("guard_fixture");
    serve.arg("serve").args(args).envs(token.map(|token| ("HELVE_HTTP_TOKEN", token)));
    Server::start(&mut serve).map(|server| Served(server.address, Some(server.process)))
}

fn serve(args: &[&str], token: Option<&str>) -> Served {
    start(&[&["--http", "0"], args].concat(), token).unwrap()
}

impl Served {
    /// `headers` replace the usual ones, and an empty value removes one.
    fn send(&self, line: &str, headers: Headers, body: &str) -> Answer {
        let (host, json) = (self.0.to_string(), "application/json");
        let usual = [("host", &*host), ("content-type", json), ("accept", json)];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|given| given.0 != *name));
        let mut request = format!("{line} HTTP/1.0\r\ncontent-length: {}\r\n", body.len());
        for (name, value) in usual.chain(headers).filter(|(_, value)| !value.is_empty()) {
            request += &format!("{name}: {value}\r\n");
        }
        Wire::connect(self.0).write(format!("{request}\r\n{body}")).answer()
    }

    fn get(&self, path: &str, headers: Headers) -> Answer {
        self.send(&format!("GET {path}"), headers, "")
    }

    fn call(&self, tool: &str, headers: Headers) -> Answer {
        self.send(&format!("POST /tools/{tool}"), headers, "{}")
    }

    fn mcp(&self, method: &str, tool: &str, headers: Headers) -> Answer {
        let mut params = modern(json!({}), &json!({}));
        if !tool.is_empty() {
            params["name"] = tool.into();
        }
        let routing = [
            ("accept", "application/json, text/event-stream"),
            ("mcp-protocol-version", MODERN),
            ("mcp-method", method),
            ("mcp-name", tool),
        ];
        let body = request(1, method, params);
        self.send("POST /mcp", &[&routing, headers].concat(), &body.to_string())
    }

    /// Calls `whoami` on both kinds of route, which must agree, and gives the plain answer.
    fn whoami(&self, headers: Headers) -> Answer {
        let (plain, mcp) =
            (self.call("whoami", headers), self.mcp("tools/call", "whoami", headers));
        assert_eq!(plain.status, mcp.status, "{headers:?}: {} {}", plain.body, mcp.body);
        assert_eq!(plain.header("www-authenticate"), mcp.header("www-authenticate"));
        if plain.status == 200 {
            assert_eq!(plain.text(), mcp::text(&mcp.json()["result"]));
        } else {
            assert_eq!(plain.text(), mcp.json()["error"]["message"]);
            assert_eq!(plain.json()["isError"], true);
            assert_eq!(plain.json()["error"]["ran"], "no");
        }
        plain
    }
}
