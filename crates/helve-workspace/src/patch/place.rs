//! Deciding where each hunk of a block goes, or saying why it goes nowhere.

use std::borrow::Cow;

use helve_core::{ToolError, ToolResult, text::quote};

use super::{
    Block, Format,
    hunk::{Hunk, Row, Sign},
    lines::Lines,
    locate::{Finder, Tolerance},
};
use crate::code;

pub(super) struct Placer<'a> {
    block: &'a Block<'a>,
    finder: Finder<'a>,
    /// The line after the last change so far.
    cursor: usize,
    /// The line after the last hunk, with its context.
    end: usize,
    /// Where the last numbered hunk said it was, and where it was.
    last: (usize, usize),
}

pub(super) struct Placed<'a> {
    /// The hunk as it fits.
    pub(super) hunk: Cow<'a, Hunk<'a>>,
    /// The index of the first line that it covers.
    pub(super) at: usize,
    pub(super) tolerance: Tolerance,
}

/// Where to look for a hunk.
#[derive(Clone, Copy)]
struct Area {
    floor: usize,
    /// Where its line number puts it.
    expected: Option<usize>,
    /// The last line that it names.
    located: Option<usize>,
}

impl<'a> Placer<'a> {
    pub(super) fn new(block: &'a Block<'a>, lines: &'a Lines<'a>) -> Self {
        Self { block, finder: Finder::new(block, lines), cursor: 0, end: 0, last: (0, 0) }
    }

