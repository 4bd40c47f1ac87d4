//! A scripted HTTP server on loopback.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use helve_mcp::client::{Client, Endpoint};
use helve_testkit::mcp::{notification, reply};
use helve_testkit::soon;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

/// A deadline that is meant to pass.
pub(super) const SHORT: Duration = Duration::from_millis(200);

#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub(super) connection: usize,
    /// The JSON-RPC method, or else the HTTP one. `HANGUP` when the client leaves an open stream.
    pub(super) method: String,
    pub(super) path: String,
    pub(super) headers: HashMap<String, String>,
    pub(super) body: Value,
}

pub(super) enum Say {
    Result(Value),
    Error(i64),
    /// A status with any further headers, and a body.
    Http(&'static str, String),
    /// A stream that stays open.
    Events(Vec<Value>),
    /// Bytes, and then the end of the connection.
    Raw(String),
}

pub(super) struct Mock {
    pub(super) url: String,
    seen: watch::Receiver<Vec<Seen>>,
}

type Script = Arc<dyn Fn(&Seen) -> Say + Send + Sync>;

impl Mock {
    pub(super) async fn start(script: impl Fn(&Seen) -> Say + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let (script, (log, seen)): (Script, _) = (Arc::new(script), watch::channel(Vec::new()));
        tokio::spawn(async move {
            for connection in 0.. {
                let socket = BufReader::new(listener.accept().await.unwrap().0);
                tokio::spawn(serve(socket, connection, Arc::clone(&script), log.clone()));
            }
        });
        Self { url, seen }
    }

    pub(super) async fn modern(script: impl Fn(&Seen) -> Say + Send + Sync + 'static) -> Self {
        Self::start(move |seen| match &*seen.method {
            "server/discover" => Say::Result(discovery()),
            _ => script(seen),
        })
        .await
    }

    /// A modern server with one tool, `dig`.
    pub(super) async fn digger(script: impl Fn(&Seen) -> Say + Send + Sync + 'static) -> Self {
        Self::modern(move |seen| match &*seen.method {
            "tools/list" => Say::Result(json!({"tools": [tool("dig")]})),
            _ => script(seen),
        })
        .await
    }

    pub(super) async fn legacy(script: impl Fn(&Seen) -> Say + Send + Sync + 'static) -> Self {
        Self::start(move |seen| match &*seen.method {
            "server/discover" => Say::Http("400 Bad Request", "No session".into()),
            "initialize" => Say::Http(
                "200 OK\r\nmcp-session-id: s1",
                reply(&seen.body, initialized()).to_string(),
            ),
            "notifications/initialized" | "notifications/cancelled" | "POST" | "DELETE" => {
                Say::Http("202 Accepted", String::new())
            }
            _ => script(seen),
        })
        .await
    }

    pub(super) fn endpoint(&self) -> Endpoint {
        Endpoint::http(&self.url)
    }

    pub(super) async fn client(&self) -> Client {
        Client::connect(self.endpoint()).await.unwrap()
    }

    pub(super) fn all(&self) -> Vec<Seen> {
        self.seen.borrow().clone()
    }

    pub(super) fn methods(&self) -> Vec<String> {
        self.all().into_iter().map(|seen| seen.method).collect()
    }

    /// Waits for a request with this method, and gives the latest.
    pub(super) async fn saw(&self, method: &str) -> Seen {
        let mut seen = self.seen.clone();
        let found = seen.wait_for(|all| all.iter().any(|seen| seen.method == method));
        let all = soon(found).await.unwrap();
        all.iter().rfind(|seen| seen.method == method).unwrap().clone()
    }
}

async fn serve(
    mut socket: BufReader<TcpStream>,
    connection: usize,
    script: Script,
    log: watch::Sender<Vec<Seen>>,
) -> Option<()> {
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            socket.read_line(&mut head).await.ok().filter(|&count| count > 0)?;
        }
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> = headers.map(|(n, v)| (n.to_owned(), v.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        socket.read_exact(&mut body).await.ok()?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let mut words = head.split(' ');
        let method = body["method"].as_str().unwrap_or(words.next()?).to_owned();
        let seen = Seen { connection, method, path: words.next()?.to_owned(), headers, body };
        log.send_modify(|all| all.push(seen.clone()));

        let (status, body) = match script(&seen) {
            Say::Result(result) => ("200 OK", reply(&seen.body, result).to_string()),
            Say::Error(code) => ("400 Bad Request", failure(&seen.body, code).to_string()),
            Say::Http(status, body) => (status, body),
            Say::Events(events) => {
                socket.write_all(stream(&events).as_bytes()).await.ok()?;
                let _ = socket.read_u8().await;
                log.send_modify(|all| all.push(Seen { method: "HANGUP".into(), ..seen }));
                return None;
            }
            Say::Raw(bytes) => return socket.write_all(bytes.as_bytes()).await.ok(),
        };
        let response = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        socket.write_all(response.as_bytes()).await.ok()?;
    }
}

pub(super) fn stream(events: &[Value]) -> String {
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n".to_owned();
    events.iter().fold(head, |text, event| text + &format!("data: {event}\n\n"))
}

pub(super) fn discovery() -> Value {
    json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": true}}})
}

pub(super) fn initialized() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {"listChanged": true}}})
}

pub(super) fn failure(request: &Value, code: i64) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": "No."}})
}

pub(super) fn progress(request: &Value, done: usize) -> Value {
    let token = &request["params"]["_meta"]["progressToken"];
    notification("progress", json!({"progressToken": token, "progress": done}))
}

pub(super) fn question(id: &str) -> Value {
    let form =
        json!({"type": "object", "properties": {"depth": {"type": "integer", "default": 3}}});
    let params = json!({"message": "How deep?", "requestedSchema": form});
    json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params})
}

pub(super) fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

pub(super) fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}
