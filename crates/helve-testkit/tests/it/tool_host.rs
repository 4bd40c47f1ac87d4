//! The Zero-AR Tool Host.

mod serving;
mod vectors;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use helve::Value;

use crate::cli::command;

/// The fixture, serving.
pub(crate) struct Host {
    child: Child,
    lines: Receiver<String>,
}

impl Host {
    fn start(options: &[&str], environment: &[(&str, &str)]) -> Self {
        Self::run(command("tool_host_fixture", options).envs(environment.iter().copied()))
    }

    pub(crate) fn run(command: &mut Command) -> Self {
        let mut child = command.args(["serve", "--tool-host"]).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines }
    }

    fn send(&mut self, line: impl AsRef<[u8]>) {
        self.child.stdin.as_ref().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    fn receive(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(Duration::from_secs(60)).unwrap()).unwrap()
    }

    pub(crate) fn ask(&mut self, line: impl AsRef<[u8]>) -> Value {
        self.send(line);
        self.receive()
    }

    /// Waits for a clean exit with no line unread, and returns standard error.
    fn wait(&mut self) -> String {
        let end = self.lines.recv_timeout(Duration::from_secs(60));
        assert_eq!(end, Err(std::sync::mpsc::RecvTimeoutError::Disconnected));
        let mut stderr = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        assert!(self.child.wait().unwrap().success(), "{stderr}");
        stderr
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
