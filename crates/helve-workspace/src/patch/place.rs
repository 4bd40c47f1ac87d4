//! Deciding where each hunk of a block goes, or saying why it goes nowhere.

use helve_core::{ToolError, ToolResult, text::quote};

use super::{
    Block, Format, Hunk, Row, Sign,
    locate::{Finder, Tolerance},
};
use crate::{code, text::Line};

pub(super) struct Placer<'a> {
    block: &'a Block<'a>,
    finder: Finder<'a>,
    /// The line after the last change so far.
    cursor: usize,
    /// Where the last numbered hunk said it was, and where it was.
    last: (usize, usize),
}

impl<'a> Placer<'a> {
    pub(super) fn new(block: &'a Block<'a>, lines: &'a [Line<'a>]) -> Self {
        Self { block, finder: Finder::new(lines), cursor: 0, last: (0, 0) }
    }

    /// The index of the first line that the next hunk covers.
    pub(super) fn place(
        &mut self,
        number: usize,
        hunk: &Hunk<'_>,
    ) -> ToolResult<(usize, Tolerance)> {
        let found = self.search(hunk).map_err(|why| failure(self.block, number, &why))?;
        let trailing = hunk.rows.iter().rev().take_while(|row| row.sign == Sign::Context).count();
        let old = hunk.old().count();
        // The next hunk's context may overlap this one's, unless this is only a landmark.
        self.cursor = found.0 + old - if trailing == hunk.rows.len() { 0 } else { trailing };
        self.last = hunk.start.map_or(self.last, |start| (start, found.0));
        Ok(found)
    }

    fn search(&self, hunk: &Hunk<'_>) -> Result<(usize, Tolerance), String> {
        let (finder, length) = (&self.finder, self.finder.lines.len());
        let run: Vec<_> = hunk.old().map(Row::text).collect();
        let codex = self.block.format == Format::Codex;
        let tolerances = &Tolerance::ALL[..if codex { 4 } else { 1 }];
        // A hunk is likely to be displaced as far as the one before it, if it comes after it.
        let (mut floor, expected) = match hunk.start {
            Some(start) if start < self.last.0 => (0, Some(start)),
            start => (self.cursor, start.map(|s| (s - self.last.0).saturating_add(self.last.1))),
        };
        let mut located = None;
        for locator in &hunk.locators {
            let from = located.map_or(floor, |line| line + 1);
            // Several chunks may name the same enclosing line.
            let again = || self.locate(locator, 0).filter(|_| !run.is_empty());
            let line = self.locate(locator, from).or_else(again).ok_or_else(|| {
                let rule = "After @@, give a line that comes before the change, or nothing.";
                format!("names {}, which is not there after line {from}. {rule}", quote(locator))
            })?;
            (floor, located) = (floor.max(line), Some(line));
        }
        if run.is_empty() {
            let at = match (located, expected) {
                _ if hunk.at_end => length,
                (Some(line), _) => line + 1,
                (_, Some(at)) if at <= length => at,
                _ if length == 0 || codex && expected.is_none() => length,
                _ => return Err(format!("has no place among {length} lines. Add context lines.")),
            };
            return Ok((at, Tolerance::Exact));
        }
        let near = if hunk.at_end { Some(length.saturating_sub(run.len())) } else { expected };
        for &tolerance in tolerances {
            if let Some(at) = near.filter(|at| *at >= floor && finder.fits(&run, *at, tolerance)) {
                return Ok((at, tolerance));
            }
            if hunk.at_end {
                continue;
            }
            let mut places = finder.find(&run, floor, near.unwrap_or(floor), tolerance);
            let Some(at) = places.next() else { continue };
            if let Some(other) = (!codex && near.is_none()).then(|| places.next()).flatten() {
                let rule = "Add context lines, or line numbers after @@.";
                return Err(format!("fits at line {} and at line {}. {rule}", at + 1, other + 1));
            }
            return Ok((at, tolerance));
        }
        let near = near.unwrap_or(floor);
        let mut elsewhere = finder.find(&run, 0, near, Tolerance::Exact);
        match elsewhere.next() {
            Some(at) if hunk.at_end && at + run.len() < length => {
                Err(format!("claims the end of the file, but fits at line {} of {length}.", at + 1))
            }
            Some(at) if !codex && elsewhere.next().is_none() => Ok((at, Tolerance::Exact)),
            Some(at) => Err(format!(
                "fits at line {}, but not after line {floor}. Put hunks in the order of the file.",
                at + 1
            )),
            None => Err(self.mismatch(&run, near)),
        }
    }

    /// The first line from `floor` on that is `locator`, or else that holds it.
    fn locate(&self, locator: &str, floor: usize) -> Option<usize> {
        let whole = |tolerance| self.finder.find(&[locator], floor, floor, tolerance).next();
        Tolerance::ALL.into_iter().find_map(whole).or_else(|| {
            let mut rest = self.finder.lines.iter().skip(floor);
            Some(floor + rest.position(|line| line.text.contains(locator.trim()))?)
        })
    }

    fn mismatch(&self, run: &[&str], near: usize) -> String {
        let lines = self.finder.lines;
        let at = self.finder.closest(run, near).unwrap_or(near).min(lines.len());
        let same =
            lines[at..].iter().zip(run).take_while(|(line, text)| line.text == **text).count();
        let wanted = run[same.min(run.len() - 1)];
        let found = match lines.get(at + same) {
            Some(line) if line.text.split_whitespace().eq(wanted.split_whitespace()) => {
                format!(
                    "line {} differs from it in whitespace: {}",
                    at + same + 1,
                    quote(line.text)
                )
            }
            Some(line) => format!("line {} is {}", at + same + 1, quote(line.text)),
            None => format!("the file has only {} lines", lines.len()),
        };
        format!(
            "does not fit. At the nearest place it expects {}, but {found}. Read the file again \
             and copy context and removed lines exactly.",
            quote(wanted)
        )
    }
}

/// `number` counts from 1. `predicate` goes on from the hunk's name.
pub(super) fn failure(block: &Block<'_>, number: usize, predicate: &str) -> ToolError {
    let file = block.source();
    let message = format!("Hunk {number} of {} {predicate} Nothing was changed.", quote(file));
    ToolError::new(code::PATCH_FAILED, message)
        .with_detail("file", file)
        .with_detail("hunk", number)
}
