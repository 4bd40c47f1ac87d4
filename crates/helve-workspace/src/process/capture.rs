//! One stream of a command's output, in bounded memory.

use std::{collections::VecDeque, io};

use super::{
    excerpt::{self, Excerpt},
    spill::{Spill, Spills},
    tokens,
};
use crate::fs::Root;

/// How much of a stream's end is searched for the cause of a failure.
const END_BYTES: usize = 8000;
/// What the marker costs.
const MARKER_TOKENS: usize = 60;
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
    is_text: bool,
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
        let (head, tail) = Default::default();
        Self { root, spills, name, keep, head, tail, is_text: false, total: 0, spill: None }
    }

    /// Its file is for reading as text, and need not have the very bytes.
    pub(super) fn of_text(self) -> Self {
        Self { is_text: true, ..self }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        if (self.total > self.keep as u64 || self.spill.is_some())
            && let Ok(spill) = self.spill()
        {
            spill.push(bytes);
        }
        self.head.extend(&bytes[..bytes.len().min(self.keep - self.head.len())]);
        slide(&mut self.tail, bytes, self.keep);
    }

    /// The file that has it, which is begun once it is over `bytes`.
    pub(super) fn file_beyond(&mut self, bytes: usize) -> Option<&str> {
        if self.total <= bytes as u64 {
            return None;
        }
        self.spill().as_ref().ok().map(|spill| spill.path.as_str())
    }

    /// The last lines, where a command says why it failed.
    pub(crate) fn end(&mut self) -> String {
        excerpt::end(self.tail.make_contiguous(), END_BYTES).text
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

    /// Shows it in `room` bytes, and about `budget` tokens.
    pub(super) fn fit_tokens(self, room: usize, budget: usize) -> Shown {
        if self.cost() <= room && tokens::fits(&String::from_utf8_lossy(&self.head), budget) {
            return self.fit(room);
        }
        let half = budget.saturating_sub(MARKER_TOKENS) / 2;
        self.cut(room, |start, end| {
            let kept = [tokens::start(&start.text, half), tokens::end(&end.text, half)];
            let kept = kept.map(str::to_owned);
            for (part, text) in [start, end].into_iter().zip(kept) {
                (part.bytes, part.text) = (part.bytes.min(text.len()), text);
            }
        })
    }

    fn fit(self, room: usize) -> Shown {
        let total = self.total;
        if self.cost() <= room {
            let whole = excerpt::start(&self.head, room);
            let (text, lossy) = (whole.text, whole.lossy);
            return Shown { text, total, truncated: false, lossy, file: None };
        }
        self.cut(room, |_, _| {})
    }

    /// Shows the start and the end, which `narrow` may shorten, and between them names the file.
    fn cut(mut self, room: usize, narrow: impl FnOnce(&mut Excerpt, &mut Excerpt)) -> Shown {
        let total = self.total;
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
        let mut start = excerpt::start(&self.head, space / 2);
        let mut end = excerpt::end(self.tail.make_contiguous(), space - space / 2);
        narrow(&mut start, &mut end);
        let marker = match left {
            Some(_) => marker((start.bytes + end.bytes) as u64),
            None if room >= BRIEF_MARKER.len() => BRIEF_MARKER.to_owned(),
            None => String::new(),
        };
        let is_between_lines = self.is_text && start.text.ends_with('\n');
        let marker = marker.strip_prefix('\n').filter(|_| is_between_lines).unwrap_or(&marker);
        let text = format!("{}{marker}{}", start.text, end.text);
        Shown { text, total, truncated: true, lossy: start.lossy || end.lossy, file }
    }

    /// The file, begun with `head`: until there is a file, that is all there has been.
    fn spill(&mut self) -> &mut io::Result<Spill> {
        self.spill.get_or_insert_with(|| {
            let mut spill = self.spills.create(self.root, self.name)?;
            spill.is_text = self.is_text;
            spill.push(&self.head);
            Ok(spill)
        })
    }
}

/// Appends `bytes` and keeps the last `size`.
pub(super) fn slide(window: &mut VecDeque<u8>, bytes: &[u8], size: usize) {
    let bytes = &bytes[bytes.len().saturating_sub(size)..];
    window.drain(..(window.len() + bytes.len()).saturating_sub(size));
    window.extend(bytes);
}
