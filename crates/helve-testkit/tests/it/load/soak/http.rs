//! The soak over HTTP: both eras of MCP and the plain routes, mixed on each connection.

use std::net::SocketAddr;
use std::ops::Range;

use helve_testkit::http::{Server, Wire};
use helve_testkit::mcp::cancellation;

use super::mix::{Cancel, Case, Mix, is_error};
use super::{Transport, WIDTH, fixture};
use crate::load::dialect::{Dialect, messages, text};

/// How many calls a client makes before it ends its session and opens another.
const SESSION_CALLS: usize = 200;

pub(super) struct Http(Server);

impl Http {
    pub(super) fn start() -> Self {
        Self(Server::run(&mut fixture()))
    }
}

impl Transport for Http {
    fn pid(&self) -> u32 {
        self.0.process.pid()
    }

    fn lap(&mut self, mix: Mix, calls: Range<u64>) {
        let address = self.0.address;
        std::thread::scope(|scope| {
            for first in 0..WIDTH as usize {
                let own: Vec<_> = calls.clone().skip(first).step_by(WIDTH as usize).collect();
                scope.spawn(move || {
                    for calls in own.chunks(SESSION_CALLS) {
                        let mut client = Client::open(address);
                        calls.iter().for_each(|&n| client.call(&mix.case(n)));
                        client.close();
                    }
                });
            }
        });
    }

    fn counts(&mut self) -> String {
        text(&self.0.post("/tools/counts", "{}").json()).unwrap().to_owned()
    }
}

struct Client {
    address: SocketAddr,
    wire: Wire,
    session: String,
}

impl Client {
    fn open(address: SocketAddr) -> Self {
        let mut wire = Wire::connect(address);
        Self { address, session: wire.open_session(), wire }
    }

    fn close(mut self) {
        let (path, headers) = Dialect::Legacy.route("", &self.session);
        assert_eq!(self.wire.send("DELETE", path, &headers, "").answer().status, 204);
    }

    fn call(&mut self, case: &Case) {
        let dialect = [Dialect::Legacy, Dialect::Modern, Dialect::Plain][case.dice as usize % 3];
        let ((path, headers), body) =
            (dialect.route(case.tool, &self.session), case.request(dialect));
        if case.cancel == Some(Cancel::AtOnce) && (case.dice / 3).is_multiple_of(4) {
            let headers = format!("{headers}Content-Length: {}\r\n", body.len());
            self.wire.head("POST", path, &headers).write(&body[..body.len() / 2]);
            return self.hang_up();
        }
        self.wire.send("POST", path, &headers, body);
        match case.cancel {
            None => self.check_answer(case, dialect),
            // A disconnect cancels no legacy call.
            Some(_) if dialect == Dialect::Legacy && !case.ends_by_itself() => {
                self.wait_for_progress();
                let mut other = Wire::connect(self.address);
                let answer =
                    other.send("POST", path, &headers, cancellation(case.n).to_string()).answer();
                assert_eq!(answer.status, 202);
                self.assert_stream_ends_unanswered(case);
            }
            Some(Cancel::Running) => {
                self.wait_for_progress();
                self.hang_up();
            }
            Some(Cancel::AtOnce) => self.hang_up(),
        }
    }

    fn check_answer(&mut self, case: &Case, dialect: Dialect) {
        let answer = self.wire.answer();
        let messages = messages(&answer.body);
        let (last, events) = messages.split_last().unwrap_or_else(|| panic!("{case:?}: no answer"));
        assert!(events.iter().all(|event| text(event).is_none()), "{case:?}: {answer:?}");
        case.check(text(last).unwrap_or_default(), is_error(last));
        match dialect {
            Dialect::Plain => assert_eq!(answer.status, case.status, "{case:?}"),
            _ => assert!(answer.status == 200 && last["id"] == case.n, "{case:?}: {answer:?}"),
        }
    }

    fn wait_for_progress(&mut self) {
        while !self.wire.line().contains(r#""progress":"#) {}
    }

    fn assert_stream_ends_unanswered(&mut self, case: &Case) {
        const LAST_CHUNK: &str = "0";
        for line in std::iter::repeat_with(|| self.wire.line()).take_while(|it| it != LAST_CHUNK) {
            assert!(!line.starts_with("data:"), "{case:?} was cancelled, and got {line}");
        }
        assert_eq!(self.wire.line(), "");
    }

    fn hang_up(&mut self) {
        self.wire = Wire::connect(self.address);
    }
}
