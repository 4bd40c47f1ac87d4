//! Streamable HTTP, over keep-alive connections with one call in flight on each.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use crate::Result;
use crate::message::{self, Era};
use crate::server::Server;

const CONNECTIONS: usize = 16;
const WARM_UP: Duration = Duration::from_millis(500);

pub fn measure(era: Era, span: Duration, phases: usize, command: &[String]) -> Result<()> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let server =
        Server::spawn(&[command, &[port.to_string()]].concat(), Stdio::null(), Stdio::null())?;
    let connections: Result<Vec<_>> =
        (0..CONNECTIONS).map(|_| Connection::open(port, era)).collect();
    let mut connections = connections?;
    load(&mut connections, WARM_UP)?;
    let mut figures = Vec::new();
    for _ in 0..phases {
        let (began, cpu) = (Instant::now(), server.cpu()?);
        let calls = load(&mut connections, span)? as f64;
        let (rate, cpu) = (calls / began.elapsed().as_secs_f64(), (server.cpu()? - cpu) / calls);
        let resident = server.resident_mb()?;
        figures.push(format!(
            r#"{{"calls":{calls},"rate":{rate:.0},"cpu_us":{cpu:.1},"mb":{resident:.1}}}"#
        ));
    }
    println!("[{}]", figures.join(","));
    Ok(())
}

fn load(connections: &mut [Connection], span: Duration) -> Result<usize> {
    thread::scope(|scope| {
        let threads: Vec<_> =
            connections.iter_mut().map(|one| scope.spawn(move || one.run(span))).collect();
        threads.into_iter().map(|thread| thread.join().map_err(|_| "a thread panicked")?).sum()
    })
}

struct Connection {
    stream: BufReader<TcpStream>,
    head: String,
    session: Option<String>,
    era: Era,
    id: usize,
}

impl Connection {
    fn open(port: u16, era: Era) -> Result<Self> {
        let pause = |_: &_| thread::sleep(Duration::from_millis(20));
        let stream =
            (0..1500).find_map(|_| TcpStream::connect(("127.0.0.1", port)).inspect_err(pause).ok());
        let stream = stream.ok_or("the server never listened")?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(20)))?;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\n"
        );
        let mut this = Self { stream: BufReader::new(stream), head, session: None, era, id: 0 };
        if era == Era::Modern {
            this.head +=
                "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: echo\r\n";
            return Ok(this);
        }
        this.post(message::INITIALIZE)?;
        let session = this.session.take().ok_or("the server opened no session")?;
        this.head += &format!("mcp-protocol-version: 2025-11-25\r\nmcp-session-id: {session}\r\n");
        this.post(message::INITIALIZED)?;
        Ok(this)
    }

    fn run(&mut self, span: Duration) -> Result<usize> {
        let (began, first) = (Instant::now(), self.id);
        while began.elapsed() < span {
            self.id += 1;
            let reply = self.post(&message::call("echo", self.id, self.era))?;
            if message::check("echo", &reply)? != self.id {
                return Err(format!("a reply that was not owed: {reply}").into());
            }
        }
        Ok(self.id - first)
    }

    fn post(&mut self, body: &str) -> Result<String> {
        let request = format!("{}content-length: {}\r\n\r\n{body}", self.head, body.len());
        self.stream.get_mut().write_all(request.as_bytes())?;
        let (mut line, mut length, mut is_chunked) = (String::new(), 0, false);
        while line != "\r\n" {
            line.clear();
            if self.stream.read_line(&mut line)? == 0 {
                return Err("the server closed a connection".into());
            }
            let Some((name, value)) = line.split_once(':') else { continue };
            match name.to_ascii_lowercase().as_str() {
                "content-length" => length = value.trim().parse()?,
                "transfer-encoding" => is_chunked = true,
                "mcp-session-id" => self.session = Some(value.trim().into()),
                _ => {}
            }
        }
        let mut body = String::new();
        while is_chunked {
            line.clear();
            self.stream.read_line(&mut line)?;
            let size = u64::from_str_radix(line.trim(), 16)?;
            (&mut self.stream).take(size + 2).read_to_string(&mut body)?;
            is_chunked = size > 0;
        }
        (&mut self.stream).take(length).read_to_string(&mut body)?;
        Ok(body)
    }
}
