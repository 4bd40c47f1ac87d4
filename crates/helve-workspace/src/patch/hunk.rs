//! A hunk: one run of changed lines, with its context.

use helve_core::{ToolError, code::INVALID_INPUT, text::quote};

#[derive(Debug, Default, Clone)]
pub(crate) struct Hunk<'a> {
    /// How many lines of the old file come before it, if it says.
    pub(super) start: Option<usize>,
    /// Lines to pass, one after another, before looking for it.
    pub(super) locators: Vec<&'a str>,
    /// Whether it must reach the end of the file.
    pub(super) at_end: bool,
    /// If the diff ends with it, and it has fewer rows than its header counts.
    pub(super) shortfall: Option<Shortfall>,
    pub(super) rows: Vec<Row<'a>>,
}

/// How many more lines a hunk's header counts than the hunk has.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shortfall {
    pub(super) old: usize,
    pub(super) new: usize,
    /// Whether the patch stops in the last row, with no LF.
    pub(super) mid_line: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Context,
    Remove,
    Add,
}

/// One line of a hunk.
#[derive(Debug, Clone, Copy)]
pub(super) struct Row<'a> {
    pub(super) sign: Sign,
    /// Up to the LF, so with the CR of a CRLF.
    pub(super) raw: &'a str,
    /// False before `\ No newline at end of file`.
    pub(super) ended: bool,
}

impl<'a> Row<'a> {
    pub(super) fn text(&self) -> &'a str {
        self.raw.strip_suffix('\r').filter(|_| self.ended).unwrap_or(self.raw)
    }

    pub(super) fn ending(&self) -> &'static str {
        match self.ended {
            false => "",
            true if self.raw.ends_with('\r') => "\r\n",
            true => "\n",
        }
    }
}

impl<'a> Hunk<'a> {
    /// Takes the lines of a body, all of which are [rows](is_row).
    pub(super) fn fill(&mut self, body: &[&'a str]) {
        for line in body {
            let sign = match line.as_bytes().first() {
                Some(b'+') => Sign::Add,
                Some(b'-') => Sign::Remove,
                Some(b'\\') => {
                    self.rows.last_mut().into_iter().for_each(|row| row.ended = false);
                    self.at_end = true;
                    continue;
                }
                _ => Sign::Context,
            };
            let raw = if is_blank(line) { line } else { &line[1..] };
            self.rows.push(Row { sign, raw, ended: true });
        }
    }

    /// The rows that the file must have.
    pub(super) fn old(&self) -> impl Iterator<Item = &Row<'a>> {
        self.rows.iter().filter(|row| row.sign != Sign::Add)
    }

    /// Whether it stops in the middle of a change, rather than being whole and miscounted. The file
    /// has `room` lines from the hunk's first on.
    pub(super) fn is_cut_off(&self, room: usize) -> bool {
        let (Some(missing), Some(last)) = (self.shortfall, self.rows.last()) else { return false };
        match last.sign {
            Sign::Context => false,
            // Where as many are missing on both sides, they can all be context.
            Sign::Remove => missing.old != missing.new,
            // Counts that reach past the end of the file are surely wrong.
            Sign::Add => {
                (missing.new > missing.old || missing.mid_line)
                    && last.ended
                    && missing.old <= room - self.old().count()
            }
        }
    }

    /// Other readings of a Codex chunk whose last old line is empty, for when it does not fit. To
    /// Codex that line may stand for the file's last LF. Failing that, all such lines are spacing.
    pub(super) fn shorter(&self) -> Vec<Self> {
        if self.old().last().is_none_or(|row| !row.text().is_empty()) {
            return Vec::new();
        }
        let mut one = self.clone();
        for (side, other) in [(Sign::Remove, Sign::Add), (Sign::Add, Sign::Remove)] {
            let last = one.rows.iter().rposition(|row| row.sign != other);
            match last.filter(|at| one.rows[*at].text().is_empty()) {
                Some(at) if one.rows[at].sign == side => drop(one.rows.remove(at)),
                Some(at) => one.rows[at].sign = other,
                None => {}
            }
        }
        let mut all = self.clone();
        while all.rows.pop_if(|row| row.sign == Sign::Context && row.text().is_empty()).is_some() {}
        let spaced = all.rows.len() + 1 < self.rows.len();
        // With no old line left, a chunk that removes one would fit anywhere and remove nothing.
        let removes = self.rows.iter().any(|row| row.sign == Sign::Remove);
        let one = Some(one).filter(|one| !removes || one.old().next().is_some());
        one.into_iter().chain(spaced.then_some(all)).collect()
    }
}

/// Whether a line can be in a hunk. A blank one is context that has lost its space.
pub(super) fn is_row(line: &str) -> bool {
    is_blank(line) || line.starts_with([' ', '+', '-']) || line.starts_with("\\ ")
}

pub(super) fn is_blank(line: &str) -> bool {
    matches!(line, "" | "\r")
}

/// Blank lines after a body only set it apart from what follows.
pub(super) fn trim_blank<'a, 'b>(body: &'b [&'a str]) -> &'b [&'a str] {
    &body[..body.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1)]
}

pub(super) const ROW_RULE: &str =
    "is not part of a hunk. Start every line of a hunk with a space, - or +.";

/// An error about the line at index `at`. `predicate` goes on from the quoted line.
pub(super) fn malformed(lines: &[&str], at: usize, predicate: &str) -> ToolError {
    let (number, line) = (at + 1, quote(lines[at]));
    ToolError::new(INVALID_INPUT, format!("Line {number} of the patch, {line}, {predicate}"))
        .with_detail("line", number)
}

/// The numbers of `@@ -1,2 +3,4 @@`.
pub(super) struct Ranges {
    /// How many old lines come before the hunk.
    pub(super) start: usize,
    pub(super) old: usize,
    pub(super) new: usize,
}

pub(super) fn ranges(line: &str) -> Option<Ranges> {
    let mut words = line.strip_prefix("@@")?.split([' ', '@', '\r']).filter(|w| !w.is_empty());
    let mut range = |sign| {
        let range = words.next()?.strip_prefix(sign)?;
        let (first, count) = range.split_once(',').unwrap_or((range, "1"));
        Some((first.parse::<usize>().ok()?, count.parse::<usize>().ok()?))
    };
    let ((first, old), (_, new)) = (range('-')?, range('+')?);
    // An empty range is named by the line before it.
    Some(Ranges { start: first.saturating_sub(old.min(1)), old, new })
}
