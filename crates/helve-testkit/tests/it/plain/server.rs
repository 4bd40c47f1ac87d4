//! The fixture program, serving on a port of its own.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use helve::{Value, json};
use tempfile::TempDir;

use super::wire::{Answer, PATIENCE, Wire};

pub(crate) struct Server {
    child: Child,
    stderr: Receiver<String>,
    folder: TempDir,
    pub(crate) address: SocketAddr,
}

pub(crate) fn program() -> Command {
    let mut command = Command::new(crate::program::example("plain_fixture"));
    command.env_clear().stdin(Stdio::null());
    command
}

impl Server {
    pub(crate) fn start(options: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::run(program().args(options).envs(variables.iter().copied()))
    }

    pub(crate) fn run(command: &mut Command) -> Self {
        let mut child =
            command.args(["serve", "--http", "0"]).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let (sender, stderr) = mpsc::channel();
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let address = ([127, 0, 0, 1], 0).into();
        let mut server = Self { child, stderr, folder: TempDir::new().unwrap(), address };
        server.address = server.said("listening on http://").parse().unwrap();
        server
    }

    /// Waits for a line that starts with `start`, and returns its rest.
    pub(crate) fn said(&self, start: &str) -> String {
        loop {
            let line =
                self.stderr.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no {start:?}"));
            if let Some(rest) = line.strip_prefix(start) {
                return rest.to_owned();
            }
        }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn connect(&self) -> Wire {
        Wire::connect(self.address)
    }

    pub(crate) fn get(&self, path: &str) -> Answer {
        self.connect().send("GET", path, "", "").answer()
    }

    pub(crate) fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.connect().send("POST", path, "", body.to_string()).answer()
    }

    /// The arguments of a `rig_wait` that [`release`](Self::release) ends.
    pub(crate) fn waiting(&self) -> Value {
        json!({"file": self.folder.path().join("released")})
    }

    /// A connection on which `rig_wait` is running.
    pub(crate) fn wait(&self, headers: &str) -> Wire {
        let mut wire = self.connect();
        wire.send("POST", "/tools/rig_wait", headers, self.waiting().to_string());
        self.said("started");
        wire
    }

    pub(crate) fn release(&self) {
        std::fs::write(self.folder.path().join("released"), "").unwrap();
    }

    pub(crate) fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub(crate) fn exit_status(&mut self) -> Option<i32> {
        super::wire::until(|| self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
