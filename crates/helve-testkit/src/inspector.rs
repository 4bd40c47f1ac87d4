//! A bare client of the inspector, which does what its page does.

use std::net::SocketAddr;
use std::process::Command;

use serde_json::{Value, json};

use crate::http::{Answer, Wire};
use crate::process::Process;
use crate::wait::until;

pub struct Page {
    pub address: SocketAddr,
    pub token: String,
}

impl Page {
    /// Runs `self inspect --no-open`.
    #[track_caller]
    pub fn open(command: &mut Command) -> (Process, Self) {
        let mut process = Process::spawn(command.args(["self", "inspect", "--no-open"]));
        let page = Self::at(&process.line().unwrap_or_else(|| panic!("{}", process.stderr())));
        (process, page)
    }

    #[track_caller]
    pub fn at(url: &str) -> Self {
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { address: address.parse().unwrap(), token: token.to_owned() }
    }

    pub fn bearer(&self) -> String {
        format!("Authorization: Bearer {}\r\n", self.token)
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Answer {
        Wire::connect(self.address).send(method, path, &self.bearer(), body).answer()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        success(&self.send("GET", path, ""))
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        success(&self.send("POST", path, &body.to_string()))
    }

    /// Starts a call, and gives its path.
    #[track_caller]
    pub fn begin(&self, request: Value) -> String {
        format!("/api/calls/{}", self.post("/api/calls", request)["id"])
    }

    /// What is at `path`, once it is as the test awaits.
    #[track_caller]
    pub fn when(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        until(|| Some(self.get(path)).filter(&holds))
    }

    #[track_caller]
    pub fn ended(&self, call: &str) -> Value {
        self.when(call, |call| call["state"] != "running")
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.ended(&self.begin(json!({"tool": tool, "arguments": arguments})))
    }

    /// Answers the next question, and gives it.
    #[track_caller]
    pub fn answer(&self, answer: Value) -> Value {
        let question =
            self.when("/api/changes", |it| it["questions"] != json!([]))["questions"][0].take();
        self.post(&format!("/api/questions/{}", question["id"]), answer);
        question
    }
}

#[track_caller]
fn success(answer: &Answer) -> Value {
    assert_eq!(answer.status, 200, "{answer:?}");
    answer.json()
}
