//! One stream of a command's output, in bounded memory.

use std::{collections::VecDeque, io};

use super::{
    excerpt,
    spill::{Spill, Spills},
};
use crate::fs::Root;

/// The most of one stream in one report of progress. Both fit within the core's cap on a report.
const FRESH_BYTES: usize = 8000;
/// The marker, where the full one would leave no room for output.
const BRIEF_MARKER: &str = "[...]";

pub(crate) struct Capture<'a> {
    root: &'a Root,
    spills: &'a Spills,
    name: &'static str,
    /// The most that `head` and `tail` each hold.
    keep: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The end of what has not been reported as progress.
    fresh: VecDeque<u8>,
    total: u64,
    spill: Option<io::Result<Spill>>,
}

/// A stream as a result shows it.
pub(crate) struct Shown {
    pub(crate) text: String,
    pub(crate) total: u64,
    pub(crate) truncated: bool,
    pub(crate) lossy: bool,
    pub(crate) file: Option<String>,
}

impl<'a> Capture<'a> {
    /// `keep` is the most room that the stream will be shown in.
    pub(crate) fn new(root: &'a Root, spills: &'a Spills, name: &'static str, keep: usize) -> Self {
        let (tail, fresh) = Default::default();
        Self { root, spills, name, keep, head: Vec::new(), tail, fresh, total: 0, spill: None }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        if self.total > self.keep as u64
            && let Ok(spill) = self.spill()
        {
            spill.push(bytes);
        }
        self.head.extend(&bytes[..bytes.len().min(self.keep - self.head.len())]);
        slide(&mut self.tail, bytes, self.keep);
        slide(&mut self.fresh, bytes, FRESH_BYTES);
    }

    /// The text since the last time. A character that is not complete yet waits for the next.
    pub(crate) fn take_fresh(&mut self) -> String {
        let fresh = self.fresh.make_contiguous();
        let last = fresh.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_partial = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
        let end = fresh.len() - if is_partial { last.len() } else { 0 };
        let text = String::from_utf8_lossy(&fresh[..end]).into_owned();
        self.fresh.drain(..end);
        text
    }

    /// The last lines, where a command says why it failed.
    pub(crate) fn end(&mut self) -> String {
        excerpt::end(self.tail.make_contiguous(), FRESH_BYTES).text
    }

    pub(crate) fn total(&self) -> u64 {
        self.total
    }

    /// Shows two streams in `room` bytes of JSON string. Each has half, and what the other leaves.
    pub(crate) fn show([first, second]: [Self; 2], room: usize) -> [Shown; 2] {
        let costs = [first.cost(), second.cost()];
        let share = costs[0].min((room / 2).max(room.saturating_sub(costs[1])));
        [first.fit(share), second.fit(room - share)]
    }

    fn cost(&self) -> usize {
        if self.total > self.keep as u64 { usize::MAX } else { excerpt::cost(&self.head) }
    }

    fn fit(mut self, room: usize) -> Shown {
        let total = self.total;
        if self.cost() <= room {
            let whole = excerpt::start(&self.head, room);
            let (text, lossy) = (whole.text, whole.lossy);
            return Shown { text, total, truncated: false, lossy, file: None };
        }
        let (place, file) = match self.spill() {
            Ok(Spill { path, written, .. }) if *written == total => {
                (format!("full output in {path}"), Some(path.clone()))
            }
            Ok(Spill { path, written, .. }) => {
                (format!("first {written} bytes in {path}"), Some(path.clone()))
            }
            Err(error) => (format!("not saved: {error}"), None),
        };
        let marker = |shown: u64| {
            format!("\n[... output truncated: {shown} of {total} bytes shown; {place} ...]\n")
        };
        let left = room.checked_sub(excerpt::cost(marker(total).as_bytes()));
        let space = left.unwrap_or(room.saturating_sub(BRIEF_MARKER.len()));
        let start = excerpt::start(&self.head, space / 2);
        let end = excerpt::end(self.tail.make_contiguous(), space - space / 2);
        let marker = match left {
            Some(_) => marker((start.bytes + end.bytes) as u64),
            None if room >= BRIEF_MARKER.len() => BRIEF_MARKER.to_owned(),
            None => String::new(),
        };
        let text = format!("{}{marker}{}", start.text, end.text);
        Shown { text, total, truncated: true, lossy: start.lossy || end.lossy, file }
    }

    /// The file, begun with `head`: until there is a file, that is all there has been.
    fn spill(&mut self) -> &mut io::Result<Spill> {
        self.spill.get_or_insert_with(|| {
            let mut spill = self.spills.create(self.root, self.name)?;
            spill.push(&self.head);
            Ok(spill)
        })
    }
}

/// Appends `bytes` and keeps the last `size`.
fn slide(window: &mut VecDeque<u8>, bytes: &[u8], size: usize) {
    let bytes = &bytes[bytes.len().saturating_sub(size)..];
    window.drain(..(window.len() + bytes.len()).saturating_sub(size));
    window.extend(bytes);
}
