//! The soak over one pair of pipes, in both eras of MCP.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use helve::Value;
use helve_testkit::Process;
use helve_testkit::mcp::{Client, LEGACY};

use super::mix::{Cancel, Case, Mix, is_error};
use super::{Transport, WIDTH, fixture};
use crate::load::dialect::{Dialect, text};

/// The id of `counts`, which no call of the mix has.
const COUNTS: u64 = u64::MAX;

pub(super) struct Stdio {
    server: Client,
    /// The calls that are owed an answer, or are to be cancelled once they run.
    open: HashMap<u64, Case>,
    /// The cancelled ones. An answer may have been on its way by then.
    cancelled: HashSet<u64>,
    mix: Mix,
}

impl Stdio {
    pub(super) fn start() -> Self {
        let server = Client::of(Process::spawn(fixture().arg("serve")).read_ahead()).open(LEGACY);
        Self { server, open: HashMap::new(), cancelled: HashSet::new(), mix: Mix(0) }
    }

    fn cancel(&mut self, n: u64) {
        self.server.cancel(n);
        self.cancelled.insert(n);
    }

    fn take(&mut self, message: &Value) {
        if let Some(n) = message["params"]["progressToken"].as_u64() {
            match self.open.get(&n).map(|case| case.cancel) {
                Some(Some(_)) => {
                    self.open.remove(&n);
                    self.cancel(n);
                }
                Some(None) => {}
                None => assert!(self.cancelled.contains(&n), "after its answer: {message}"),
            }
            return;
        }
        let case = message["id"].as_u64().and_then(|n| {
            self.open.remove(&n).or_else(|| self.cancelled.remove(&n).then(|| self.mix.case(n)))
        });
        let case = case.unwrap_or_else(|| panic!("no call is owed this answer: {message}"));
        case.check(text(message).unwrap(), is_error(message));
    }

    fn wait_until_open(&mut self, most: u64) {
        while self.open.len() as u64 > most {
            let message = self.server.receive();
            self.take(&message);
        }
    }

    /// Nothing stray is left to come, and the server ends well.
    pub(super) fn finish(mut self) {
        self.server.finish().iter().for_each(|message| self.take(message));
    }
}

impl Transport for Stdio {
    fn pid(&self) -> u32 {
        self.server.pid()
    }

    fn lap(&mut self, mix: Mix, calls: Range<u64>) {
        self.mix = mix;
        for case in calls.map(|n| mix.case(n)) {
            self.wait_until_open(WIDTH - 1);
            let dialect = [Dialect::Legacy, Dialect::Modern][case.dice as usize % 2];
            self.server.send(case.request(dialect));
            match case.cancel {
                Some(Cancel::AtOnce) => self.cancel(case.n),
                _ => drop(self.open.insert(case.n, case)),
            }
        }
        self.wait_until_open(0);
    }

    fn counts(&mut self) -> String {
        self.server.send(Dialect::Modern.request(COUNTS, "counts", "{}"));
        loop {
            match self.server.receive() {
                message if message["id"] == COUNTS => return text(&message).unwrap().to_owned(),
                message => self.take(&message),
            }
        }
    }
}
