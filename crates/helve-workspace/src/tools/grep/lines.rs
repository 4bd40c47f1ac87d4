//! The matching lines of one file and their context, as they will be shown.

use std::{io, ops::Range};

use grep_matcher::Matcher as _;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};

use super::{matcher::Matcher, query::Query, window::Window};
use crate::text::Encoding;

pub(super) struct Line {
    pub(super) number: u64,
    pub(super) window: Window,
    pub(super) is_match: bool,
}

pub(super) struct Lines {
    pub(super) kept: Vec<Line>,
    /// Matching lines seen, kept or not.
    pub(super) count: usize,
    /// Fewer than the kept lines take as rows.
    pub(super) bytes: usize,
    /// Whether a match was left out for want of room.
    pub(super) full: bool,
    pub(super) lossy: Option<Encoding>,
    skip: usize,
    room: usize,
}

impl Lines {
    /// Passes over `skip` matches, then keeps one, and more until they take `room` bytes.
    pub(super) fn new(skip: usize, room: usize) -> Self {
        Self { kept: Vec::new(), count: 0, bytes: 0, full: false, lossy: None, skip, room }
    }

    fn keep(&mut self, number: u64, window: Window, is_match: bool) {
        self.bytes += window.text.len() + "p:1:\n".len();
        self.kept.push(Line { number, window, is_match });
    }
}

pub(super) struct Collector<'a> {
    pub(super) lines: &'a mut Lines,
    pub(super) query: &'a Query<'a>,
    pub(super) matcher: &'a Matcher<'a>,
    pub(super) count_all: bool,
}

impl Collector<'_> {
    /// The bytes of `line`, a place in `text`, that show why it matched.
    fn focus(&self, text: &[u8], line: Range<usize>) -> Option<Range<usize>> {
        // Without `multiline`, a match ends before the LF, though it may take in a CR.
        let text =
            if self.query.multiline { text } else { text.strip_suffix(b"\n").unwrap_or(text) };
        let mut found = self.matcher.find(text).ok()??;
        // A match over several lines may have started on an earlier one.
        while found.end() <= line.start && found.start() < line.start {
            let at = found.end() + usize::from(found.is_empty());
            found = self.matcher.find_at(text, at).ok()??;
        }
        let mut end = found.end();
        // Of a match like that of `.*word.*`, the telling part is where it became one.
        if found.len() > self.query.width {
            let earliest = self.matcher.earliest_end(text, found.start()).ok()??;
            if (line.start + 1..=line.end).contains(&earliest) {
                end = earliest;
            }
        }
        let within = |at: usize| at.clamp(line.start, line.end) - line.start;
        Some(within(found.start())..within(end))
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn begin(&mut self, _: &Searcher) -> io::Result<bool> {
        *self.lines = Lines::new(self.lines.skip, self.lines.room);
        Ok(true)
    }

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let mut start = 0;
        for (number, line) in (found.line_number().unwrap_or(1)..).zip(found.lines()) {
            let lines = &mut *self.lines;
            lines.full |= lines.count > lines.skip && lines.bytes > lines.room;
            lines.count += 1;
            if lines.count <= lines.skip {
                lines.kept.clear();
                lines.bytes = 0;
            } else if !lines.full {
                let shown = without_ending(line);
                let focus = || self.focus(found.bytes(), start..start + shown.len());
                let window = Window::new(shown, self.query.width, || focus().unwrap_or_default());
                self.lines.keep(number, window, true);
            }
            start += line.len();
        }
        Ok(self.count_all || !self.lines.full)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        if !self.lines.full && self.lines.count >= self.lines.skip {
            let window = Window::new(without_ending(context.bytes()), self.query.width, || 0..0);
            self.lines.keep(context.line_number().unwrap_or(1), window, false);
        }
        Ok(true)
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}
