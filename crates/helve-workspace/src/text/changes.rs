//! The lines that differ between two texts, in memory that does not grow with their length.

use std::ops::Range;

use super::align::align;

/// The most lines of each side that are aligned at once. Aligning takes about 200 bytes a line.
const WINDOW_LINES: usize = 1 << 15;

/// Some lines of the old text, and those that stand in their place.
pub(crate) struct Change {
    pub(crate) old: Part,
    pub(crate) new: Part,
}

pub(crate) struct Part {
    pub(crate) lines: Range<usize>,
    pub(crate) bytes: Range<usize>,
}

/// The changes in order. None has more lines than a window, so a long one comes in pieces.
pub(crate) fn changes<'a>(old: &'a str, new: &'a str) -> impl Iterator<Item = Change> {
    let same = |(old, new): &(&str, &str)| old == new;
    let pairs = old.split_inclusive('\n').zip(new.split_inclusive('\n'));
    let (line, start) = measure(pairs.take_while(same).map(|pair| pair.0));
    let pairs =
        old[start..].split_inclusive('\n').rev().zip(new[start..].split_inclusive('\n').rev());
    let (_, tail) = measure(pairs.take_while(same).map(|pair| pair.0));
    let [mut old, mut new] =
        [old, new].map(|text| Window::at(&text[..text.len() - tail], line, start));
    let windows = std::iter::from_fn(move || {
        if old.lines.is_empty() && new.lines.is_empty() {
            return None;
        }
        let mut differences = align(&old.lines, &new.lines);
        let mut done = (old.lines.len(), new.lines.len());
        // The last may only be where a window cuts. It gets another try, if this turn moves well on.
        if let Some(last) = differences.pop_if(|last| {
            (last.old.end, last.new.end) == done
                && last.old.start.max(last.new.start) > WINDOW_LINES / 8
        }) {
            done = (last.old.start, last.new.start);
        }
        let changes = differences
            .into_iter()
            .map(|it| Change { old: old.part(it.old), new: new.part(it.new) });
        let changes: Vec<_> = changes.collect();
        (old, new) = (old.after(done.0), new.after(done.1));
        Some(changes)
    });
    windows.flatten()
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

    fn after(&self, lines: usize) -> Self {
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
pub(super) fn measure<'a>(lines: impl Iterator<Item = &'a str>) -> (usize, usize) {
    lines.fold((0, 0), |(count, bytes), line| (count + 1, bytes + line.len()))
}
