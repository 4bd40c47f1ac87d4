//! Who may call over HTTP: a real program on loopback, and a client that sends just what it is told.

mod issuer;
mod oauth;
mod own;
mod requests;
#[cfg(target_os = "linux")]
mod users;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

type Headers<'a> = &'a [(&'a str, &'a str)];

/// A server's address, and its process if it has one.
struct Served(String, Option<Child>);

struct Reply {
    status: u16,
    head: String,
    body: Value,
}

/// Starts `serve`. If it does not come to listen, gives its exit code and what it said.
fn start(args: &[&str], token: Option<&str>) -> Result<Served, (Option<i32>, String)> {
    let mut child = Command::new(crate::program::example("guard_fixture"))
        .env_clear()
        .envs(token.map(|token| ("HELVE_HTTP_TOKEN", token)))
        .arg("serve")
        .args(args)
        .stdin(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = String::new();
    for line in BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap) {
        if let Some((_, address)) = line.split_once("listening on http://") {
            return Ok(Served(address.to_owned(), Some(child)));
        }
        said += &line;
    }
    Err((child.wait().unwrap().code(), said))
}

fn serve(args: &[&str], token: Option<&str>) -> Served {
    start(&[&["--http", "0"], args].concat(), token).unwrap()
}

impl Served {
    /// `headers` replace the usual ones, and an empty value removes one.
    fn send(&self, line: &str, headers: Headers, body: &str) -> Reply {
        let usual = [
            ("host", &*self.0),
            ("content-type", "application/json"),
            ("accept", "application/json"),
        ];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|given| given.0 != *name));
        // HTTP/1.0, so that the answer is not chunked and ends with the connection.
        let mut request = format!("{line} HTTP/1.0\r\ncontent-length: {}\r\n", body.len());
        for (name, value) in usual.chain(headers).filter(|(_, value)| !value.is_empty()) {
            request += &format!("{name}: {value}\r\n");
        }
        let mut stream = TcpStream::connect(&self.0).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(format!("{request}\r\n{body}").as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let body = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        Reply { status: head[9..12].parse().unwrap(), head: head.to_owned(), body }
    }

    fn get(&self, path: &str, headers: Headers) -> Reply {
        self.send(&format!("GET {path}"), headers, "")
    }

    fn call(&self, tool: &str, headers: Headers) -> Reply {
        self.send(&format!("POST /tools/{tool}"), headers, "{}")
    }

    fn mcp(&self, method: &str, tool: &str, headers: Headers) -> Reply {
        let mut params = json!({"_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }});
        if !tool.is_empty() {
            params["name"] = tool.into();
        }
        let routing = [
            ("accept", "application/json, text/event-stream"),
            ("mcp-protocol-version", "2026-07-28"),
            ("mcp-method", method),
            ("mcp-name", tool),
        ];
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.send("POST /mcp", &[&routing, headers].concat(), &body.to_string())
    }

    /// Calls `whoami` on both kinds of route, which must agree, and gives the plain answer.
    fn whoami(&self, headers: Headers) -> Reply {
        let (plain, mcp) =
            (self.call("whoami", headers), self.mcp("tools/call", "whoami", headers));
        assert_eq!(plain.status, mcp.status, "{headers:?}: {} {}", plain.body, mcp.body);
        assert_eq!(plain.header("www-authenticate"), mcp.header("www-authenticate"));
        if plain.status == 200 {
            assert_eq!(plain.text(), mcp.body["result"]["content"][0]["text"]);
        } else {
            assert_eq!(plain.text(), mcp.body["error"]["message"]);
            assert_eq!(plain.body["isError"], true);
            assert_eq!(plain.body["error"]["ran"], "no");
        }
        plain
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        if let Some(child) = &mut self.1 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Reply {
    fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    fn text(&self) -> &str {
        self.body["text"].as_str().unwrap()
    }
}

/// Serves `router` on loopback for as long as the runtime lives.
fn host(router: axum::Router) -> (Served, tokio::runtime::Runtime) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let served = Served(listener.local_addr().unwrap().to_string(), None);
    runtime.spawn(async { axum::serve(listener, router).await });
    (served, runtime)
}
