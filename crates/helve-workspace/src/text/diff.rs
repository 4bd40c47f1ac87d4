//! A change to a file, as a unified diff of bounded size.

use std::ops::Range;

use super::{Decoder, Encoding, align, detect};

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
        let old_lines: Vec<_> = old_text.split_inclusive('\n').collect();
        let new_lines: Vec<_> = new_text.split_inclusive('\n').collect();
        let differences = align(&old_lines, &new_lines);
        let mut diff = Self {
            added: differences.iter().map(|difference| difference.new.len()).sum(),
            removed: differences.iter().map(|difference| difference.old.len()).sum(),
            room: budget,
            ..Self::default()
        };
        if differences.is_empty() {
            return diff;
        }
        let source = if old.is_some() { header("a", path) } else { "/dev/null\n".to_owned() };
        diff.push("--- ", &[&source]);
        diff.push("+++ ", &[&header("b", path)]);
        for hunk in differences.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT_LINES) {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let before = first.old.start.min(CONTEXT_LINES);
            let after = (old_lines.len() - last.old.end).min(CONTEXT_LINES);
            let old_span = span(first.old.start - before..last.old.end + after);
            let new_span = span(first.new.start - before..last.new.end + after);
            diff.push("@@ ", &[&format!("-{old_span} +{new_span} @@\n")]);
            let mut shown = first.old.start - before;
            for difference in hunk {
                diff.push(" ", &old_lines[shown..difference.old.start]);
                diff.push("-", &old_lines[difference.old.clone()]);
                diff.push("+", &new_lines[difference.new.clone()]);
                shown = difference.old.end;
            }
            diff.push(" ", &old_lines[shown..shown + after]);
        }
        diff
    }

    fn push(&mut self, sign: &str, lines: &[&str]) {
        for line in lines {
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

fn decode(bytes: &[u8]) -> String {
    let mut decoder = Decoder::new(detect(bytes).unwrap_or(Encoding::Utf8)).keep_cr(true);
    String::from_utf8_lossy(decoder.decode(bytes, true, &mut Vec::new())).into_owned()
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