    /// Places the next hunk.
    pub(super) fn place(&mut self, number: usize, hunk: &'a Hunk<'a>) -> ToolResult<Placed<'a>> {
        let placed = self.search(hunk).map_err(|why| failure(self.block, number, &why))?;
        let rows = &placed.hunk.rows;
        let trailing = rows.iter().rev().take_while(|row| row.sign == Sign::Context).count();
        self.end = placed.at + placed.hunk.old().count();
        // The next hunk's context may overlap this one's, unless this is only a landmark.
        self.cursor = self.end - if trailing == rows.len() { 0 } else { trailing };
        self.last = hunk.start.map_or(self.last, |start| (start, placed.at));
        Ok(placed)
    }

    fn search(&self, hunk: &'a Hunk<'a>) -> Result<Placed<'a>, String> {
        let codex = self.block.format == Format::Codex;
        let mut readings = vec![Cow::Borrowed(hunk)];
        readings.extend(codex.then(|| hunk.shorter()).into_iter().flatten().map(Cow::Owned));
        let first_fit = |area| {
            readings.iter().find_map(|hunk| {
                let placed = |(at, tolerance)| Placed { hunk: hunk.clone(), at, tolerance };
                self.fit(hunk, area).map(|fit| fit.map(placed)).transpose()
            })
        };
        // What Codex applies goes where Codex puts it. Only then is more allowed.
        if codex && let Some(Ok(placed)) = self.area(hunk, true).ok().and_then(first_fit) {
            return Ok(placed);
        }
        let hunk = &readings[readings.len() - 1];
        let area = self.area(hunk, false)?;
        first_fit(area).unwrap_or_else(|| {
            let at = self.out_of_order(hunk, area)?;
            Ok(Placed { hunk: hunk.clone(), at, tolerance: Tolerance::Exact })
        })
    }

    /// A `strict` area starts after all of the hunk before, and after the lines that this names.
    fn area(&self, hunk: &Hunk<'_>, strict: bool) -> Result<Area, String> {
        let cursor = if strict { self.end } else { self.cursor };
        // A hunk is likely to be displaced as far as the one before it, if it comes after it.
        let (mut floor, expected) = match hunk.start {
            Some(start) if start < self.last.0 => (0, Some(start)),
            start => (cursor, start.map(|s| (s - self.last.0).saturating_add(self.last.1))),
        };
        let mut located = None;
        for locator in &hunk.locators {
            let from = located.map_or(floor, |line| line + 1);
            // Several chunks may name the same enclosing line.
            let again =
                || (!strict && hunk.old().next().is_some()).then(|| self.locate(locator, 0))?;
            let line = self.locate(locator, from).or_else(again).ok_or_else(|| {
                let rule = "After @@, give a line that comes before the change, or nothing.";
                format!("names {}, which is not there after line {from}. {rule}", quote(locator))
            })?;
            (floor, located) = (floor.max(line + usize::from(strict)), Some(line));
        }
        Ok(Area { floor, expected, located })
    }

    fn fit(&self, hunk: &Hunk<'_>, area: Area) -> Result<Option<(usize, Tolerance)>, String> {
        let (finder, length) = (&self.finder, self.finder.lines.len());
        let Area { floor, expected, located } = area;
        let run: Vec<_> = hunk.old().map(Row::text).collect();
        let codex = self.block.format == Format::Codex;
        if run.is_empty() {
            let at = match (located, expected) {
                _ if hunk.at_end => length,
                (Some(line), _) => line + 1,
                (_, Some(at)) if at <= length => at,
                _ if length == 0 || codex && expected.is_none() => length,
                _ => return Err(format!("has no place among {length} lines. Add context lines.")),
            };
            return Ok(Some((at, Tolerance::Exact)));
        }
        let near = if hunk.at_end { Some(length.saturating_sub(run.len())) } else { expected };
        for &tolerance in &Tolerance::ALL[..if codex { 4 } else { 1 }] {
            let found = match near {
                Some(at) if at >= floor && finder.fits(&run, at, tolerance) => Some(at),
                _ if hunk.at_end => None,
                Some(near) => finder.nearest(&run, floor, near, tolerance),
                None => {
                    let mut places = finder.find(&run, floor..length, tolerance);
                    let first = places.next();
                    if !codex && let Some((at, other)) = first.zip(places.next()) {
                        let (at, other) = (at + 1, other + 1);
                        let rule = "Add context lines, or line numbers after @@.";
                        return Err(format!("fits at line {at} and at line {other}. {rule}"));
                    }
                    first
                }
            };
            if let Some(at) = found {
                return Ok(Some((at, tolerance)));
            }
        }
        Ok(None)
    }

    /// The only place in the file for a unified hunk that is not in its area, or why there is none.
    fn out_of_order(&self, hunk: &Hunk<'_>, area: Area) -> Result<usize, String> {
        let (finder, length, floor) = (&self.finder, self.finder.lines.len(), area.floor);
        let run: Vec<_> = hunk.old().map(Row::text).collect();
        let end = length.saturating_sub(run.len());
        let near = if hunk.at_end { end } else { area.expected.unwrap_or(floor) };
        let is_only = || finder.find(&run, 0..length, Tolerance::Exact).nth(1).is_none();
        match finder.nearest(&run, 0, near, Tolerance::Exact) {
            Some(at) if hunk.at_end && at < end => {
                Err(format!("claims the end of the file, but fits at line {} of {length}.", at + 1))
            }
            Some(at) if self.block.format != Format::Codex && is_only() => Ok(at),
            Some(at) => Err(format!(
                "fits at line {}, but not after line {floor}. Put hunks in the order of the file.",
                at + 1
            )),
            None => Err(self.mismatch(&run, near)),
        }
    }

    /// The first line from `floor` on that is `locator`, or else that holds it.
    fn locate(&self, locator: &str, floor: usize) -> Option<usize> {
        let whole = |tolerance| self.finder.find(&[locator], floor..usize::MAX, tolerance).next();
        Tolerance::ALL.into_iter().find_map(whole).or_else(|| {
            let mut rest = self.finder.lines.from(floor);
            Some(floor + rest.position(|line| line.contains(locator.trim()))?)
        })
    }

    fn mismatch(&self, run: &[&str], near: usize) -> String {
        let lines = self.finder.lines;
        let at = self.finder.closest(run, near).unwrap_or(near).min(lines.len());
        let same = lines.from(at).zip(run).take_while(|(line, text)| line == *text).count();
        let wanted = run[same.min(run.len() - 1)];
        let found = match lines.from(at + same).next() {
            Some(line) if line.split_whitespace().eq(wanted.split_whitespace()) => {
                format!("line {} differs from it in whitespace: {}", at + same + 1, quote(line))
            }
            Some(line) => format!("line {} is {}", at + same + 1, quote(line)),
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
