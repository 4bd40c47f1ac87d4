//! From a document and a block's hunks to the new bytes. Lines that stay are copied, not encoded.

use std::{borrow::Cow, ops::Range};

use helve_core::{CancellationToken, ToolResult, text::quote};

use super::{
    Block, Format, Hunk, Row, Sign,
    locate::Tolerance,
    place::{Placer, failure},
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
    let mut lines: Vec<_> = document.lines().collect();
    // To git, a BOM is part of the first line. A patch that sees it so can remove it.
    let bom = document.encoding().bom();
    let first = block.hunks.first().and_then(|hunk| hunk.old().next());
    let sees_bom = !bom.is_empty() && first.is_some_and(|row| row.raw.starts_with(BOM));
    let with_bom =
        format!("{BOM}{}", lines.first().filter(|_| sees_bom).map_or("", |line| line.text));
    match lines.first_mut() {
        Some(line) if sees_bom => (line.text, line.bytes.start) = (&with_bom, 0),
        None if sees_bom => lines.push(Line { text: &with_bom, ending: "", bytes: 0..bom.len() }),
        _ => {}
    }

    let (mut placer, mut edits) = (Placer::new(block, &lines), Vec::new());
    let (mut loose, mut endings_agree) = (None, true);
    for (hunk, number) in block.hunks.iter().zip(1..) {
        error::check_cancelled(cancel)?;
        let (at, tolerance) = placer.place(number, hunk)?;
        let covered = &lines[at..];
        endings_agree &= hunk
            .old()
            .zip(covered)
            .all(|(row, line)| row.ending() == line.ending || line.ending.is_empty());
        let shift =
            (tolerance >= Tolerance::SurroundingSpace).then(|| shift(hunk, covered)).flatten();
        if tolerance != Tolerance::Exact {
            let (count, shifted) = loose.unwrap_or((0, false));
            loose = Some((count + 1, shifted || shift.is_some()));
        }
        push_edits(&mut edits, hunk, number, at, shift);
    }
    edits.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    let clash = |[a, b]: &&[Edit<'_>; 2]| b.lines.start < a.lines.end;
    if let Some([a, b]) = edits.array_windows().find(clash) {
        let predicate =
            format!("changes the same lines as hunk {}. Merge them.", a.hunk.min(b.hunk));
        return Err(failure(block, a.hunk.max(b.hunk), &predicate));
    }

    // A patch's own endings count only if it shows that it knows the file's.
    let rows = || block.hunks.iter().flat_map(|hunk| &hunk.rows);
    let shows_endings = rows().any(|row| {
        row.ending() == "\r\n" || block.format == Format::Git && row.sign != Sign::Add && row.ended
    });
    let commonest = document.commonest_ending();
    let mut writer = Writer {
        document,
        bytes: if sees_bom { Vec::new() } else { bom.to_vec() },
        commonest,
        literal: endings_agree && shows_endings,
        ending: None,
    };
    let marked = |sign| rows().any(|row| row.sign == sign && !row.ended);
    let unended = lines.last().is_some_and(|line| line.ending.is_empty());
    let unended = marked(Sign::Add) || unended && !marked(Sign::Remove);
    writer.write(&lines, &edits, unended).map_err(|cause| cause.error(block.source()))?;

    let mut bytes = writer.bytes;
    let doubled = |bytes: &[u8]| !bom.is_empty() && bytes.starts_with(&bom.repeat(2));
    if doubled(&bytes) && !sees_bom && !doubled(document.bytes()) {
        bytes.drain(..bom.len());
    } else if document.encoding().is_utf16() && !bytes.starts_with(bom) {
        // Without it the file could not be read again.
        bytes.splice(..0, bom.iter().copied());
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
fn shift<'a>(hunk: &Hunk<'a>, covered: &[Line<'a>]) -> Option<(&'a str, &'a str)> {
    let indent = |text: &'a str| &text[..text.len() - text.trim_start().len()];
    let pairs = || {
        let pairs = hunk.old().zip(covered).filter(|(row, _)| !row.raw.trim().is_empty());
        pairs.map(|(row, line)| (row.sign, indent(row.text()), indent(line.text)))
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
        lines: &[Line<'_>],
        edits: &[Edit<'_>],
        unended: bool,
    ) -> Result<(), Unencodable> {
        let mut copied = 0;
        for edit in edits {
            self.copy(&lines[copied..edit.lines.start])?;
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
        self.copy(&lines[copied..])?;
        if let Some(ending) = self.ending.filter(|_| unended) {
            let unit = if self.document.encoding().is_utf16() { 2 } else { 1 };
            self.bytes.truncate(self.bytes.len() - ending.len() * unit);
        }
        Ok(())
    }

    fn copy(&mut self, lines: &[Line<'_>]) -> Result<(), Unencodable> {
        if let (Some(first), Some(last)) = (lines.first(), lines.last()) {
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
