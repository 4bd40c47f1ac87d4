//! A child process whose input and output are in the test's hands.

use std::process::Command;

use helve_mcp::client::{Client, ClientBuilder, Endpoint};
use helve_testkit::mcp::reply;
use helve_testkit::{printed, soon};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::unix::pipe::{OpenOptions, Receiver, Sender};

use super::mock::{failure, initialized};

/// An endpoint, with what its program is sent and what it prints.
pub(super) fn strings() -> (Endpoint, Receiver, Sender, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    printed(Command::new("mkfifo").args(["in", "out"]).current_dir(&dir));
    let input = OpenOptions::new().read_write(true).open_receiver(dir.path().join("in")).unwrap();
    let output = OpenOptions::new().read_write(true).open_sender(dir.path().join("out")).unwrap();
    let relay = Endpoint::stdio("sh").args(["-c", "cat out & exec cat >in"]);
    (relay.current_dir(dir.path()), input, output, dir)
}

pub(super) struct Puppet {
    input: Lines<BufReader<Receiver>>,
    output: Sender,
    _dir: TempDir,
}

impl Puppet {
    pub(super) fn new() -> (ClientBuilder, Self) {
        let (endpoint, input, output, _dir) = strings();
        (Client::builder(endpoint), Self { input: BufReader::new(input).lines(), output, _dir })
    }

    pub(super) async fn legacy(settings: fn(ClientBuilder) -> ClientBuilder) -> (Client, Self) {
        let (builder, mut puppet) = Self::new();
        let (client, ()) = tokio::join!(settings(builder).connect(), async {
            let probe = puppet.hear("server/discover").await;
            puppet.say(failure(&probe, -32601)).await;
            puppet.shake_hands().await;
        });
        (client.unwrap(), puppet)
    }

    pub(super) async fn shake_hands(&mut self) {
        let request = self.hear("initialize").await;
        self.say(reply(&request, initialized())).await;
        self.hear("notifications/initialized").await;
    }

    /// The next message, which must have this method; "" for a response.
    pub(super) async fn hear(&mut self, method: &str) -> Value {
        let message = soon(self.hear_whenever()).await;
        assert_eq!(message["method"].as_str().unwrap_or_default(), method, "{message}");
        message
    }

    pub(super) async fn hear_whenever(&mut self) -> Value {
        serde_json::from_str(&self.input.next_line().await.unwrap().unwrap()).unwrap()
    }

    pub(super) async fn say(&mut self, line: impl ToString) {
        self.output.write_all((line.to_string() + "\n").as_bytes()).await.unwrap();
    }
}
