//! One stream of a command, without what it says only to a terminal.

use memchr::{memchr3, memrchr};

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;
const BELL: u8 = 0x07;
/// A longer line is no progress bar, and is passed on unfinished.
const MAX_LINE_BYTES: usize = 8192;

/// Where the text goes.
pub(super) trait Sink {
    /// Text that is final.
    fn keep(&mut self, bytes: &[u8]);
    /// Text for whoever follows the command, which may see a line before it is redrawn.
    fn tell(&mut self, bytes: &[u8]);
}

/// How far an ECMA-48 escape sequence has come.
#[derive(Clone, Copy, Default, PartialEq)]
enum Sequence {
    #[default]
    None,
    Begun,
    Intermediate,
    Control,
    /// A title or a link.
    String,
}

/// Drops escape sequences, and holds back the last line, which a carriage return may yet replace.
#[derive(Default)]
pub(super) struct Plain {
    sequence: Sequence,
    line: Vec<u8>,
    /// How much of `line` was told.
    told: usize,
    /// Whether the next text replaces `line`.
    has_returned: bool,
    is_redrawn: bool,
}

impl Plain {
    pub(super) fn push(&mut self, mut bytes: &[u8], sink: &mut impl Sink) {
        while let Some((&first, rest)) = bytes.split_first() {
            if self.is_control(first) {
                bytes = rest;
                continue;
            }
            let end = memchr3(ESCAPE, b'\r', BACKSPACE, bytes).unwrap_or(bytes.len());
            self.write(&bytes[..end], sink);
            bytes = &bytes[end..];
        }
    }

    /// Whether the last line is a progress bar.
    pub(super) fn is_bar(&self) -> bool {
        self.is_redrawn || self.has_returned
    }

    /// Tells the last line as it stands, such as a prompt.
    pub(super) fn tell(&mut self, sink: &mut impl Sink) {
        sink.tell(&self.line[self.told..]);
        self.told = self.line.len();
    }

    /// Makes the last line final.
    pub(super) fn flush(&mut self, sink: &mut impl Sink) {
        self.tell(sink);
        sink.keep(&self.line);
        self.line.clear();
        (self.told, self.is_redrawn) = (0, false);
    }

    /// Acts on `byte`, unless it is text.
    fn is_control(&mut self, byte: u8) -> bool {
        let sequence = std::mem::take(&mut self.sequence);
        match (sequence, byte) {
            (_, ESCAPE) => self.sequence = Sequence::Begun,
            // The second moves to a column, as Node's spinners do.
            (_, b'\r') | (Sequence::Control, b'G') => self.has_returned = true,
            (_, BACKSPACE) => {
                let last = self.line.iter().rposition(|byte| byte & 0xc0 != 0x80);
                self.line.truncate(last.unwrap_or(0));
                self.told = self.told.min(self.line.len());
            }
            (Sequence::None, _) | (_, b'\n') => return false,
            (Sequence::String, BELL) => {}
            (Sequence::String, _) | (Sequence::Begun, b']' | b'P' | b'X' | b'^' | b'_') => {
                self.sequence = Sequence::String;
            }
            (Sequence::Begun, b'[') | (Sequence::Control, b' '..=b'?') => {
                self.sequence = Sequence::Control;
            }
            (_, b' '..=b'/') => self.sequence = Sequence::Intermediate,
            (_, b'0'..=b'~') => {}
            _ => return false,
        }
        true
    }

    fn write(&mut self, text: &[u8], sink: &mut impl Sink) {
        if std::mem::take(&mut self.has_returned) && !text.starts_with(b"\n") {
            if self.told > 0 {
                sink.tell(b"\n");
            }
            self.line.clear();
            (self.told, self.is_redrawn) = (0, true);
        }
        let from = text.len().saturating_sub(MAX_LINE_BYTES);
        let is_long = self.line.len() + text.len() > MAX_LINE_BYTES;
        let end = memrchr(b'\n', &text[from..]).map(|at| from + at + 1);
        let (done, rest) = text.split_at(end.unwrap_or(if is_long { text.len() } else { 0 }));
        if !done.is_empty() {
            self.flush(sink);
            sink.tell(done);
            sink.keep(done);
        }
        self.line.extend_from_slice(rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Sink for Vec<u8> {
        fn keep(&mut self, bytes: &[u8]) {
            self.extend(bytes);
        }

        fn tell(&mut self, _: &[u8]) {}
    }

    #[test]
    fn only_the_last_state_of_the_text_is_left_wherever_the_pipe_splits_it() {
        for (written, left) in [
            ("\x1b[1;31mred\x1b(B\x1b[m é\n", "red é\n"),
            ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07.", "link."),
            ("a\n10%\r50%\r\x1b[K100%\r\nb\r\r\n", "a\n100%\nb\n"),
            ("\rone\rtwo\r", "two"),
            ("|\x1b[2K\x1b[1G/\x1b[1Gdone\n", "done\n"),
            ("é\x08e_\x08x", "ex"),
            ("\x1b]0;no end\nkept\x1b\nalso\x1bé", "\nkept\nalsoé"),
        ] {
            for size in 1..=written.len() {
                let (mut plain, mut kept) = (Plain::default(), Vec::new());
                written.as_bytes().chunks(size).for_each(|chunk| plain.push(chunk, &mut kept));
                plain.flush(&mut kept);
                assert_eq!(String::from_utf8_lossy(&kept), left, "{written:?} by {size}");
            }
        }
    }
}
