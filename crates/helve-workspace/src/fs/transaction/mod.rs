//! The only way to change a file: lock, read, stage, and commit all or nothing.
//!
//! [`Transaction::begin`] locks some paths and gives a [`LockedFile`] for each, by index. A slot tells
//! what is there and takes what is to be. Nothing is touched until [`Transaction::commit`], so a
//! dry run is a transaction that is dropped after [`Transaction::check`].

mod allowance;
mod commit;
mod journal;
mod lock;
mod locked_file;
mod plan;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::{Index, IndexMut},
    path::Path,
};

use helve_core::{CancellationToken, ToolResult, code::INVALID_INPUT, text::quote};

use self::locked_file::{Body, Change};
pub(crate) use self::{allowance::Allowance, locked_file::LockedFile};
use self::{allowance::Share, lock::Locks};
use super::{Kind, Resolved, Root, platform};
use crate::{code, error};

/// A change takes up to 8 times its files' size in memory, so those under way share this many bytes
/// of files.
static FILE_BYTES: Allowance = Allowance::new(32 << 20, 64 << 10);

/// A caller's path, and what it means if it ends in a symlink.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Target<'a> {
    /// The file that a link leads to.
    File(&'a str),
    /// The link itself.
    Entry(&'a str),
    /// An entry that will be deleted, so that other targets may use its name for a directory.
    Leaving(&'a str),
}

pub(crate) struct Transaction<'a> {
    root: &'a Root,
    cancel: &'a CancellationToken,
    /// One for each place, in order of absolute path.
    slots: Vec<LockedFile>,
    /// Which slot each target has.
    places: Vec<usize>,
    /// What was done about the commits of processes that were killed.
    recovered: Vec<String>,
    _locks: Locks,
    _share: Option<Share<'static>>,
}

impl<'a> Transaction<'a> {
    /// Waits until nobody else is changing `targets`. Slots are indexed as the targets are.
    pub(crate) fn begin(
        root: &'a Root,
        max_file_bytes: u64,
        targets: &[Target<'_>],
        cancel: &'a CancellationToken,
    ) -> ToolResult<Self> {
        let mut recovered = journal::recover(root, &[], cancel)?;
        let mut resolved = resolve(root, targets)?;
        let locks = loop {
            let locks = Locks::take(&resolved, cancel)?;
            // Whoever held the locks may have been killed, or moved a link or made a directory.
            recovered.extend(journal::recover(root, &resolved, cancel)?);
            let keys: Vec<_> = resolved.into_iter().map(|r| (r.dirs.len(), r.absolute)).collect();
            resolved = resolve(root, targets)?;
            if resolved.iter().zip(&keys).all(|(r, k)| r.dirs.len() == k.0 && r.absolute == k.1) {
                break locks;
            }
        };
        let mut by_path = BTreeMap::new();
        for (target, place) in resolved.into_iter().enumerate() {
            let entry = by_path.entry(place.absolute.clone());
            entry.or_insert_with(|| (place, Vec::new())).1.push(target);
        }
        let (mut slots, mut places) = (Vec::new(), vec![0; targets.len()]);
        for (place, targets) in by_path.into_values() {
            targets.into_iter().for_each(|target| places[target] = slots.len());
            slots.push(LockedFile::new(root, place, slots.len(), max_file_bytes));
        }
        let share = FILE_BYTES.take(slots.iter().map(LockedFile::size_in_memory).sum(), cancel)?;
        Ok(Self { root, cancel, slots, places, recovered, _locks: locks, _share: share })
    }

    /// A number that two targets share if they lead to the same place.
    pub(crate) fn place(&self, target: usize) -> usize {
        self.places[target]
    }

    /// Stages `to` as a copy of `from`, with its owner and mode, and with `bytes` if given.
    pub(crate) fn copy(
        &mut self,
        from: usize,
        to: usize,
        bytes: Option<Vec<u8>>,
    ) -> ToolResult<()> {
        let source = &self[from];
        source.require_entry()?;
        let body = match (source.is_symlink(), bytes) {
            (true, Some(target)) => Body::Symlink(target),
            (true, None) => Body::Symlink(source.read()?.to_vec()),
            (false, Some(bytes)) => Body::Bytes(bytes),
            (false, None) => Body::Original,
        };
        let like = (!source.is_symlink()).then_some(self.places[from]);
        self[to].stage(Change::Put { body, like, executable: None })
    }

    /// Fails as a commit would before it touched anything. Gives what the caller should be told
    /// of side effects, a sentence each.
    pub(crate) fn check(&self) -> ToolResult<Vec<String>> {
        let mut notes = self.recovered.clone();
        let mut last_put: Option<&LockedFile> = None;
        for slot in &self.slots {
            let Some(Change::Put { body, like, executable }) = &slot.change else { continue };
            // In this order, what lies beneath a path follows it directly.
            if let Some(file) = last_put.replace(slot)
                && slot.place.absolute.starts_with(&file.place.absolute)
            {
                let predicate = format!("cannot be both a file and hold {}.", quote(slot.shown()));
                return Err(error::about(INVALID_INPUT, &file.place.given, &predicate));
            }
            if slot.is_dir() && !self.is_emptied(&slot.place)? {
                return Err(error::about(code::NOT_A_FILE, &slot.place.given, "is a directory."));
            }
            let Some(old) = like.map(|like| &self.slots[like]) else { continue };
            let links = old.place.metadata().map_or(1, platform::write::links);
            let rewritten = !matches!((body, executable), (Body::Original, None));
            let moved = matches!(old.change, Some(Change::Delete));
            if links > 1 && (slot.exists() || moved && rewritten) {
                let shown = quote(slot.shown());
                notes.push(format!(
                    "{shown} had {links} hard links; the others keep the old content."
                ));
            }
        }
        Ok(notes)
    }

    /// Makes every staged change, or none. Gives notes as [`check`](Self::check) does.
    pub(crate) fn commit(self) -> ToolResult<Vec<String>> {
        let mut notes = self.check()?;
        notes.extend(commit::run(self.slots, self.root, self.cancel)?);
        Ok(notes)
    }

    /// Whether a directory holds something, and all of it is staged for deletion.
    fn is_emptied(&self, dir: &Resolved) -> ToolResult<bool> {
        let mut entries = Vec::new();
        dir.list(|name, kind| {
            entries.push((dir.absolute.join(name), kind));
            entries.len() <= self.slots.len()
        })?;
        for (path, kind) in &entries {
            let at = self.slots.partition_point(|slot| slot.place.absolute < *path);
            let deleted = self.slots.get(at).is_some_and(|slot| {
                slot.place.absolute.starts_with(path) && matches!(slot.change, Some(Change::Delete))
            });
            if !deleted
                || *kind == Kind::Directory && !self.is_emptied(&self.root.resolve_found(path)?)?
            {
                return Ok(false);
            }
        }
        Ok(!entries.is_empty())
    }
}

impl Index<usize> for Transaction<'_> {
    type Output = LockedFile;

    fn index(&self, target: usize) -> &LockedFile {
        &self.slots[self.places[target]]
    }
}

impl IndexMut<usize> for Transaction<'_> {
    fn index_mut(&mut self, target: usize) -> &mut LockedFile {
        &mut self.slots[self.places[target]]
    }
}

