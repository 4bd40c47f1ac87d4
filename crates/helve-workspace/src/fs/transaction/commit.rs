//! Putting staged changes on disk, and taking them back if one fails.
//!
//! Everything new is first written and synced under a temporary name. Only renames follow, each
//! noted with its inverse. What they displace stays under a temporary name until the last is done.

use std::{
    collections::{BTreeMap, HashSet},
    ffi::{OsStr, OsString},
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::Dir;
use helve_core::{CancellationToken, ToolError, ToolResult, text::quote};

use super::slot::{Body, Change, Slot};
use crate::{code, error, fs::platform};

/// A name in an open directory.
#[derive(Clone)]
struct Name(Arc<Dir>, OsString);

impl Name {
    /// A free name in the deepest parent that exists, which is on the file system of the slot.
    fn beside(slot: &Slot) -> Self {
        let dir = slot.place.dirs[slot.place.dirs.len() - 1].clone();
        Self(dir, format!(".helve-{:016x}.tmp", RandomState::new().hash_one(())).into())
    }

    fn rename(&self, to: &Self) -> io::Result<()> {
        self.0.rename(&self.1, &to.0, &to.1)
    }

    fn rename_new(&self, to: &Self) -> io::Result<()> {
        platform::write::rename_new(&self.0, &self.1, &to.0, &to.1)
    }
}

enum Undo {
    Remove(Name),
    RemoveDir(Name),
    Restore { backup: Name, to: Name },
}

struct Commit<'a> {
    slots: &'a [Slot],
    /// Temporary files, which go whatever happens.
    temporary: Vec<Name>,
    undo: Vec<(&'a Slot, Undo)>,
    /// The directories to sync, by path.
    touched: BTreeMap<PathBuf, Arc<Dir>>,
    /// The files that already have their new name. Any other taken from one is a copy.
    moved: HashSet<PathBuf>,
    notes: Vec<String>,
}

pub(super) fn run(
    slots: &[Slot],
    root: &Path,
    cancel: &CancellationToken,
) -> ToolResult<Vec<String>> {
    let (temporary, undo, touched, moved, notes) = Default::default();
    let mut commit = Commit { slots, temporary, undo, touched, moved, notes };
    let result = commit.apply(cancel);
    for Name(dir, name) in &commit.temporary {
        let _ = dir.remove_file(name);
    }
    match result {
        Ok(()) => Ok(commit.finish(root)),
        Err(error) => Err(commit.roll_back(error)),
    }
}

impl<'a> Commit<'a> {
    fn apply(&mut self, cancel: &CancellationToken) -> ToolResult<()> {
        let mut ready = Vec::new();
        for slot in self.slots {
            error::check_cancelled(cancel)?;
            if let Some(Change::Put { body, like, executable }) = &slot.change {
                let like = like.map(|like| &self.slots[like]);
                ready.push((slot, self.prepare(slot, body, like, *executable)?));
            }
        }
        error::check_cancelled(cancel)?;

        // A deletion comes last, so that a kill cannot catch a renamed file under neither name,
        // unless its name or its directory's is needed for something new.
        let puts: HashSet<_> = ready.iter().map(|(slot, _)| slot.place.absolute()).collect();
        let parents: HashSet<_> = puts.iter().flat_map(|path| path.ancestors()).collect();
        let deletions =
            self.slots.iter().filter(|slot| matches!(slot.change, Some(Change::Delete)));
        let (first, last): (Vec<_>, Vec<_>) = deletions.partition(|slot| {
            let path = slot.place.absolute();
            parents.contains(path) || path.ancestors().any(|dir| puts.contains(dir))
        });
        for slot in first {
            self.set_aside(slot)?;
        }
        for (at, (slot, new)) in ready.iter().enumerate() {
            self.put(slot, new, at + 1 == ready.len() && last.is_empty())?;
        }
        last.into_iter().try_for_each(|slot| self.set_aside(slot))
    }

    /// Makes the new file under a temporary name.
    fn prepare(
        &mut self,
        slot: &Slot,
        body: &Body,
        like: Option<&Slot>,
        executable: Option<bool>,
    ) -> ToolResult<Name> {
        let failed = |error| failure(slot, &error);
        let new = Name::beside(slot);
        self.temporary.push(new.clone());
        if let Body::Symlink(target) = body {
            platform::write::symlink(target, &new.0, &new.1).map_err(failed)?;
            return Ok(new);
        }
        // A file that only moves stays the same file, with its hard links and its times.
        if let (Body::Original, None, Some(like)) = (body, executable, like)
            && matches!(like.change, Some(Change::Delete))
            && let Some((dir, name)) = like.place.parent()
            && self.moved.insert(like.place.absolute.clone())
            && dir.hard_link(name, &new.0, &new.1).is_ok()
        {
            return Ok(new);
        }
        let old = like.map(|like| like.place.open_file()).transpose()?.map(|(file, _)| file);
        let mut file = platform::write::create(&new.0, &new.1, old.is_some()).map_err(failed)?;
        match (body, old.as_ref()) {
            (Body::Bytes(bytes), _) => file.write_all(bytes).map_err(failed)?,
            (_, Some(mut old)) => drop(io::copy(&mut old, &mut file).map_err(failed)?),
            (_, None) => {}
        }
        if let Some(old) = &old
            && !platform::write::inherit(&file, old).map_err(failed)?
        {
            self.notes.push(format!("The owner of {} could not be kept.", quote(slot.shown())));
        }
        if let Some(yes) = executable {
            platform::write::set_executable(&file, yes).map_err(failed)?;
        }
        file.sync_all().map_err(failed)?;
        Ok(new)
    }

    fn put(&mut self, slot: &'a Slot, new: &Name, is_last: bool) -> ToolResult<()> {
        let failed = |error| failure(slot, &error);
        if slot.is_dir() {
            self.set_aside(slot)?;
        }
        let to = self.make_parents(slot).map_err(failed)?;
        if !slot.exists() || slot.is_dir() {
            new.rename_new(&to).map_err(failed)?;
            self.undo.push((slot, Undo::Remove(to)));
            return Ok(());
        }
        // Nothing can fail after the last step, so that one needs no way back.
        let backup = (!is_last).then(|| self.back_up(slot, &to)).transpose()?;
        slot.recheck()?;
        new.rename(&to).map_err(failed)?;
        if let Some(backup) = backup {
            // It was the last temporary file made, and now holds the only old content.
            self.temporary.pop();
            self.undo.push((slot, Undo::Restore { backup, to }));
        }
        Ok(())
    }

    /// Gives a file a second name, so that its first is never missing.
    fn back_up(&mut self, slot: &Slot, old: &Name) -> ToolResult<Name> {
        let backup = Name::beside(slot);
        if old.0.hard_link(&old.1, &backup.0, &backup.1).is_ok() {
            self.temporary.push(backup.clone());
            Ok(backup)
        } else if slot.is_symlink() {
            self.prepare(slot, &Body::Symlink(slot.read()?.to_vec()), None, None)
        } else {
            self.prepare(slot, &Body::Original, Some(slot), None)
        }
    }

    fn set_aside(&mut self, slot: &'a Slot) -> ToolResult<()> {
        let failed = |error| failure(slot, &error);
        let (to, backup) = (self.make_parents(slot).map_err(failed)?, Name::beside(slot));
        if !slot.is_dir() {
            slot.recheck()?;
        }
        to.rename_new(&backup).map_err(failed)?;
        self.undo.push((slot, Undo::Restore { backup, to }));
        Ok(())
    }

    /// The slot's own name, in a parent that now exists.
    fn make_parents(&mut self, slot: &'a Slot) -> io::Result<Name> {
        let names = slot.place.deepest().1;
        let mut path: PathBuf = slot.place.absolute.clone();
        names.iter().for_each(|_| _ = path.pop());
        let mut dir = slot.place.dirs[slot.place.dirs.len() - 1].clone();
        for name in &names[..names.len() - 1] {
            self.touched.entry(path.clone()).or_insert_with(|| dir.clone());
            path.push(name);
            if let Some(known) = self.touched.get(&path) {
                dir = known.clone();
                continue;
            }
            match dir.create_dir(name) {
                Ok(()) => self.undo.push((slot, Undo::RemoveDir(Name(dir.clone(), name.clone())))),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
            dir = Arc::new(platform::enter(&dir, name)?);
        }
        self.touched.entry(path).or_insert_with(|| dir.clone());
        Ok(Name(dir, names[names.len() - 1].clone()))
    }

    /// Clears up. The changes are made, so nothing here is worth failing the call for.
    fn finish(mut self, root: &Path) -> Vec<String> {
        for (slot, undo) in &self.undo {
            let Undo::Restore { backup: Name(dir, name), .. } = undo else { continue };
            // A directory is set aside after what it held, so by now it is empty.
            if if slot.is_dir() { dir.remove_dir(name) } else { dir.remove_file(name) }.is_err() {
                let (shown, name) = (quote(slot.shown()), name.display());
                self.notes.push(format!("The old {shown} remains beside it as {name}."));
            }
            if matches!(slot.change, Some(Change::Delete)) {
                prune(slot, root);
            }
        }
        for dir in self.touched.values() {
            let dir = platform::open_dir(dir, OsStr::new("."));
            let _ = dir.and_then(|dir| dir.into_std_file().sync_all());
        }
        self.notes
    }

    fn roll_back(self, cause: ToolError) -> ToolError {
        let mut lost = Vec::new();
        for (slot, undo) in self.undo.iter().rev() {
            let shown = quote(slot.shown());
            match undo {
                Undo::RemoveDir(Name(dir, name)) => drop(dir.remove_dir(name)),
                Undo::Remove(Name(dir, name)) => {
                    lost.extend(
                        dir.remove_file(name).err().map(|_| format!("{shown} was created")),
                    );
                }
                Undo::Restore { backup, to } => {
                    let kept =
                        |_| format!("the old {shown} is beside it as {}", backup.1.display());
                    lost.extend(backup.rename(to).err().map(kept));
                }
            }
        }
        let state = match (self.undo.len(), &lost[..]) {
            (0, _) => "Nothing was changed.".to_owned(),
            (_, []) => "The changes made before that were rolled back.".to_owned(),
            _ => format!("Rolling back failed too: {}.", lost.join("; ")),
        };
        let error = ToolError::new(cause.code(), format!("{} {state}", cause.message()));
        cause
            .details()
            .iter()
            .fold(error, |error, (key, value)| error.with_detail(key, value.clone()))
    }
}

/// Removes the directories beneath the root that a deletion has left empty, as git does.
fn prune(slot: &Slot, root: &Path) {
    let place = &slot.place;
    let parents = place.dirs.iter().zip(&place.names).rev().zip(place.absolute.ancestors());
    for ((dir, name), path) in parents.skip(1) {
        if path == root || !path.starts_with(root) || dir.remove_dir(name).is_err() {
            break;
        }
    }
}

fn failure(slot: &Slot, error: &io::Error) -> ToolError {
    match error.kind() {
        io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound => slot.conflict(),
        _ => {
            error::about(code::IO_ERROR, &slot.place.given, &format!("cannot be written: {error}."))
        }
    }
}
