//! Standard input and output, with a fixed number of calls in flight.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Result;
use crate::message::{self, Era};
use crate::server::Server;

/// How long a server is left alone before its idle memory is read.
const SETTLE: Duration = Duration::from_millis(50);
/// The time allowed beyond what the loads take. A server that drops a call would hang the driver.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub enum Channel {
    Pipe,
    /// What Node gives its children.
    Socket,
}

impl Channel {
    /// The end to read from, and the end to write to.
    fn open(self) -> io::Result<(OwnedFd, OwnedFd)> {
        match self {
            Self::Pipe => io::pipe().map(|(from, to)| (from.into(), to.into())),
            Self::Socket => UnixStream::pair().map(|(from, to)| (from.into(), to.into())),
        }
    }
}

pub fn measure(
    channel: Channel,
    era: Era,
    span: Duration,
    warm_up: Duration,
    loads: &str,
    command: &[String],
) -> Result<()> {
    let allowed = PATIENCE + (span + warm_up) * loads.split(',').count().try_into()?;
    thread::spawn(move || {
        thread::sleep(allowed);
        eprintln!("the server has stopped answering");
        std::process::exit(1);
    });

    let ((stdin, requests), (replies, stdout)) = (channel.open()?, channel.open()?);
    let replies = BufReader::with_capacity(1 << 16, replies.into());
    let mut client = Client { requests: requests.into(), replies, era, next_id: 1 };
    let began = Instant::now();
    let server = Server::spawn(command, stdin.into(), stdout.into())?;
    let listing = client.open()?;
    let start_ms = began.elapsed().as_secs_f64() * 1e3;
    if serde_json::from_str::<Value>(&listing)?["result"]["tools"][0]["inputSchema"].is_null() {
        return Err(format!("a bad listing: {listing}").into());
    }
    thread::sleep(SETTLE);
    let mut figures = json!({ "start_ms": start_ms, "idle_mb": server.resident_mb()? });

    for load in loads.split_terminator(',') {
        let (tool, in_flight) = load.split_once(':').ok_or("a load is TOOL:IN_FLIGHT")?;
        let in_flight = in_flight.parse()?;
        client.load(tool, in_flight, warm_up, message::check_fully)?;
        let (began, cpu) = (Instant::now(), server.cpu()?);
        let calls = client.load(tool, in_flight, span, message::check)? as f64;
        figures[format!("{load} rate")] = (calls / began.elapsed().as_secs_f64()).into();
        figures[format!("{load} cpu_us")] = ((server.cpu()? - cpu) / calls).into();
    }
    println!("{figures}");
    Ok(())
}

struct Client {
    requests: File,
    replies: BufReader<File>,
    era: Era,
    next_id: usize,
}

impl Client {
    /// Shakes hands if the era does, and returns the listing.
    fn open(&mut self) -> Result<String> {
        let (mut line, mut request) = (String::new(), message::list(self.era) + "\n");
        if self.era == Era::Legacy {
            self.requests.write_all(format!("{}\n", message::INITIALIZE).as_bytes())?;
            self.read(&mut line)?;
            request = format!("{}\n{request}", message::INITIALIZED);
        }
        self.requests.write_all(request.as_bytes())?;
        self.read(&mut line)?;
        Ok(line)
    }

    /// Replaces each answered call with a new one until the time is up, and returns how many were made.
    fn load(
        &mut self,
        tool: &str,
        in_flight: usize,
        span: Duration,
        check: fn(&str, &str) -> Result<usize>,
    ) -> Result<usize> {
        let (began, first) = (Instant::now(), self.next_id);
        let (mut owed, mut batch, mut line) = (Vec::new(), String::new(), String::new());
        loop {
            batch.clear();
            let is_open = began.elapsed() < span;
            while is_open && owed.len() < in_flight {
                batch += &message::call(tool, self.next_id, self.era);
                batch.push('\n');
                owed.push(self.next_id);
                self.next_id += 1;
            }
            if owed.is_empty() {
                return Ok(self.next_id - first);
            }
            self.requests.write_all(batch.as_bytes())?;
            loop {
                self.read(&mut line)?;
                let id = check(tool, &line)?;
                let place = owed.iter().position(|owed| *owed == id);
                owed.remove(place.ok_or_else(|| format!("a reply that was not owed: {line}"))?);
                if !self.replies.buffer().contains(&b'\n') {
                    break;
                }
            }
        }
    }

    fn read(&mut self, line: &mut String) -> Result<()> {
        line.clear();
        match self.replies.read_line(line)? {
            0 => Err("the server closed its output".into()),
            _ => Ok(()),
        }
    }
}
