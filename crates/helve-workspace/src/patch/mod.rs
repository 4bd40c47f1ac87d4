//! Patches: from their text to [`Block`]s, and from a block's hunks to a file's new bytes.
//!
//! Nothing here touches the file system, so all of it can be fuzzed.

mod apply;
mod codex;
mod header;
mod lines;
mod locate;
mod names;
mod place;
mod unified;

pub(crate) use apply::apply;
use helve_core::{ToolError, ToolResult, code::INVALID_INPUT, text::quote};
pub(crate) use names::choose_paths;

/// What a patch says of one file.
#[derive(Debug)]
pub(crate) struct Block<'a> {
    pub(crate) action: Action,
    /// The file as it will be, or the one that is deleted.
    pub(crate) path: String,
    /// The names after `---` and `+++`, as written, where they leave doubt about `path`.
    names: [Option<String>; 2],
    /// What git's headers say the file is, or becomes.
    pub(crate) mode: Option<Mode>,
    /// Whether the headers set that mode, rather than mention it.
    pub(crate) sets_mode: bool,
    pub(crate) format: Format,
    pub(crate) hunks: Vec<Hunk<'a>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Add,
    Delete,
    Update,
    Rename { from: String },
    Copy { from: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Regular,
    Executable,
    Symlink,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Unified,
    Git,
    Codex,
}

#[derive(Debug, Default, Clone)]
pub(crate) struct Hunk<'a> {
    /// How many lines of the old file come before it, if it says.
    start: Option<usize>,
    /// Lines to pass, one after another, before looking for it.
    locators: Vec<&'a str>,
    /// Whether it must reach the end of the file.
    at_end: bool,
    /// If the diff ends with it, and it has fewer rows than its header counts.
    shortfall: Option<Shortfall>,
    rows: Vec<Row<'a>>,
}

/// How many more lines a hunk's header counts than the hunk has.
#[derive(Debug, Clone, Copy)]
struct Shortfall {
    old: usize,
    new: usize,
    /// Whether the patch stops in the last row, with no LF.
    mid_line: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sign {
    Context,
    Remove,
    Add,
}

/// One line of a hunk.
#[derive(Debug, Clone, Copy)]
struct Row<'a> {
    sign: Sign,
    /// Up to the LF, so with the CR of a CRLF.
    raw: &'a str,
    /// False before `\ No newline at end of file`.
    ended: bool,
}

impl<'a> Row<'a> {
    fn text(&self) -> &'a str {
        self.raw.strip_suffix('\r').filter(|_| self.ended).unwrap_or(self.raw)
    }

    fn ending(&self) -> &'static str {
        match self.ended {
            false => "",
            true if self.raw.ends_with('\r') => "\r\n",
            true => "\n",
        }
    }
}

impl<'a> Hunk<'a> {
    /// Takes the lines of a body, all of which are [rows](is_row).
    fn fill(&mut self, body: &[&'a str]) {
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
    fn old(&self) -> impl Iterator<Item = &Row<'a>> {
        self.rows.iter().filter(|row| row.sign != Sign::Add)
    }

    /// Whether it stops in the middle of a change, rather than being whole and miscounted. The file
    /// has `room` lines from the hunk's first on.
    fn is_cut_off(&self, room: usize) -> bool {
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
    fn shorter(&self) -> Vec<Self> {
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

impl Block<'_> {
    /// The file that the hunks are about.
    pub(crate) fn source(&self) -> &str {
        match &self.action {
            Action::Rename { from } | Action::Copy { from } => from,
            _ => &self.path,
        }
    }

    /// How many lines are added, and how many removed.
    pub(crate) fn counts(&self) -> (usize, usize) {
        let rows = || self.hunks.iter().flat_map(|hunk| &hunk.rows);
        let count = |sign| rows().filter(|row| row.sign == sign).count();
        (count(Sign::Add), count(Sign::Remove))
    }
}

/// Reads a patch in any of the formats.
pub(crate) fn parse(patch: &str) -> ToolResult<Vec<Block<'_>>> {
    let patch = patch.strip_prefix('\u{feff}').unwrap_or(patch);
    // If even the headers end in CRLF, that is how the patch travelled, not what it says.
    let crlf = patch.split_inclusive('\n').all(|l| l.ends_with("\r\n") || !l.ends_with('\n'));
    let lines: Vec<_> =
        if crlf { patch.lines().collect() } else { patch.split_terminator('\n').collect() };
    let first = lines.iter().position(|line| {
        codex::opens(line) || ["diff ", "--- ", "@@"].iter().any(|start| line.starts_with(start))
    });
    let blocks = match first {
        Some(first) if codex::opens(lines[first]) => codex::parse(&lines, first)?,
        _ => unified::parse(&lines, patch.ends_with('\n'))?,
    };
    if blocks.is_empty() {
        let message = "The patch names no file. Start each file with `--- a/PATH` and \
                       `+++ b/PATH`, or the whole patch with `*** Begin Patch`.";
        return Err(ToolError::new(INVALID_INPUT, message));
    }
    Ok(blocks)
}

/// Whether a line can be in a hunk. A blank one is context that has lost its space.
fn is_row(line: &str) -> bool {
    is_blank(line) || line.starts_with([' ', '+', '-']) || line.starts_with("\\ ")
}

fn is_blank(line: &str) -> bool {
    matches!(line, "" | "\r")
}

/// Blank lines after a body only set it apart from what follows.
fn trim_blank<'a, 'b>(body: &'b [&'a str]) -> &'b [&'a str] {
    &body[..body.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1)]
}

const ROW_RULE: &str = "is not part of a hunk. Start every line of a hunk with a space, - or +.";

/// An error about the line at index `at`. `predicate` goes on from the quoted line.
fn malformed(lines: &[&str], at: usize, predicate: &str) -> ToolError {
    let (number, line) = (at + 1, quote(lines[at]));
    ToolError::new(INVALID_INPUT, format!("Line {number} of the patch, {line}, {predicate}"))
        .with_detail("line", number)
}

#[cfg(test)]
mod tests {
    use helve_core::CancellationToken;
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;
    use crate::{code::PATCH_FAILED, text::Document};

    const OPENINGS: &str = "--- a/f\n+++ b/f\n@@|diff --git a/f b/f|*** Update File: f";
    const LINES: &str = "@@|@@ é|@@ -1 +1 @@|@@ -0,0 +1 @@|@@ -18446744073709551615,0 +1,9 @@| é|-é|+é\
        |- é|+\r|-\u{feff}é|+\u{feff}||\r|-|\\ x|--- a/f|+++ \"\\303|+++ /dev/null|diff --git é é\
        |diff --git \"|rename to g|new mode 100755|*** End of File|*** End Patch|*** Move to: g";

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 4000, ..Default::default()
        })]

        #[test]
        fn any_patch_applies_or_gets_a_known_error(
            opening in select(OPENINGS.split('|').collect::<Vec<_>>()),
            lines in prop::collection::vec(select(LINES.split('|').collect::<Vec<_>>()), 0..7),
            file in "\u{feff}?( ?é?\r?\n){0,4}é?",
        ) {
            let patch = format!("{opening}\n{}\n", lines.join("\n"));
            let document = Document::new(file.into_bytes()).unwrap();
            let result = parse(&patch).and_then(|blocks| {
                apply(&blocks[0], &document, &CancellationToken::new()).map(drop)
            });
            if let Err(error) = result {
                prop_assert!([INVALID_INPUT, PATCH_FAILED].contains(&error.code()));
            }
        }
    }
}
