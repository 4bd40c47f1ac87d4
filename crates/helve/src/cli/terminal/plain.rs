//! No colours, and progress as a line now and then.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use clap::builder::StyledStr;
use clap::builder::styling::Style;
use helve_core::text::sanitize_line;

use super::rounded;

/// The least time between two lines of progress.
const PAUSE: Duration = Duration::from_secs(1);

pub(crate) fn paint(_: Style, text: &str) -> String {
    text.to_owned()
}

pub(crate) fn escaped(text: &StyledStr) -> String {
    text.to_string()
}

pub(crate) fn for_stdout(text: &StyledStr, _: Option<&File>) -> String {
    text.to_string()
}

pub(crate) fn stderr() -> impl Write {
    io::stderr()
}

pub(crate) struct Bar {
    shown: Cell<Option<Instant>>,
}

impl Bar {
    /// `None` unless standard error is a terminal.
    pub(crate) fn new() -> Option<Self> {
        io::stderr().is_terminal().then(|| Self { shown: Cell::new(None) })
    }

    pub(crate) fn advance(&self, done: f64, total: Option<f64>, message: &str) {
        if self.shown.get().is_some_and(|shown| shown.elapsed() < PAUSE) {
            return;
        }
        self.shown.set(Some(Instant::now()));
        let total = total.filter(|total| *total > 0.0).map(|total| format!("/{}", rounded(total)));
        let (done, total) = (rounded(done), total.unwrap_or_default());
        // There is nowhere left to report a failure to write here.
        let _ = writeln!(stderr(), "progress: {done}{total} {}", sanitize_line(message));
    }

    pub(crate) fn print_above(&self, print: impl FnOnce()) {
        print();
    }
}
