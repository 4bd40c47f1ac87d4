//! HTTP/1.1 by hand, so that a test decides when each byte goes and sees when a connection closes.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use helve::Value;

pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
pub(crate) const STREAM: &str = "Accept: text/event-stream\r\n";

pub(crate) struct Wire(BufReader<TcpStream>);

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    headers: Vec<String>,
    pub(crate) body: String,
}

pub(crate) fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Wire {
    pub(crate) fn connect(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub(crate) fn head(&mut self, method: &str, path: &str, headers: &str) -> &mut Self {
        let host = self.0.get_ref().peer_addr().unwrap();
        self.write(format!(
            "{method} {path} HTTP/1.1\r\nHost: {host}\r\nContent-Type: application/json\r\n{headers}\r\n"
        ))
    }

    pub(crate) fn send(
        &mut self,
        method: &str,
        path: &str,
        headers: &str,
        body: impl AsRef<[u8]>,
    ) -> &mut Self {
        let headers = format!("{headers}Content-Length: {}\r\n", body.as_ref().len());
        self.head(method, path, &headers).write(body)
    }

    pub(crate) fn line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.0.read_line(&mut line).unwrap(), 0, "the connection closed");
        line.trim_end().to_owned()
    }

    /// Whether the server has begun to answer, or has closed the connection.
    #[cfg(target_os = "linux")]
    pub(crate) fn has_answer(&self) -> bool {
        let stream = self.0.get_ref();
        stream.set_nonblocking(true).unwrap();
        let peeked = stream.peek(&mut [0]).map_err(|error| error.kind());
        stream.set_nonblocking(false).unwrap();
        peeked != Err(ErrorKind::WouldBlock)
    }

    pub(crate) fn answer(&mut self) -> Answer {
        let status = self.line()[9..12].parse().unwrap();
        let headers = std::iter::repeat_with(|| self.line()).take_while(|line| !line.is_empty());
        let mut answer = Answer { status, headers: headers.collect(), body: String::new() };
        let mut body = Vec::new();
        if let Some(length) = answer.header("content-length") {
            self.0.by_ref().take(length.parse().unwrap()).read_to_end(&mut body).unwrap();
        } else if status != 204 {
            loop {
                let length = u64::from_str_radix(&self.line(), 16).unwrap();
                self.0.by_ref().take(length).read_to_end(&mut body).unwrap();
                self.line();
                if length == 0 {
                    break;
                }
            }
        }
        answer.body = String::from_utf8(body).unwrap();
        answer
    }

    /// Waits for the server to close the connection, with nothing more to say.
    pub(crate) fn assert_closed(&mut self) {
        let read = self.0.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(read, Ok(0) | Err(ErrorKind::ConnectionReset)), "{read:?}");
    }
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn json(&self) -> Value {
        assert_eq!(self.header("content-type"), Some("application/json"), "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_failure(&self, status: u16, code: &str, words: &str) {
        let outcome = self.json();
        assert_eq!(
            (self.status, outcome["error"]["code"].as_str()),
            (status, Some(code)),
            "{outcome}"
        );
        assert_eq!(outcome["isError"], true);
        assert!(outcome["text"].as_str().unwrap().contains(words), "{outcome}");
    }

    pub(crate) fn events(&self) -> Vec<(&str, Value)> {
        assert_eq!((self.status, self.header("content-type")), (200, Some("text/event-stream")));
        let events = self.body.split_terminator("\n\n").filter(|event| *event != ":");
        events
            .map(|event| {
                let (name, data) =
                    event.strip_prefix("event: ").unwrap().split_once("\ndata: ").unwrap();
                (name, serde_json::from_str(data).unwrap())
            })
            .collect()
    }
}
