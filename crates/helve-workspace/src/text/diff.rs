//! A change to a file, as a unified diff of bounded size.

use std::ops::Range;

use super::{Decoder, Encoding, align, detect};

const CONTEXT_LINES: usize = 3;
/// The most lines of each side that are aligned at once. Aligning takes about 200 bytes a line.
const WINDOW_LINES: usize = 1 << 15;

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
        each_change(old_text, new_text, |change| {
            diff.added += change.new.lines.len();
            diff.removed += change.old.lines.len();
            // Each takes some of the budget. Those beyond it bear only on a hunk's header.
            let is_shown = changes.len() <= budget / 2;
            match changes.last_mut() {
                Some(last) if !is_shown && last.is_near(&change) => {
                    (last.old.lines.end, last.new.lines.end) =
                        (change.old.lines.end, change.new.lines.end);
                    last.old.bytes.end = change.old.bytes.end;
                }
                _ => changes.extend(is_shown.then_some(change)),
            }
        });
        if changes.is_empty() {
            return diff;
        }
        let source = if old.is_some() { header("a", path) } else { "/dev/null\n".to_owned() };
        diff.push("--- ", &source);
        diff.push("+++ ", &header("b", path));
        for hunk in changes.chunk_by(Change::is_near) {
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

/// Some lines of the old text, and those that stand in their place.
struct Change {
    old: Part,
    new: Part,
}

struct Part {
    lines: Range<usize>,
    bytes: Range<usize>,
}

impl Change {
    /// Whether the next change belongs in the same hunk.
    fn is_near(&self, next: &Self) -> bool {
        next.old.lines.start - self.old.lines.end <= 2 * CONTEXT_LINES
    }
}

/// Visits the changes in order.
fn each_change(old: &str, new: &str, mut visit: impl FnMut(Change)) {
    let same = |(old, new): &(&str, &str)| old == new;
    let pairs = old.split_inclusive('\n').zip(new.split_inclusive('\n'));
    let (line, start) = measure(pairs.take_while(same).map(|pair| pair.0));
    let pairs =
        old[start..].split_inclusive('\n').rev().zip(new[start..].split_inclusive('\n').rev());
    let (_, tail) = measure(pairs.take_while(same).map(|pair| pair.0));
    let [mut old, mut new] =
        [old, new].map(|text| Window::at(&text[..text.len() - tail], line, start));
    while !old.lines.is_empty() || !new.lines.is_empty() {
        let mut differences = align(&old.lines, &new.lines);
        let mut done = (old.lines.len(), new.lines.len());
        // The last may only be where a window cuts. It gets another try, if this turn moves well on.
        if let Some(last) = differences.pop_if(|last| {
            (last.old.end, last.new.end) == done
                && last.old.start.max(last.new.start) > WINDOW_LINES / 8
        }) {
            done = (last.old.start, last.new.start);
        }
        for difference in differences {
            visit(Change { old: old.part(difference.old), new: new.part(difference.new) });
        }
        (old, new) = (old.after(done.0), new.after(done.1));
    }
}

/// Some consecutive lines of a text.
struct Window<'a> {
    text: &'a str,
    /// The index of the first.
    first: usize,
    lines: Vec<&'a str>,
    /// Where each starts, and where the last ends.
    offsets: Vec<usize>,
}

impl<'a> Window<'a> {
    fn at(text: &'a str, first: usize, offset: usize) -> Self {
        let lines: Vec<_> = text[offset..].split_inclusive('\n').take(WINDOW_LINES).collect();
        let mut offsets = vec![offset];
        for line in &lines {
            offsets.push(offsets[offsets.len() - 1] + line.len());
        }
        Self { text, first, lines, offsets }
    }

    fn after(self, lines: usize) -> Self {
        Self::at(self.text, self.first + lines, self.offsets[lines])
    }

    fn part(&self, Range { start, end }: Range<usize>) -> Part {
        Part {
            lines: self.first + start..self.first + end,
            bytes: self.offsets[start]..self.offsets[end],
        }
    }
}

/// How many lines there are, and how many bytes.
fn measure<'a>(lines: impl Iterator<Item = &'a str>) -> (usize, usize) {
    lines.fold((0, 0), |(count, bytes), line| (count + 1, bytes + line.len()))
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