fn resolve(root: &Root, targets: &[Target<'_>]) -> ToolResult<Vec<Resolved>> {
    let mut leaving = HashSet::new();
    for target in targets {
        if let Target::Leaving(path) = target {
            let place = root.resolve_with(path, false, &|_| false)?;
            if place.metadata().is_some_and(|found| !found.is_dir()) {
                leaving.insert(place.absolute);
            }
        }
    }
    // Targets share their handles, or a large patch would run out of descriptors.
    let mut handles = HashMap::new();
    let one = |target: &Target<'_>| {
        let (Target::File(path) | Target::Entry(path) | Target::Leaving(path)) = *target;
        let follow = matches!(target, Target::File(_));
        let mut place = root.resolve_with(path, follow, &|at: &Path| leaving.contains(at))?;
        let parents = place.absolute.ancestors().skip(1 + place.names.len() - place.dirs.len());
        for (dir, path) in place.dirs.iter_mut().rev().zip(parents) {
            *dir = handles.entry(path.to_owned()).or_insert_with(|| dir.clone()).clone();
        }
        Ok(place)
    };
    targets.iter().map(one).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_change_by_another_program_is_a_conflict_and_survives() {
        let dir = tempfile::tempdir().unwrap();
        let root = Root::open(dir.path(), false).unwrap();
        let cancel = CancellationToken::new();
        let path = |name| dir.path().join(name);
        for name in ["a", "edited", "deleted"] {
            fs::write(path(name), "old").unwrap();
        }
        for name in ["edited", "deleted", "created"] {
            let targets = [Target::File("a"), Target::File(name)];
            let mut transaction = Transaction::begin(&root, 1024, &targets, &cancel).unwrap();
            transaction[0].write(b"new".to_vec()).unwrap();
            assert_eq!(transaction[1].read().is_ok(), name != "created");
            match name {
                "deleted" => transaction[1].delete().unwrap(),
                _ => transaction[1].write(b"new".to_vec()).unwrap(),
            }
            // The size and the time stay, so only the bytes can tell.
            let time = path(name).metadata().and_then(|old| old.modified());
            fs::write(path(name), "own").unwrap();
            let file = fs::File::options().write(true).open(path(name)).unwrap();
            time.into_iter().for_each(|time| file.set_modified(time).unwrap());

            assert_eq!(transaction.commit().unwrap_err().code(), code::CONFLICT);
            assert_eq!(["a", name].map(|name| fs::read(path(name)).unwrap()), [b"old", b"own"]);
        }
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 4);
    }
}
