//! A program that answers in lines.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use helve::Value;

use super::dialect::{INITIALIZE, INITIALIZED};
use crate::plain::wire::PATIENCE;

pub(super) struct Piped {
    pub(super) child: Child,
    lines: Receiver<String>,
    pub(super) patience: Duration,
}

impl Piped {
    pub(super) fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines, patience: PATIENCE }
    }

    /// An MCP server that takes requests of both eras.
    pub(super) fn mcp(command: &mut Command) -> Self {
        let mut server = Self::start(command.arg("serve"));
        server.send(INITIALIZE);
        assert!(server.receive().unwrap()["result"].is_object());
        server.send(INITIALIZED);
        server
    }

    pub(super) fn send(&mut self, line: &str) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// `None` at the end of its output.
    pub(super) fn receive(&self) -> Option<Value> {
        match self.lines.recv_timeout(self.patience) {
            Ok(line) => Some(serde_json::from_str(&line).unwrap()),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("an answer is missing"),
        }
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
