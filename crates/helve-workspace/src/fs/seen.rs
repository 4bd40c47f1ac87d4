//! Which version of each file a session last saw, so that it cannot overwrite a later one unread.

use std::{
    collections::HashMap,
    fmt,
    fs::Metadata,
    hash::{BuildHasher, RandomState},
    ops::Range,
    sync::Mutex,
};

use helve_core::{Caller, Context, ToolResult};

use super::{Hashing, LockedFile, Resolved};
use crate::{code, error, mutex::lock};

/// At least this many files are remembered, over all sessions, and at most twice as many.
const MAX_FILES: usize = 50_000;
const WHOLE_FILE: Range<u64> = 1..u64::MAX;

/// Paths and versions are held as keyed hashes, so that every record has the same small size.
pub(crate) struct Seen {
    records: Mutex<Records>,
    hasher: RandomState,
    /// Larger files have no content hash, and are known by their size and time.
    max_hashed_bytes: u64,
}

#[derive(Clone)]
struct Record {
    version: u64,
    /// From the first line that was ever shown to the last. `u64::MAX` is the end of the file.
    shown: Range<u64>,
    /// What was shown of an earlier version, and not yet of this one.
    unread: Range<u64>,
}

/// When `recent` is full it becomes `older`, whose records are dropped.
#[derive(Default)]
struct Records {
    recent: HashMap<u64, Record>,
    older: HashMap<u64, Record>,
}

impl Records {
    fn get(&self, key: u64) -> Option<Record> {
        self.recent.get(&key).or_else(|| self.older.get(&key)).cloned()
    }

    /// Gives the record that was there.
    fn set(&mut self, key: u64, record: Option<Record>) -> Option<Record> {
        let old = self.recent.remove(&key).or_else(|| self.older.remove(&key));
        if self.recent.len() >= MAX_FILES {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.extend(record.map(|record| (key, record)));
        old
    }
}

impl Seen {
    pub(crate) fn new(max_hashed_bytes: u64) -> Self {
        Self { records: Mutex::default(), hasher: RandomState::new(), max_hashed_bytes }
    }

    /// Notes that `lines` of a file were shown. They end at `u64::MAX` if the last is among them.
    pub(crate) fn read(
        &self,
        ctx: &Context,
        place: &Resolved,
        (metadata, hash): (&Metadata, Option<&str>),
        lines: Range<u64>,
    ) {
        let (key, version) = (self.key(ctx, place), self.version(metadata, hash));
        let mut records = lock(&self.records);
        let mut record =
            records.get(key).unwrap_or(Record { version, shown: lines.clone(), unread: 0..0 });
        if record.version != version {
            (record.version, record.unread) = (version, record.shown.clone());
        }
        if lines.contains(&record.unread.start) {
            record.unread.start = lines.end;
        }
        record.shown = record.shown.start.min(lines.start)..record.shown.end.max(lines.end);
        records.set(key, Some(record));
    }

    /// For a file that cannot be shown, and so could never be read again.
    pub(crate) fn forget(&self, ctx: &Context, place: &Resolved) {
        lock(&self.records).set(self.key(ctx, place), None);
    }

    /// Fails if the session has seen the file, but not as it is.
    pub(crate) fn require_current(
        &self,
        ctx: &Context,
        slot: &LockedFile,
        path: &str,
    ) -> ToolResult<()> {
        let record = lock(&self.records).get(self.key(ctx, slot.resolved()));
        let Some(record) = record.filter(|_| slot.exists()) else { return Ok(()) };
        let predicate = if record.version != self.stored_version(slot)? {
            "has changed since you last read or wrote it, and writing would lose that change. Read \
             it again, then write."
                .to_owned()
        } else if !record.unread.is_empty() {
            format!(
                "has changed, and only part of it was read again. Read on from offset={}, then \
                 write.",
                record.unread.start
            )
        } else {
            return Ok(());
        };
        Err(error::about(code::CONFLICT, path, &predicate))
    }

    /// Starts to note a call's own changes. Do so while the files are locked, so that the session's
    /// next call finds them noted.
    pub(crate) fn changes<'a>(&'a self, ctx: &'a Context) -> Changes<'a> {
        Changes { seen: self, ctx, undo: Vec::new() }
    }

    fn key(&self, ctx: &Context, place: &Resolved) -> u64 {
        self.hasher.hash_one((ctx.caller().map(Caller::id), ctx.session_id(), place.absolute()))
    }

    fn version(&self, metadata: &Metadata, hash: Option<&str>) -> u64 {
        match hash {
            Some(hash) => self.hasher.hash_one(hash),
            None => self.hasher.hash_one((metadata.len(), metadata.modified().ok())),
        }
    }

    fn stored_version(&self, slot: &LockedFile) -> ToolResult<u64> {
        let (_, metadata) = slot.resolved().open_file()?;
        let hash = (metadata.len() <= self.max_hashed_bytes).then(|| slot.hash()).transpose()?;
        Ok(self.version(&metadata, hash.as_deref()))
    }

    fn new_version(&self, bytes: &[u8]) -> Option<u64> {
        let hashing = (bytes.len() as u64 <= self.max_hashed_bytes).then(|| Hashing::new(bytes))?;
        Some(self.hasher.hash_one(hashing.finish().ok()?.as_str()))
    }
}

impl fmt::Debug for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seen").finish_non_exhaustive()
    }
}

/// What one call has noted. It is taken back unless the call [keeps](Self::keep) it.
pub(crate) struct Changes<'a> {
    seen: &'a Seen,
    ctx: &'a Context,
    undo: Vec<(u64, Option<Record>)>,
}

impl Changes<'_> {
    /// The caller gave all of the file's new bytes.
    pub(crate) fn written(&mut self, slot: &LockedFile, bytes: &[u8]) {
        let record = |version| Record { version, shown: WHOLE_FILE, unread: 0..0 };
        self.set(slot, self.seen.new_version(bytes).map(record));
    }

    /// The file at `from` goes to `to`, which may be the same place, with `bytes` if they change.
    /// A session that was behind stays behind.
    pub(crate) fn edited(&mut self, from: &LockedFile, to: &LockedFile, bytes: Option<&[u8]>) {
        let seen = self.seen;
        let record = lock(&seen.records).get(seen.key(self.ctx, from.resolved()));
        let record = record.and_then(|record| match bytes {
            Some(bytes) if seen.stored_version(from).is_ok_and(|old| old == record.version) => {
                Some(Record { version: seen.new_version(bytes)?, ..record })
            }
            _ => Some(record),
        });
        self.set(to, record);
    }

    pub(crate) fn keep(mut self) {
        self.undo.clear();
    }

    fn set(&mut self, slot: &LockedFile, record: Option<Record>) {
        let key = self.seen.key(self.ctx, slot.resolved());
        self.undo.push((key, lock(&self.seen.records).set(key, record)));
    }
}

impl Drop for Changes<'_> {
    fn drop(&mut self) {
        for (key, record) in self.undo.drain(..).rev() {
            lock(&self.seen.records).set(key, record);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_files_are_remembered_in_bounded_memory() {
        let (mut records, count) = (Records::default(), 3 * MAX_FILES as u64 + 7);
        for key in 0..count {
            records.set(key, Some(Record { version: key, shown: WHOLE_FILE, unread: 0..0 }));
        }
        assert!(records.recent.len() + records.older.len() <= 2 * MAX_FILES);
        assert!((count - MAX_FILES as u64..count).all(|key| records.get(key).is_some()));
    }
}
