//! From a document and a block's hunks to the new bytes. Lines that stay are copied, not encoded.

use std::{borrow::Cow, collections::BTreeMap, ops::Range};

use helve_core::{CancellationToken, ToolResult, code::INVALID_INPUT, text::quote};

use super::{
    Block, Format,
    hunk::{Hunk, Row, Sign},
    lines::Lines,
    locate::Tolerance,
    place::{Placed, Placer, failure},
};
use crate::{
    error,
    text::{Document, Line, Unencodable},
};

const BOM: char = '\u{feff}';

pub(crate) struct Applied {
    pub(crate) bytes: Vec<u8>,
    /// What was not taken literally, if anything.
    pub(crate) note: Option<String>,
}

/// Some lines of the file, and what takes their place: each text with its ending in the patch.
struct Edit<'a> {
    hunk: usize,
    lines: Range<usize>,
    new: Vec<(Cow<'a, str>, &'static str)>,
}

pub(crate) fn apply(
    block: &Block<'_>,
    document: &Document,
    cancel: &CancellationToken,
) -> ToolResult<Applied> {
    // To git, a BOM is part of the first line. A patch that sees it so can remove it.
    let bom = document.encoding().bom();
    let first = block.hunks.first().and_then(|hunk| hunk.old().next());
    let sees_bom = !bom.is_empty() && first.is_some_and(|row| row.raw.starts_with(BOM));
    let with_bom = sees_bom.then(|| [BOM.encode_utf8(&mut [0; 4]), document.text()].concat());
    let lines = Lines::new(with_bom.as_deref().unwrap_or(document.text()));

    let (mut placer, mut edits) = (Placer::new(block, &lines), Vec::new());
    // Each old line that the patch has, with its ending there.
    let (mut loose, mut covered) = (None, Vec::new());
    for (hunk, number) in block.hunks.iter().zip(1..) {
        error::check_cancelled(cancel)?;
        let Placed { hunk, at, tolerance } = placer.place(number, hunk)?;
        if hunk.is_cut_off(lines.len() - at) {
            let predicate = format!(
                "was not changed: hunk {number} ends before the lines that its `@@` line counts, so \
                 the patch may be cut off. Send it whole or, if it is, correct the counts."
            );
            return Err(error::about(INVALID_INPUT, block.source(), &predicate));
        }
        covered.extend((at..).zip(hunk.old().map(Row::ending)));
        let shift =
            (tolerance >= Tolerance::SurroundingSpace).then(|| shift(&hunk, &lines, at)).flatten();
        if tolerance != Tolerance::Exact {
            let (count, shifted) = loose.unwrap_or((0, false));
            loose = Some((count + 1, shifted || shift.is_some()));
        }
        push_edits(&mut edits, &hunk, number, at, shift);
    }
    edits.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    let clash = |[a, b]: &&[Edit<'_>; 2]| b.lines.start < a.lines.end;
    if let Some([a, b]) = edits.array_windows().find(clash) {
        let predicate =
            format!("changes the same lines as hunk {}. Merge them.", a.hunk.min(b.hunk));
        return Err(failure(block, a.hunk.max(b.hunk), &predicate));
    }

    let bounds = edits.iter().flat_map(|edit| [edit.lines.start, edit.lines.end]);
    let beside = bounds.chain([0, lines.len()]).flat_map(|at| [at.saturating_sub(1), at]);
    let stored = stored(document, beside.chain(covered.iter().map(|(at, _)| *at)), sees_bom);
    let endings_agree =
        covered.iter().all(|(at, ending)| [ending, ""].contains(&stored[at].ending));

    // A patch's own endings count only if it shows that it knows the file's.
    let rows = || block.hunks.iter().flat_map(|hunk| &hunk.rows);
    let shows_endings = rows().any(|row| {
        row.ending() == "\r\n" || block.format == Format::Git && row.sign != Sign::Add && row.ended
    });
    let commonest = document.commonest_ending();
    // Room for all of it at once, since growing would double the memory.
    let added: usize = edits.iter().flat_map(|edit| &edit.new).map(|new| new.0.len() + 2).sum();
    let mut bytes = Vec::with_capacity(document.bytes().len() + 2 * added + 4);
    bytes.extend_from_slice(if sees_bom { &[] } else { bom });
    let mut writer = Writer {
        document,
        stored: &stored,
        bytes,
        commonest,
        literal: endings_agree && shows_endings,
        ending: None,
    };
    let marked = |sign| rows().any(|row| row.sign == sign && !row.ended);
    let unended = lines.len().checked_sub(1).is_some_and(|last| stored[&last].ending.is_empty());
    let unended = marked(Sign::Add) || unended && !marked(Sign::Remove);
    writer.write(lines.len(), &edits, unended).map_err(|cause| cause.error(block.source()))?;

    let mut bytes = writer.bytes;
    let doubled = |bytes: &[u8]| !bom.is_empty() && bytes.starts_with(&bom.repeat(2));
    if doubled(&bytes) && !sees_bom && !doubled(document.bytes()) {
        bytes.drain(..bom.len());
    } else if document.encoding().is_utf16() && !bytes.starts_with(bom) {
        // Without it the file could not be read again.
        bytes.splice(..0, bom.iter().copied());
    }
    // The next reader detects the encoding afresh, and must see what was written.
    let is_ascii = edits.iter().flat_map(|edit| &edit.new).all(|new| new.0.is_ascii());
    if document.encoding().is_legacy() && !is_ascii && !document.reads_back(&bytes) {
        return Err(Unencodable::Unsure.error(block.source()));
    }
    let note = loose.map(|(count, shifted)| {
        let shifted = if shifted { ", and new lines were re-indented" } else { "" };
        let path = quote(block.source());
        format!(
            "{count} hunk(s) of {path} matched only by ignoring whitespace or punctuation{shifted}."
        )
    });
    Ok(Applied { bytes, note })
}

/// How the lines at some indexes are stored.
fn stored(
    document: &Document,
    indexes: impl Iterator<Item = usize>,
    sees_bom: bool,
) -> BTreeMap<usize, Line> {
    let mut indexes: Vec<_> = indexes.collect();
    indexes.sort_unstable();
    indexes.dedup();
    let mut indexes = indexes.into_iter().peekable();
    let lines = document.lines().enumerate();
    let mut stored: BTreeMap<_, _> =
        lines.filter(|(at, _)| indexes.next_if_eq(at).is_some()).collect();
    if sees_bom {
        let only_bom = Line { ending: "", bytes: 0..document.bytes().len() };
        stored.entry(0).or_insert(only_bom).bytes.start = 0;
    }
    stored
}

fn push_edits<'a>(
    edits: &mut Vec<Edit<'a>>,
    hunk: &Hunk<'a>,
    number: usize,
    mut at: usize,
    shift: Option<(&str, &str)>,
) {
    let is_context = |row: &Row<'_>| row.sign == Sign::Context;
    for rows in hunk.rows.chunk_by(|a, b| is_context(a) == is_context(b)) {
        let start = at;
        at += rows.iter().filter(|row| row.sign != Sign::Add).count();
        let new = rows.iter().filter(|row| row.sign == Sign::Add).map(|row| {
            let shifted = shift
                .filter(|_| !row.text().trim().is_empty())
                .and_then(|(from, to)| Some(format!("{to}{}", row.text().strip_prefix(from)?)));
            (shifted.map_or(row.text().into(), Cow::Owned), row.ending())
        });
        if !is_context(&rows[0]) {
            edits.push(Edit { hunk: number, lines: start..at, new: new.collect() });
        }
    }
}

