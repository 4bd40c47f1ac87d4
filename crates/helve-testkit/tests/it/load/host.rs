//! Every way to call the fixture, behind one method.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::dialect::{ACCEPT, Dialect, INITIALIZE, INITIALIZED, messages, text};
use super::piped::Piped;
use crate::plain::server::Server;
use crate::plain::wire::Wire;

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

enum Process {
    Stdio(Piped),
    Http { server: Server, session: String, unanswered: Vec<Wire> },
    Once(Command),
}

pub(super) struct Host {
    way: Way,
    dialect: Dialect,
    process: Process,
    last_id: u64,
}

impl Host {
    pub(super) fn start(way: Way, mut command: Command) -> Self {
        let (Way::Stdio(dialect) | Way::Http(dialect) | Way::Once(dialect)) = way;
        let process = match way {
            Way::Stdio(_) => {
                let mut server = match dialect {
                    Dialect::ToolHost => Piped::start(command.args(["serve", "--tool-host"])),
                    _ => Piped::mcp(&mut command),
                };
                server.patience = PATIENCE;
                Process::Stdio(server)
            }
            Way::Http(_) => {
                let server = Server::run(&mut command);
                let session = open_session(&mut server.connect());
                Process::Http { server, session, unanswered: Vec::new() }
            }
            Way::Once(_) => Process::Once(command),
        };
        Self { way, dialect, process, last_id: 0 }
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
        let message = match &mut self.process {
            Process::Stdio(server) => server.receive(),
            Process::Http { unanswered, .. } => {
                let began = std::time::Instant::now();
                loop {
                    if let Some(ready) = unanswered.iter().rposition(Wire::has_answer) {
                        break messages(&unanswered.swap_remove(ready).answer().body).pop();
                    }
                    assert!(began.elapsed() < PATIENCE, "{:?}: an answer is missing", self.way);
                    std::thread::sleep(Duration::from_millis(2));
                }
            }
            Process::Once(_) => unreachable!("only a server has calls that overlap"),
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
        let Process::Once(program) = &self.process else {
            self.send(tool, bytes, request);
            return self.next_answer();
        };
        let mut command = Command::new(program.get_program());
        command.args(program.get_args()).env_clear();
        command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
        match self.dialect {
            Dialect::Call => command.args(["--json", "call", tool, "-"]),
            _ => command.args(["answer", "anthropic"]),
        };
        let printed = feed(&mut command, request);
        let message = serde_json::from_str(&printed).unwrap_or_default();
        text(&message).map_or(printed.clone(), str::to_owned)
    }

    fn send(&mut self, tool: &str, bytes: usize, request: impl Read) {
        match &mut self.process {
            Process::Stdio(server) => {
                let input = server.child.stdin.as_mut().unwrap();
                pour(request.chain(&b"\n"[..]), |piece| input.write_all(piece).is_ok());
            }
            Process::Http { server, session, unanswered } => {
                let (path, headers) = self.dialect.route(tool, session);
                let mut wire = server.connect();
                wire.head("POST", path, &format!("{headers}Content-Length: {bytes}\r\n"));
                // A refusal may come before the end, and the server need not hear the rest out.
                pour(request, |piece| !wire.write(piece).has_answer());
                unanswered.push(wire);
            }
            Process::Once(_) => unreachable!("only a server has calls that overlap"),
        }
    }
}

/// Runs a command on `input`, and gives all that it printed. It must not be killed.
pub(super) fn feed(command: &mut Command, input: impl Read) -> String {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    pour(input, |piece| stdin.write_all(piece).is_ok());
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code().is_some(), "{command:?} ended by {}: {printed}", output.status);
    printed
}

/// Hands `write` one piece after another, for as long as it wants more.
fn pour(mut from: impl Read, mut write: impl FnMut(&[u8]) -> bool) {
    let mut piece = vec![0; 64 << 10];
    while let count @ 1.. = from.read(&mut piece).unwrap()
        && write(&piece[..count])
    {}
}

/// The id of a new legacy session.
pub(super) fn open_session(wire: &mut Wire) -> String {
    let answer = wire.send("POST", "/mcp", ACCEPT, INITIALIZE).answer();
    let session = answer.header("mcp-session-id").unwrap().to_owned();
    let (path, headers) = Dialect::Legacy.route("", &session);
    assert_eq!(wire.send("POST", path, &headers, INITIALIZED).answer().status, 202);
    session
}
