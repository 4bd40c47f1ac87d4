//! What one thread of a search has found.

use std::{
    cmp,
    ffi::OsString,
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::atomic::Ordering::Relaxed,
};

use super::{
    args::Mode,
    filter::Filter,
    lines::{Line, Lines},
    query::Query,
    search::Search,
    source::Searched,
};
use crate::{
    fs::{Entry, Kind, Resolved, Visitor},
    smallest::Smallest,
};

/// How much of the matching lines a walk keeps, of one file and in all.
const FILE_KEPT_BYTES: usize = 32 << 10;
const TOTAL_KEPT_BYTES: usize = 2 << 20;

/// A file with matches. Hits are ordered by the bytes of their paths.
pub(super) struct Hit {
    /// From the searched directory; empty if the search is of this file.
    relative: OsString,
    pub(super) count: usize,
    /// All its lines, or none.
    pub(super) lines: Option<Box<Lines>>,
}

impl Hit {
    pub(super) fn path(&self, start: &Resolved) -> PathBuf {
        let start = start.absolute();
        if self.relative.is_empty() { start.to_owned() } else { start.join(&self.relative) }
    }
}

impl Ord for Hit {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        self.relative.cmp(&other.relative)
    }
}

impl PartialOrd for Hit {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Hit {
    fn eq(&self, other: &Self) -> bool {
        self.relative == other.relative
    }
}

impl Eq for Hit {}

pub(super) struct Tally<'a> {
    query: &'a Query<'a>,
    filter: Filter,
    search: Search<'a>,
    pub(super) hits: Smallest<Hit>,
    pub(super) matches: usize,
    pub(super) binary_files: usize,
    /// The files that could hide a match, each with how it was read.
    pub(super) doubtful: Smallest<(PathBuf, String)>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(query: &'a Query<'a>, filter: Filter, keep: usize) -> Self {
        let (search, hits) = (Search::new(query), Smallest::new(keep));
        Self {
            query,
            filter,
            search,
            hits,
            matches: 0,
            binary_files: 0,
            doubtful: Smallest::new(1),
        }
    }

    /// Searches a file. The matches before an error count.
    pub(super) fn add(&mut self, file: &File, relative: &Path) -> io::Result<()> {
        let query = self.query;
        let mut lines = Lines::new(0, FILE_KEPT_BYTES);
        let collect =
            query.mode == Mode::Content && query.kept_bytes.load(Relaxed) < TOTAL_KEPT_BYTES;
        let searched = if collect {
            self.search.collect(file, &mut lines, true)
        } else {
            self.search.count(file, &mut lines.count)
        };
        let count = lines.count;
        if count > 0 {
            query.kept_bytes.fetch_add(lines.bytes + lines.kept.len() * size_of::<Line>(), Relaxed);
            let lines = (collect && !lines.full).then(|| Box::new(lines));
            self.hits.push(Hit { relative: relative.into(), count, lines });
            self.matches += count;
        }
        match searched? {
            Searched::Binary { doubtful } => {
                self.binary_files += 1;
                // A binary file that the caller names is reported as skipped.
                if doubtful && !relative.as_os_str().is_empty() {
                    self.doubtful.push((relative.to_owned(), "has a NUL; taken for binary".into()));
                }
            }
            // A reader takes CR for a line break, which `^`, `$` and line numbers do not.
            Searched::Text(text) if text.cr_only && (count > 0 || query.matcher.is_anchored()) => {
                return Err(io::Error::other("its CR line breaks; searched as one line"));
            }
            Searched::Text(text) if text.guessed && query.beyond_ascii => {
                let how = format!("not valid UTF-8; read as {}", text.encoding.name());
                self.doubtful.push((relative.to_owned(), how));
            }
            Searched::Text(_) => {}
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.hits.merge(other.hits);
        self.matches += other.matches;
        self.binary_files += other.binary_files;
        self.doubtful.merge(other.doubtful);
    }
}

impl Visitor for Tally<'_> {
    fn enters(&self, dir: &Path) -> bool {
        self.filter.enters(dir)
    }

    fn wants(&self, file: &Path) -> bool {
        self.filter.passes(file)
    }

    fn visit(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        // A link's target is searched under its own name, if it is in the workspace.
        if entry.kind == Kind::Symlink {
            return Ok(());
        }
        self.add(&entry.open()?, entry.relative)
    }
}
