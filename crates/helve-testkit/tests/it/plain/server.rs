//! The fixture, serving, and its tool that waits.

use std::process::Command;

use helve::{Value, json};
use helve_testkit::Scratch;
use helve_testkit::http::{self, Wire};

pub(super) struct Server(http::Server, Scratch);

pub(super) fn program() -> Command {
    crate::program::program("plain_fixture")
}

impl Server {
    pub(super) fn start(options: &[&str], variables: &[(&str, &str)]) -> Self {
        let server = http::Server::run(program().args(options).envs(variables.iter().copied()));
        Self(server, Scratch::new())
    }

    /// The arguments of a `rig_wait` that [`release`](Self::release) ends.
    pub(super) fn waiting(&self) -> Value {
        json!({"file": self.1.join("released")})
    }

    /// A connection on which `rig_wait` is running.
    pub(super) fn wait(&self, headers: &str) -> Wire {
        let mut wire = self.connect();
        wire.send("POST", "/tools/rig_wait", headers, self.waiting().to_string());
        self.process.said("started");
        wire
    }

    pub(super) fn release(&self) {
        self.1.write("released", "");
    }

    pub(super) fn assert_exits(mut self) {
        self.0.process.assert_exits();
    }
}

impl std::ops::Deref for Server {
    type Target = http::Server;

    fn deref(&self) -> &http::Server {
        &self.0
    }
}
