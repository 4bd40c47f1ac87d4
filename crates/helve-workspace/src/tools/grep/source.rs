//! Bringing a file's text to a searcher.
//!
//! The text is what `read_file` shows. But nearly every file is plain UTF-8, so its encoding is
//! detected only once it proves not to be, and an ordinary file is read and checked just once.

use std::{
    fs::File,
    io::{self, Read},
};

use grep_matcher::Matcher as _;
use grep_searcher::{Searcher, Sink};

use super::{matcher::Matcher, query::Query};
use crate::text::{self, Binary, Decoder, Encoding, TextReader};

/// Files smaller than this, which is nearly all, are searched in place after one read.
const SMALL_FILE_BYTES: usize = 256 * 1024;
const FIRST_READ_BYTES: usize = 64 * 1024;

pub(super) enum Searched {
    Text(Text),
    Binary {
        /// Whether it is text but for some NULs, and may hold a match.
        doubtful: bool,
    },
}

pub(super) struct Text {
    pub(super) encoding: Encoding,
    /// Whether some of it was not valid in the encoding.
    pub(super) lossy: bool,
    /// Whether it is text for people, in an encoding that may be another.
    pub(super) guessed: bool,
    /// Whether it is text for people, with CR for its only line break.
    pub(super) cr_only: bool,
}

/// One thread's buffers.
pub(super) struct Source<'a> {
    query: &'a Query<'a>,
    raw: Vec<u8>,
    decoded: Vec<u8>,
}

impl<'a> Source<'a> {
    pub(super) fn new(query: &'a Query<'a>) -> Self {
        Self { query, raw: vec![0; SMALL_FILE_BYTES], decoded: Vec::new() }
    }

    /// Searches `file`. The search may begin a second time, and `sink` must then start afresh.
    pub(super) fn search(
        &mut self,
        searcher: &mut Searcher,
        matcher: &Matcher<'_>,
        file: &File,
        mut sink: impl Sink<Error = io::Error>,
    ) -> io::Result<Searched> {
        // A binary file is usually known by its start, and then needs no more reading.
        let mut length = fill(file, &mut self.raw[..FIRST_READ_BYTES])?;
        if length == FIRST_READ_BYTES {
            if let Err(binary) = text::declared(&self.raw[..text::PROBE_BYTES]) {
                return passed_over(binary, &self.raw[..text::PROBE_BYTES], || Ok(true));
            }
            length += fill(file, &mut self.raw[length..])?;
        }
        let (raw, head) = (&self.raw[..length], &self.raw[..length.min(text::PROBE_BYTES)]);
        let size = if length == SMALL_FILE_BYTES { Some(file.metadata()?.len()) } else { None };
        let declared = match size {
            Some(size) => text::declared_file(file, size)?,
            None => text::declared(raw),
        };
        let mut encoding = match declared {
            Ok(encoding) => encoding,
            Err(binary) => {
                return passed_over(binary, head, || Ok(size.is_some() || matcher.is_match(raw)?));
            }
        };
        let new_decoder = |encoding| Decoder::new(encoding).keep_cr(self.query.keep_cr);
        let (lossy, cr_only) = if let Some(size) = size {
            let mut stream = |bytes: &mut dyn Read, encoding| {
                let mut reader = TextReader::new(bytes, new_decoder(encoding), self.query.cancel);
                let searched = searcher.search_reader(matcher, &mut reader, &mut sink);
                searched.map(|()| (reader.is_lossy(), reader.is_cr_only()))
            };
            let mut ascii = Ascii { bytes: file.take(size), read: 0, ended: false };
            let mut streamed = stream(&mut ascii, encoding);
            if ascii.ended {
                encoding = text::detect_file(file, size)?.unwrap_or(encoding);
                streamed = stream(&mut file.take(size), encoding);
            }
            streamed.map_err(|error| self.explain(error))?
        } else {
            let mut decoder = new_decoder(encoding);
            let mut text = decoder.decode(raw, true, &mut self.decoded);
            if decoder.is_lossy() {
                encoding = text::detect(raw).unwrap_or(encoding);
                decoder = new_decoder(encoding);
                text = decoder.decode(raw, true, &mut self.decoded);
            }
            searcher.search_slice(matcher, text, sink)?;
            (decoder.is_lossy(), decoder.is_cr_only())
        };
        // A short binary file, such as a DER key, may happen to have no NUL.
        let for_people = || encoding.is_utf16() || !head.iter().copied().any(is_control);
        let guessed = (lossy || encoding.is_legacy()) && for_people();
        Ok(Searched::Text(Text { encoding, lossy, guessed, cr_only: cr_only && for_people() }))
    }

    /// The searcher's one error of its own is that it reached its heap limit.
    fn explain(&self, error: io::Error) -> io::Error {
        let limit = self.query.heap_limit;
        match error.raw_os_error() {
            Some(_) => error,
            None if self.query.multiline => {
                io::Error::other(format!("over {limit} bytes; search without multiline"))
            }
            None => io::Error::other(format!("from a line of over {limit} bytes on")),
        }
    }
}

/// Reads ASCII, which is the same in every encoding that has no BOM, and fails at anything else
/// that could decide the file's encoding.
struct Ascii<R> {
    bytes: R,
    read: u64,
    ended: bool,
}

impl<R: Read> Read for Ascii<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.ended = self.read < text::SCAN_BYTES && !buffer[..count].is_ascii();
        self.read += count as u64;
        if self.ended { Err(io::ErrorKind::InvalidData.into()) } else { Ok(count) }
    }
}

/// Text in an encoding that is not decoded is reported, since it may well hold a match. A table of
/// small numbers has NULs in the same places, but has control characters too.
fn passed_over(
    binary: Binary,
    head: &[u8],
    may_match: impl FnOnce() -> io::Result<bool>,
) -> io::Result<Searched> {
    let Binary::Undecoded(encoding) = binary else {
        let text_like = head.iter().all(|byte| *byte == 0 || !is_control(*byte))
            && memchr::memchr_iter(0, head).count() <= head.len() / 4;
        return Ok(Searched::Binary { doubtful: text_like && may_match()? });
    };
    let has_bom = head.starts_with(b"\xFF\xFE") || head.starts_with(b"\0\0\xFE\xFF");
    let high = usize::from(head.first() != Some(&0));
    let is_number = |unit: &[u8; 2]| unit[high] == 0 && is_control(unit[1 - high]);
    if !has_bom && head.as_chunks().0.iter().any(is_number) {
        return Ok(Searched::Binary { doubtful: false });
    }
    Err(io::Error::other(encoding))
}

/// Whether a byte is a control character other than white space, DOS's end of file and the escape.
fn is_control(byte: u8) -> bool {
    byte < b' ' && !matches!(byte, b'\t'..=b'\r' | 0x1A | 0x1B)
}

/// Reads until the buffer is full or the file ends.
fn fill(mut file: &File, buffer: &mut [u8]) -> io::Result<usize> {
    let mut length = 0;
    while length < buffer.len() {
        match file.read(&mut buffer[length..]) {
            Ok(0) => break,
            Ok(count) => length += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(length)
}