/// The indentation to take off new lines and to put on, if the whole hunk is off by one amount.
fn shift<'a>(hunk: &Hunk<'a>, lines: &Lines<'a>, at: usize) -> Option<(&'a str, &'a str)> {
    let indent = |text: &'a str| &text[..text.len() - text.trim_start().len()];
    let pairs = || {
        let pairs = hunk.old().zip(lines.from(at)).filter(|(row, _)| !row.raw.trim().is_empty());
        pairs.map(|(row, line)| (row.sign, indent(row.text()), indent(line)))
    };
    let difference = |(_, patch, file): (Sign, &'a str, &'a str)| match file.strip_suffix(patch) {
        Some(more) => Some(("", more)),
        None => patch.strip_suffix(file).map(|less| (less, "")),
    };
    let shift = difference(pairs().next()?).filter(|shift| *shift != ("", ""))?;
    // New lines that already stand where the old ones did need no help.
    let (_, _, old) = pairs().find(|pair| pair.0 == Sign::Remove).or_else(|| pairs().next())?;
    let new = hunk.rows.iter().find(|row| row.sign == Sign::Add && !row.raw.trim().is_empty())?;
    let uniform = pairs().all(|pair| difference(pair) == Some(shift));
    // A long indentation, put on very many lines, would be a way to exhaust memory.
    (uniform && indent(new.text()) != old && shift.1.len() <= 256).then_some(shift)
}

struct Writer<'a> {
    document: &'a Document,
    /// At least the first and the last of each run of lines that stays.
    stored: &'a BTreeMap<usize, Line>,
    bytes: Vec<u8>,
    commonest: &'static str,
    /// Whether new lines end as they do in the patch.
    literal: bool,
    /// How the last line written ends.
    ending: Option<&'static str>,
}

impl Writer<'_> {
    fn write(
        &mut self,
        length: usize,
        edits: &[Edit<'_>],
        unended: bool,
    ) -> Result<(), Unencodable> {
        let mut copied = 0;
        for edit in edits {
            self.copy(copied..edit.lines.start)?;
            for (text, ending) in &edit.new {
                let ending =
                    if self.literal || ending.is_empty() { ending } else { self.commonest };
                self.end_line()?;
                self.document.encode(text, &mut self.bytes)?;
                self.document.encode(ending, &mut self.bytes)?;
                self.ending = Some(ending);
            }
            copied = edit.lines.end;
        }
        self.copy(copied..length)?;
        if let Some(ending) = self.ending.filter(|_| unended) {
            let unit = if self.document.encoding().is_utf16() { 2 } else { 1 };
            self.bytes.truncate(self.bytes.len() - ending.len() * unit);
        }
        Ok(())
    }

    fn copy(&mut self, lines: Range<usize>) -> Result<(), Unencodable> {
        if !lines.is_empty() {
            let (first, last) = (&self.stored[&lines.start], &self.stored[&(lines.end - 1)]);
            self.end_line()?;
            self.bytes.extend_from_slice(&self.document.bytes()[first.bytes.start..last.bytes.end]);
            self.ending = Some(last.ending);
        }
        Ok(())
    }

    /// Ends a line that was the last and no longer is.
    fn end_line(&mut self) -> Result<(), Unencodable> {
        let missing = if self.ending == Some("") { self.commonest } else { "" };
        self.document.encode(missing, &mut self.bytes)
    }
}
