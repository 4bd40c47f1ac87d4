//! Searching one file, with buffers that serve for the next.

use std::{fs::File, io};

use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkMatch};

use super::{
    args::Mode,
    lines::{Collector, Lines},
    matcher::Matcher,
    query::Query,
    source::{Searched, Source},
};

/// One thread's searchers.
pub(super) struct Search<'a> {
    query: &'a Query<'a>,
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
        let source = Source::new(query);
        Self {
            query,
            matcher: query.matcher.clone(),
            counting,
            collecting: builder.build(),
            source,
        }
    }

    /// Sets `count` to the number of matching lines, or to one if only the file's name is wanted.
    pub(super) fn count(&mut self, file: &File, count: &mut usize) -> io::Result<Searched> {
        let sink = Counter { count, all: self.query.mode != Mode::FilesWithMatches };
        self.source.search(&mut self.counting, &self.matcher, file, sink)
    }

    /// Fills `lines`. With `count_all`, it then goes on counting to the end of the file.
    pub(super) fn collect(
        &mut self,
        file: &File,
        lines: &mut Lines,
        count_all: bool,
    ) -> io::Result<Searched> {
        let sink = Collector { lines, query: self.query, matcher: &self.matcher, count_all };
        let searched = self.source.search(&mut self.collecting, &self.matcher, file, sink)?;
        if let Searched::Text(text) = &searched {
            lines.lossy = text.lossy.then_some(text.encoding);
        }
        Ok(searched)
    }
}

struct Counter<'a> {
    count: &'a mut usize,
    all: bool,
}

impl Sink for Counter<'_> {
    type Error = io::Error;

    fn begin(&mut self, _: &Searcher) -> io::Result<bool> {
        *self.count = 0;
        Ok(true)
    }

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        *self.count += found.lines().count();
        Ok(self.all)
    }
}
