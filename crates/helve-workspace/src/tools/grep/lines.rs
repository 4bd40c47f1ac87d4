//! The matching lines of one file and their context, as they will be shown.

use std::{io, ops::Range};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};

use crate::text::Encoding;

const WINDOW_CHARS: usize = 500;
/// The most of a window that comes before its match.
const LEAD_CHARS: usize = 200;
const ELLIPSIS: &str = "[...]";

pub(super) struct Line {
    pub(super) number: u64,
    pub(super) text: String,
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

    fn keep(&mut self, number: u64, text: String, is_match: bool) {
        self.bytes += text.len() + "p:1:\n".len();
        self.kept.push(Line { number, text, is_match });
    }
}

pub(super) struct Collector<'a> {
    pub(super) lines: &'a mut Lines,
    pub(super) matcher: &'a RegexMatcher,
    pub(super) count_all: bool,
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let lines = &mut *self.lines;
        let mut start = 0;
        for (number, line) in (found.line_number().unwrap_or(1)..).zip(found.lines()) {
            lines.full |= lines.count > lines.skip && lines.bytes > lines.room;
            lines.count += 1;
            if lines.count <= lines.skip {
                lines.kept.clear();
                lines.bytes = 0;
            } else if !lines.full {
                // A line in the middle of a multiline match has no match of its own to show.
                let focus = || {
                    let at = self.matcher.find_at(found.bytes(), start).ok().flatten();
                    let at = at.filter(|at| at.start() < start + line.len());
                    at.map_or(0..0, |at| at.start() - start..at.end() - start)
                };
                lines.keep(number, window(line, focus), true);
            }
            start += line.len();
        }
        Ok(self.count_all || !lines.full)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        if !self.lines.full && self.lines.count >= self.lines.skip {
            let text = window(context.bytes(), || 0..0);
            self.lines.keep(context.line_number().unwrap_or(1), text, false);
        }
        Ok(true)
    }
}

/// A line without its ending or, if it is long, the part around the bytes that `focus` gives.
fn window(line: &[u8], focus: impl FnOnce() -> Range<usize>) -> String {
    let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
    let line = String::from_utf8_lossy(line);
    if line.len() <= WINDOW_CHARS || line.chars().nth(WINDOW_CHARS).is_none() {
        return line.into_owned();
    }
    let focus = focus();
    let (before, after) = line.split_at(line.floor_char_boundary(focus.start));
    let matched =
        after[..after.floor_char_boundary(focus.len())].chars().take(WINDOW_CHARS).count();
    let following = after.chars().take(WINDOW_CHARS).count();
    let lead = ((WINDOW_CHARS - matched) / 2).min(LEAD_CHARS).max(WINDOW_CHARS - following);
    let start = before.char_indices().rev().take(lead).last().map_or(before.len(), |(at, _)| at);
    let end =
        line[start..].char_indices().nth(WINDOW_CHARS).map_or(line.len(), |(at, _)| start + at);
    let mark = |cut| if cut { ELLIPSIS } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}
