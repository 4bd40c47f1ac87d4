//! Both streams of a command as one plain text, in bounded memory.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use super::{
    capture::{Capture, Shown, slide},
    plain::{Plain, Sink},
};

/// The most that waits to be told. It is more than a job keeps, which therefore sees any gap.
const FRESH_BYTES: usize = 128 << 10;
/// How often the state of a progress bar is told.
const BAR_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) struct Transcript<'a> {
    streams: [Plain; 2],
    text: Text<'a>,
    bar_told: Instant,
}

struct Text<'a> {
    kept: Capture<'a>,
    fresh: VecDeque<u8>,
}

impl Sink for Text<'_> {
    fn keep(&mut self, bytes: &[u8]) {
        self.kept.push(bytes);
    }

    fn tell(&mut self, bytes: &[u8]) {
        slide(&mut self.fresh, bytes, FRESH_BYTES);
    }
}

impl<'a> Transcript<'a> {
    pub(crate) fn new(kept: Capture<'a>) -> Self {
        let text = Text { kept: kept.of_text(), fresh: VecDeque::new() };
        Self { streams: Default::default(), text, bar_told: Instant::now() }
    }

    pub(crate) fn push(&mut self, stream: usize, bytes: &[u8]) {
        let other = &mut self.streams[1 - stream];
        if !other.is_bar() {
            other.flush(&mut self.text);
        }
        self.streams[stream].push(bytes, &mut self.text);
    }

    /// Says that no more will come.
    pub(crate) fn end(&mut self) {
        // A bar that was never finished began before the other stream's last line.
        self.streams.sort_by_key(|stream| !stream.is_bar());
        for stream in &mut self.streams {
            if stream.is_bar() {
                stream.push(b"\n", &mut self.text);
            }
            stream.flush(&mut self.text);
        }
    }

    /// The text since the last time. A character that is not complete yet waits for the next.
    pub(crate) fn take_fresh(&mut self) -> String {
        let is_bar_due = self.bar_told.elapsed() >= BAR_INTERVAL;
        if is_bar_due {
            self.bar_told = Instant::now();
        }
        for stream in self.streams.iter_mut().filter(|stream| is_bar_due || !stream.is_bar()) {
            stream.tell(&mut self.text);
        }
        let fresh = self.text.fresh.make_contiguous();
        let last = fresh.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_partial = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
        let end = fresh.len() - if is_partial { last.len() } else { 0 };
        let text = String::from_utf8_lossy(&fresh[..end]).into_owned();
        self.text.fresh.drain(..end);
        text
    }

    /// The file that has the text so far, once that is over `bytes`.
    pub(crate) fn file_beyond(&mut self, bytes: usize) -> Option<&str> {
        self.text.kept.file_beyond(bytes)
    }

    /// The text in at most `room` bytes, and about `tokens` tokens.
    pub(crate) fn show(self, room: usize, tokens: usize) -> Shown {
        let mut shown = self.text.kept.fit_tokens(room, tokens);
        shown.text = shown.text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ");
        shown
    }
}
