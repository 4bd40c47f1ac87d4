//! Every way to call the fixture, behind one method.

use std::io::{self, Read};
use std::process::Command;
use std::time::Duration;

use helve_testkit::http::{Server, Wire};
use helve_testkit::mcp::{Client, LEGACY};
use helve_testkit::{Process, after_shell, feed, until_within};

use super::dialect::{Dialect, messages, text};

/// Longer than the default deadline.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Way {
    /// A server on standard input and output.
    Stdio(Dialect),
    Http(Dialect),
    /// A process for each call.
    Once(Dialect),
}

pub(super) const SERVERS: [Way; 6] = [
    Way::Stdio(Dialect::Legacy),
    Way::Stdio(Dialect::Modern),
    Way::Stdio(Dialect::ToolHost),
    Way::Http(Dialect::Legacy),
    Way::Http(Dialect::Modern),
    Way::Http(Dialect::Plain),
];

pub(super) fn every_way() -> impl Iterator<Item = Way> {
    SERVERS.into_iter().chain([Dialect::Call, Dialect::Answer].map(Way::Once))
}

enum Peer {
    Stdio(Client),
    Http { server: Server, session: String, unanswered: Vec<Wire> },
    Once(Command),
}

pub(super) struct Host {
    way: Way,
    dialect: Dialect,
    peer: Peer,
    last_id: u64,
}

impl Host {
    pub(super) fn start(way: Way, mut command: Command) -> Self {
        let (Way::Stdio(dialect) | Way::Http(dialect) | Way::Once(dialect)) = way;
        let peer = match way {
            Way::Stdio(_) => {
                command.arg("serve").args((dialect == Dialect::ToolHost).then_some("--tool-host"));
                let mut client = Client::of(Process::spawn(&mut command).read_ahead());
                client.patience = PATIENCE;
                Peer::Stdio(if dialect == Dialect::ToolHost { client } else { client.open(LEGACY) })
            }
            Way::Http(_) => {
                let server = Server::run(&mut command);
                let session = server.connect().open_session();
                Peer::Http { server, session, unanswered: Vec::new() }
            }
            Way::Once(_) => Peer::Once(command),
        };
        Self { way, dialect, peer, last_id: 0 }
    }

    /// The text of the answer, or of the refusal.
    pub(super) fn call(&mut self, tool: &str, arguments: &str) -> String {
        let request = self.request(tool, arguments);
        self.exchange(tool, request.len(), request.as_bytes())
    }

    /// Calls `take` with one long string, in a message of exactly this size.
    pub(super) fn call_of_size(&mut self, bytes: usize) -> String {
        let request = self.request("take", r#"{"any":"?"}"#);
        let (before, after) = request.split_once('?').unwrap();
        let filling = io::repeat(b'x').take((bytes - before.len() - after.len()) as u64);
        self.exchange("take", bytes, before.as_bytes().chain(filling).chain(after.as_bytes()))
    }

    /// Gives a server a call, whose answer is for [`Self::next_answer`].
    pub(super) fn begin(&mut self, tool: &str, arguments: &str) {
        let request = self.request(tool, arguments);
        self.send(tool, request.len(), request.as_bytes());
    }

    pub(super) fn next_answer(&mut self) -> String {
        let message = match &mut self.peer {
            Peer::Stdio(server) => Some(server.receive()),
            Peer::Http { unanswered, .. } => {
                let ready =
                    until_within(PATIENCE, || unanswered.iter().rposition(Wire::has_answer));
                messages(&unanswered.swap_remove(ready).answer().body).pop()
            }
            Peer::Once(_) => unreachable!("only a server has calls that overlap"),
        };
        let message = message.unwrap_or_else(|| panic!("{:?} has ended", self.way));
        text(&message).unwrap_or_else(|| panic!("{:?}: {message}", self.way)).to_owned()
    }

    #[track_caller]
    pub(super) fn assert_works(&mut self) {
        assert_eq!(self.call("echo", r#"{"n":7}"#), "async 7", "{:?}", self.way);
    }

    fn request(&mut self, tool: &str, arguments: &str) -> String {
        self.last_id += 1;
        self.dialect.request(self.last_id, tool, arguments)
    }

    fn exchange(&mut self, tool: &str, bytes: usize, request: impl Read) -> String {
        let Peer::Once(program) = &self.peer else {
            self.send(tool, bytes, request);
            return self.next_answer();
        };
        let mut command = after_shell("", program);
        match self.dialect {
            Dialect::Call => command.args(["--json", "call", tool, "-"]),
            _ => command.args(["answer", "anthropic"]),
        };
        let printed = feed(&mut command, request).both();
        let message = serde_json::from_str(&printed).unwrap_or_default();
        text(&message).map_or(printed.clone(), str::to_owned)
    }

    fn send(&mut self, tool: &str, bytes: usize, request: impl Read) {
        match &mut self.peer {
            Peer::Stdio(server) => {
                let input = server.input.as_mut().unwrap();
                pour(request.chain(&b"\n"[..]), |piece| input.write_all(piece).is_ok());
            }
            Peer::Http { server, session, unanswered } => {
                let (path, headers) = self.dialect.route(tool, session);
                let mut wire = server.connect();
                wire.head("POST", path, &format!("{headers}Content-Length: {bytes}\r\n"));
                // A refusal may come before the end, and the server need not hear the rest out.
                pour(request, |piece| !wire.write(piece).has_answer());
                unanswered.push(wire);
            }
            Peer::Once(_) => unreachable!("only a server has calls that overlap"),
        }
    }
}

/// Hands `write` one piece after another, for as long as it wants more.
fn pour(mut from: impl Read, mut write: impl FnMut(&[u8]) -> bool) {
    let mut piece = vec![0; 64 << 10];
    while let count @ 1.. = from.read(&mut piece).unwrap()
        && write(&piece[..count])
    {}
}
