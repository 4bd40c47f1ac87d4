//! Reads lines in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use super::{LineWriter, platform};

const READ_SIZE: usize = 64 * 1024;
/// How many lines are still read while the peer is behind with large results. It is well within the number of calls
/// that may wait, so a longer flood is slowed down and not refused.
const READ_AHEAD: usize = 512;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// One line of input.
#[derive(Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// The line, less a byte order mark and the white space around it. It may be empty, and need not be UTF-8.
    Whole(&'a [u8]),
    /// A line of this many bytes, which is over the limit, was passed over.
    TooLong(u64),
}

/// The reading end of [`Stdio`](super::Stdio).
#[derive(Debug)]
pub struct LineReader {
    lines: Splitter<Blocking>,
    writer: LineWriter,
    /// The lines read since the peer fell behind with large results.
    ahead: usize,
}

impl LineReader {
    pub(super) fn new(input: File, limit: usize, writer: LineWriter) -> Self {
        Self { lines: Splitter::new(Blocking(input), limit, READ_SIZE), writer, ahead: 0 }
    }

    /// Blocks for the next line; `None` is the end of input.
    ///
    /// A line over the limit is never held whole: all of it goes through `passed_over`, a piece at a time.
    /// While the writer is congested nothing is read, so a peer that does not read its answers is slowed down
    /// instead of filling memory.
    pub fn next_line(&mut self, passed_over: impl FnMut(&[u8])) -> io::Result<Option<Line<'_>>> {
        let input = &self.lines.input.get_ref().0;
        self.ahead = if self.writer.is_behind_with_results() { self.ahead + 1 } else { 0 };
        if !self.writer.wait_for_room(self.ahead > READ_AHEAD, || platform::has_hung_up(input)) {
            return Ok(None);
        }
        self.lines.next_line(passed_over)
    }
}

/// A file whose reads block whatever its flags say.
#[derive(Debug)]
struct Blocking(File);

impl Read for Blocking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    platform::wait_until_readable(&self.0)?
                }
                // How a socket ends when its peer leaves with answers unread.
                Err(error) if error.kind() == io::ErrorKind::ConnectionReset => return Ok(0),
                result => return result,
            }
        }
    }
}

#[derive(Debug)]
struct Splitter<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    limit: usize,
}

impl<R: Read> Splitter<R> {
    fn new(input: R, limit: usize, read_size: usize) -> Self {
        Self { input: BufReader::with_capacity(read_size, input), line: Vec::new(), limit }
    }

    fn next_line(&mut self, mut passed_over: impl FnMut(&[u8])) -> io::Result<Option<Line<'_>>> {
        self.line.clear();
        self.line.shrink_to(READ_SIZE);
        let mut length = 0;
        loop {
            let available = self.input.fill_buf()?;
            if available.is_empty() && length == 0 {
                return Ok(None);
            }
            let newline = memchr::memchr(b'\n', available);
            let piece = &available[..newline.unwrap_or(available.len())];
            length += piece.len() as u64;
            let fits = length <= self.limit as u64;
            if fits {
                self.line.extend_from_slice(piece);
            } else {
                passed_over(&std::mem::take(&mut self.line));
                passed_over(piece);
            }
            let (used, ended) = (
                newline.map_or(piece.len(), |at| at + 1),
                newline.is_some() || available.is_empty(),
            );
            self.input.consume(used);
            if ended {
                let text =
                    self.line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.line).trim_ascii();
                return Ok(Some(if fits { Line::Whole(text) } else { Line::TooLong(length) }));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_however_the_reads_fall() -> io::Result<()> {
        let input = b"\xEF\xBB\xBFone\r\n\n12345678\n123456789\nlast";
        for read_size in 1..=input.len() {
            let mut lines = Splitter::new(&input[..], 8, read_size);
            let mut passed_over = Vec::new();
            for expected in [
                Some(Line::Whole(b"one")),
                Some(Line::Whole(b"")),
                Some(Line::Whole(b"12345678")),
                Some(Line::TooLong(9)),
                Some(Line::Whole(b"last")),
                None,
            ] {
                assert_eq!(
                    lines.next_line(|piece| passed_over.extend_from_slice(piece))?,
                    expected
                );
            }
            assert_eq!(passed_over, b"123456789");
        }
        Ok(())
    }
}
