//! A stream of decoded text in constant memory.

use std::io::{self, BufRead, Read};

use helve_core::CancellationToken;

use super::Decoder;

const CHUNK_BYTES: usize = 64 * 1024;

/// Reads what a [`Decoder`] makes of `reader`, and fails once the call is cancelled.
pub(crate) struct TextReader<'a, R> {
    reader: R,
    decoder: Decoder,
    cancel: &'a CancellationToken,
    raw: Vec<u8>,
    /// The decoded chunk, or nothing if the raw one serves as it is.
    decoded: Vec<u8>,
    unread: std::ops::Range<usize>,
    ended: bool,
}

impl<'a, R: Read> TextReader<'a, R> {
    pub(crate) fn new(reader: R, decoder: Decoder, cancel: &'a CancellationToken) -> Self {
        let raw = vec![0; CHUNK_BYTES];
        Self { reader, decoder, cancel, raw, decoded: Vec::new(), unread: 0..0, ended: false }
    }

    pub(crate) fn is_lossy(&self) -> bool {
        self.decoder.is_lossy()
    }

    pub(crate) fn is_cr_only(&self) -> bool {
        self.decoder.is_cr_only()
    }

    /// Passes over at most `lines` lines, and says how many there were.
    pub(crate) fn skip_lines(&mut self, lines: u64) -> io::Result<u64> {
        let (mut skipped, mut mid_line) = (0, false);
        while skipped < lines {
            let text = self.fill_buf()?;
            let Some(&last) = text.last() else { return Ok(skipped + u64::from(mid_line)) };
            let wanted = usize::try_from(lines - skipped).unwrap_or(usize::MAX);
            let found = memchr::memchr_iter(b'\n', text).count().min(wanted);
            let end = (found == wanted).then(|| memchr::memchr_iter(b'\n', text).nth(found - 1));
            let used = end.flatten().map_or(text.len(), |at| at + 1);
            mid_line = last != b'\n';
            skipped += found as u64;
            self.consume(used);
        }
        Ok(skipped)
    }

    /// Passes over at most `count` characters of the line, and says whether more of it follows.
    pub(crate) fn skip_chars(&mut self, mut count: u64) -> io::Result<bool> {
        loop {
            let text = self.fill_buf()?;
            let end = text.iter().position(|&byte| {
                let starts_character = byte & 0xC0 != 0x80;
                let ends = byte == b'\n' || starts_character && count == 0;
                count -= u64::from(starts_character && !ends);
                ends
            });
            let used = end.unwrap_or(text.len());
            let more = text.get(used).is_some_and(|byte| *byte != b'\n');
            self.consume(used);
            if end.is_some() || used == 0 {
                return Ok(more);
            }
        }
    }

    /// The next line without its ending, cut to `max_chars`, and whether it was cut.
    pub(crate) fn next_line(&mut self, max_chars: usize) -> io::Result<Option<(String, bool)>> {
        let mut bytes = Vec::new();
        // Enough for one character too many, however wide they are.
        self.by_ref()
            .take((max_chars as u64).saturating_add(1).saturating_mul(4))
            .read_until(b'\n', &mut bytes)?;
        if bytes.is_empty() {
            return Ok(None);
        }
        if bytes.pop_if(|byte| *byte == b'\n').is_none() {
            self.skip_until(b'\n')?;
        }
        let mut line = String::from_utf8_lossy(&bytes).into_owned();
        let cut = line.char_indices().nth(max_chars).map(|(at, _)| at);
        line.truncate(cut.unwrap_or(line.len()));
        Ok(Some((line, cut.is_some())))
    }
}

impl<R: Read> BufRead for TextReader<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() && !self.ended {
            if self.cancel.is_cancelled() {
                return Err(io::Error::other("the call was cancelled"));
            }
            let count = match self.reader.read(&mut self.raw) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                count => count?,
            };
            self.ended = count == 0;
            let length =
                self.decoder.decode(&self.raw[..count], self.ended, &mut self.decoded).len();
            self.unread = if self.decoded.is_empty() { count - length..count } else { 0..length };
        }
        let text = if self.decoded.is_empty() { &self.raw } else { &self.decoded };
        Ok(&text[self.unread.clone()])
    }

    fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }
}

impl<R: Read> Read for TextReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
