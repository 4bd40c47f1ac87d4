//! A change to a file, as a unified diff of bounded size.

use std::{borrow::Cow, ops::Range};

use super::{
    Decoder, Encoding,
    changes::{self, Change, measure},
    detect,
};

const CONTEXT_LINES: usize = 3;

/// The counts are of the whole change, even where the text is not.
#[derive(Debug, Default)]
pub(crate) struct Diff {
    pub(crate) text: String,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    pub(crate) truncated: bool,
    /// What is left of the budget.
    room: usize,
}

impl Diff {
    /// Compares decoded lines with their endings. `old` is absent for a new file. The text stops
    /// at a whole line, and takes at most `budget` bytes even as a JSON string.
    pub(crate) fn new(path: &str, old: Option<&[u8]>, new: &[u8], budget: usize) -> Self {
        let (old_text, new_text) = (decode(old.unwrap_or_default()), decode(new));
        let (old_text, new_text) = (&*old_text, &*new_text);
        let mut diff = Self { room: budget, ..Self::default() };
        let mut changes: Vec<Change> = Vec::new();
        for change in changes::changes(old_text, new_text) {
            diff.added += change.new.lines.len();
            diff.removed += change.old.lines.len();
            // Each takes some of the budget. Those beyond it bear only on a hunk's header.
            let is_shown = changes.len() <= budget / 2;
            match changes.last_mut() {
                Some(last) if !is_shown && is_near(last, &change) => {
                    (last.old.lines.end, last.new.lines.end) =
                        (change.old.lines.end, change.new.lines.end);
                    last.old.bytes.end = change.old.bytes.end;
                }
                _ => changes.extend(is_shown.then_some(change)),
            }
        }
        if changes.is_empty() {
            return diff;
        }
        let source = if old.is_some() { header("a", path) } else { "/dev/null\n".to_owned() };
        diff.push("--- ", &source);
        diff.push("+++ ", &header("b", path));
        for hunk in changes.chunk_by(is_near) {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let before = old_text[..first.old.bytes.start].split_inclusive('\n').rev();
            let (before, before_bytes) = measure(before.take(CONTEXT_LINES));
            let after = old_text[last.old.bytes.end..].split_inclusive('\n');
            let (after, after_bytes) = measure(after.take(CONTEXT_LINES));
            let old_span = span(first.old.lines.start - before..last.old.lines.end + after);
            let new_span = span(first.new.lines.start - before..last.new.lines.end + after);
            diff.push("@@ ", &format!("-{old_span} +{new_span} @@\n"));
            let mut shown = first.old.bytes.start - before_bytes;
            for Change { old, new } in hunk {
                diff.push(" ", &old_text[shown..old.bytes.start]);
                diff.push("-", &old_text[old.bytes.clone()]);
                diff.push("+", &new_text[new.bytes.clone()]);
                shown = old.bytes.end;
            }
            diff.push(" ", &old_text[shown..shown + after_bytes]);
        }
        diff
    }

    fn push(&mut self, sign: &str, lines: &str) {
        for line in lines.split_inclusive('\n') {
            self.truncated |= line.len() > self.room;
            if self.truncated {
                return;
            }
            let ending = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            let row = [sign, line, ending].concat();
            let escaped = |byte| match byte {
                b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
                ..b' ' => 6,
                _ => 1,
            };
            match self.room.checked_sub(row.bytes().map(escaped).sum()) {
                Some(room) => {
                    self.room = room;
                    self.text.push_str(&row);
                }
                None => self.truncated = true,
            }
        }
    }
}

/// Whether the next change belongs in the same hunk.
fn is_near(change: &Change, next: &Change) -> bool {
    next.old.lines.start - change.old.lines.end <= 2 * CONTEXT_LINES
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = detect(bytes).unwrap_or(Encoding::Utf8);
    if let (Encoding::Utf8 | Encoding::Utf8Bom, Ok(text)) = (encoding, str::from_utf8(bytes)) {
        return text[encoding.bom().len()..].into();
    }
    Decoder::new(encoding).keep_cr(true).decode_all(bytes).into()
}

/// A name as git writes it: quoted if it could be taken for anything else.
fn header(side: &str, path: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    if !path.contains(is_special) {
        return format!("{side}/{path}{}\n", if path.contains(' ') { "\t" } else { "" });
    }
    let escape = |c| if is_special(c) { format!("\\{:03o}", u32::from(c)) } else { c.to_string() };
    format!("\"{side}/{}\"\n", path.chars().map(escape).collect::<String>())
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}
