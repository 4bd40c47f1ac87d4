//! Searching one file, with buffers that serve for the next.

use std::{
    fs::File,
    io::{self, Read},
};

use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkMatch};

use super::{
    Mode,
    lines::{Collector, Lines},
    matcher::Matcher,
    query::Query,
};
use crate::text::{self, Binary, Decoder, Encoding, TextReader};

/// Files smaller than this, which is nearly all, are searched in place after one read.
const SMALL_FILE_BYTES: usize = 256 * 1024;
const FIRST_READ_BYTES: usize = 64 * 1024;

pub(super) enum Searched {
    /// With its encoding, if some of it was not valid in that.
    Text {
        lossy: Option<Encoding>,
    },
    Binary,
}

/// One thread's searchers.
pub(super) struct Search<'a> {
    matcher: Matcher<'a>,
    counting: Searcher,
    collecting: Searcher,
    source: Source<'a>,
}

impl<'a> Search<'a> {
    pub(super) fn new(query: &'a Query<'a>) -> Self {
        let mut builder = SearcherBuilder::new();
        builder.bom_sniffing(false).multi_line(query.multiline).heap_limit(Some(query.heap_limit));
        let counting = builder.line_number(false).build();
        builder.line_number(true).before_context(query.before).after_context(query.after);
        let source = Source { query, raw: vec![0; SMALL_FILE_BYTES], decoded: Vec::new() };
        Self { matcher: query.matcher.clone(), counting, collecting: builder.build(), source }
    }

    /// Adds the matching lines to `count`, or just one if only the file's name is wanted.
    pub(super) fn count(&mut self, file: &File, count: &mut usize) -> io::Result<Searched> {
        let sink = Counter { count, all: self.source.query.mode != Mode::FilesWithMatches };
        self.source.search(&mut self.counting, &self.matcher, file, sink)
    }

    /// Fills `lines`. With `count_all`, it then goes on counting to the end of the file.
    pub(super) fn collect(
        &mut self,
        file: &File,
        lines: &mut Lines,
        count_all: bool,
    ) -> io::Result<Searched> {
        let sink = Collector { lines, query: self.source.query, matcher: &self.matcher, count_all };
        let searched = self.source.search(&mut self.collecting, &self.matcher, file, sink)?;
        if let Searched::Text { lossy } = searched {
            lines.lossy = lossy;
        }
        Ok(searched)
    }
}

/// Brings a file's text to a searcher.
struct Source<'a> {
    query: &'a Query<'a>,
    raw: Vec<u8>,
    decoded: Vec<u8>,
}

impl Source<'_> {
    fn search(
        &mut self,
        searcher: &mut Searcher,
        matcher: &Matcher<'_>,
        file: &File,
        sink: impl Sink<Error = io::Error>,
    ) -> io::Result<Searched> {
        // A binary file is usually known by its start, and then needs no more reading.
        let mut length = fill(file, &mut self.raw[..FIRST_READ_BYTES])?;
        if length == FIRST_READ_BYTES {
            if let Err(binary) = text::detect(&self.raw[..text::PROBE_BYTES]) {
                return passed_over(binary);
            }
            length += fill(file, &mut self.raw[length..])?;
        }
        let size = if length == SMALL_FILE_BYTES { Some(file.metadata()?.len()) } else { None };
        let detected = match size {
            Some(size) => text::detect_file(file, size)?,
            None => text::detect(&self.raw[..length]),
        };
        let encoding = match detected {
            Ok(encoding) => encoding,
            Err(binary) => return passed_over(binary),
        };
        let mut decoder = Decoder::new(encoding).keep_cr(self.query.keep_cr);
        let (lossy, cr_only) = if let Some(size) = size {
            let mut reader = TextReader::new(file.take(size), decoder, self.query.cancel);
            searcher.search_reader(matcher, &mut reader, sink).map_err(|e| self.explain(e))?;
            (reader.is_lossy(), reader.is_cr_only())
        } else {
            let text = decoder.decode(&self.raw[..length], true, &mut self.decoded);
            searcher.search_slice(matcher, text, sink)?;
            (decoder.is_lossy(), decoder.is_cr_only())
        };
        if cr_only {
            // `^` and `$` have missed what a reader takes for lines.
            return Err(io::Error::other("its CR line breaks; searched as one line"));
        }
        Ok(Searched::Text { lossy: lossy.then_some(encoding) })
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

/// Text in an encoding that is not decoded is reported, since it may well hold a match.
fn passed_over(binary: Binary) -> io::Result<Searched> {
    match binary {
        Binary::Undecoded(encoding) => Err(io::Error::other(encoding)),
        _ => Ok(Searched::Binary),
    }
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

struct Counter<'a> {
    count: &'a mut usize,
    all: bool,
}

impl Sink for Counter<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        *self.count += found.lines().count();
        Ok(self.all)
    }
}
