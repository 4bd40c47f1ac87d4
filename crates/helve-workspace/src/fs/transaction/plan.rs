//! The steps of a commit, and how to end one from whatever it has left on disk.
//!
//! A commit that fails and one whose process was killed are taken back by the same code. The second
//! is known only from a journal, which anyone who can write in the workspace can forge. So there a
//! file is replaced or removed only if a temporary name is a hard link to it, and a missing one is
//! restored only from its own directory: whoever could set that up could make the change unaided.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use cap_std::fs::{Dir, Metadata};
use helve_core::text::quote;
use helve_io::file::retry_while_in_use;
use serde::{Deserialize, Serialize};

use super::locked_file::LockedFile;
use crate::fs::{
    Kind, Resolved, Root,
    platform::{self, write},
};

/// How deep a directory that was set aside is cleared.
const MAX_DEPTH: usize = 64;
/// How many files a message names.
const MAX_NAMED: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    /// A new file, and how many of its parents are new too.
    Create(usize),
    Replace,
    Remove,
}

/// The temporary names of a step, in the deepest parent that existed.
#[derive(Debug, Clone, Copy)]
pub(super) enum Temporary {
    /// What is to be, until it is renamed into place.
    New,
    /// A second name for that, which stays.
    Link,
    /// What was there.
    Old,
}

/// The size and the time of a new file, which tell whether it has been changed since.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, Option<Duration>);

impl Stamp {
    pub(super) fn of(found: &Metadata) -> Self {
        Self(
            found.len(),
            found.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok()),
        )
    }
}

pub(super) struct Plan {
    /// Sixteen hexadecimal digits.
    pub(super) id: String,
    /// In the order in which they are made. The paths are absolute, with no symlink in a parent.
    pub(super) steps: Vec<(PathBuf, Action)>,
    /// Each step's new file. It is empty until all are ready, and for a lone step, which is atomic.
    pub(super) stamps: Vec<Option<Stamp>>,
    /// Whether it was read from a journal.
    pub(super) is_foreign: bool,
}

/// What [`Plan::roll_back`] did.
#[derive(Default)]
pub(super) struct RolledBack {
    pub(super) steps: usize,
    /// What could not be taken back, a clause each.
    pub(super) left: Vec<String>,
}

impl RolledBack {
    /// The first few of what is left, if anything is.
    pub(super) fn summary(&self) -> Option<String> {
        let (shown, more) = self.left.split_at(self.left.len().min(MAX_NAMED));
        let more = (!more.is_empty()).then(|| format!("; and so with {} more", more.len()));
        (!shown.is_empty()).then(|| shown.join("; ") + &more.unwrap_or_default())
    }
}

impl Plan {
    pub(super) fn name(&self, step: usize, which: Temporary) -> OsString {
        let which = match which {
            Temporary::New => "new",
            Temporary::Link => "link",
            Temporary::Old => "old",
        };
        format!(".helve-{}-{step}-{which}.tmp", self.id).into()
    }

    /// Takes back the steps that were made, and removes the temporary files.
    pub(super) fn roll_back(&self, root: &Root) -> RolledBack {
        let (mut result, mut is_stuck) = (RolledBack::default(), false);
        for (step, (path, action)) in self.steps.iter().enumerate().rev() {
            let Some(dir) = self.temporary_dir(root, step) else { continue };
            let (shown, old) = (quote(&root.show(path)), self.name(step, Temporary::Old));
            let undone = match retry_while_in_use(|| self.undo(root, step, &dir)) {
                // What is in the way may be the commit's own.
                Ok(Undone::ChangedSince) if is_stuck => Err(io::ErrorKind::AlreadyExists.into()),
                undone => undone,
            };
            is_stuck |= undone.is_err();
            match &undone {
                Ok(Undone::Yes) => result.steps += 1,
                Ok(Undone::Needless) => {}
                Ok(Undone::ChangedSince) => {
                    let mut clause = format!("{shown} was changed since, and stays");
                    if dir.symlink_metadata(&old).is_ok() {
                        clause += &format!(", with the old one beside it as {}", old.display());
                    }
                    result.left.push(clause);
                }
                Err(_) if matches!(action, Action::Create(_)) => {
                    result.left.push(format!("{shown} was created"));
                }
                Err(_) => {
                    result.left.push(format!("the old {shown} is beside it as {}", old.display()));
                }
            }
            // An old file that could not go back may be the only copy of one that was renamed.
            if matches!(undone, Ok(Undone::Yes | Undone::Needless)) {
                let _ = self.remove(&dir, &old, 0);
            }
            // While the new name is there the step counts as not made, so that goes last.
            for which in [Temporary::Link, Temporary::New] {
                let _ = write::remove_file(&dir, &self.name(step, which));
            }
            if let Action::Create(made @ 1..) = action
                && let Some(kept) = path.ancestors().nth(made + 1)
                && (!self.is_foreign || kept.starts_with(root.path()))
            {
                self.prune(root, path, kept);
            }
        }
        result
    }

    /// Clears up once every step is made. Gives a note for each old file that stays.
    pub(super) fn clear(&self, root: &Root) -> Vec<String> {
        let mut notes = Vec::new();
        for (step, (path, action)) in self.steps.iter().enumerate() {
            if let Some(dir) = self.temporary_dir(root, step) {
                let _ = write::remove_file(&dir, &self.name(step, Temporary::Link));
                let old = self.name(step, Temporary::Old);
                let removed = retry_while_in_use(|| self.remove(&dir, &old, 0));
                if removed.is_err_and(|e| e.kind() != io::ErrorKind::NotFound) {
                    let (shown, old) = (quote(&root.show(path)), old.display());
                    notes.push(format!("The old {shown} remains beside it as {old}."));
                }
            }
            // Directories that a deletion has left empty go too, as with git.
            if *action == Action::Remove {
                self.prune(root, path, root.path());
            }
        }
        notes
    }

    /// Removes the empty parents of `path` that lie beneath `kept`.
    fn prune(&self, root: &Root, path: &Path, kept: &Path) {
        // A commit may have failed on a parent whose name cannot even be looked up.
        let tries = if self.is_foreign { 1 } else { usize::MAX };
        let mut parents = path.ancestors().skip(1).take(tries);
        let Some(parent) = parents.find_map(|parent| find(root, parent)) else { return };
        let paths = parent.absolute.ancestors().skip(parent.names.len() - parent.dirs.len());
        // Each directory is closed before it is removed.
        for ((dir, name), path) in parent.dirs.into_iter().zip(&parent.names).rev().zip(paths) {
            let stays = |error: io::Error| error.kind() != io::ErrorKind::NotFound;
            if path == kept
                || !path.starts_with(kept)
                || write::remove_dir(&dir, name).is_err_and(stays)
            {
                break;
            }
        }
    }

    fn temporary_dir(&self, root: &Root, step: usize) -> Option<Dir> {
        let (path, action) = &self.steps[step];
        let new_parents = if let Action::Create(parents) = action { *parents } else { 0 };
        enter(root, path.parent()?.ancestors().nth(new_parents)?)
    }

    /// `temporary` is the directory of the step's temporary files.
    fn undo(&self, root: &Root, step: usize, temporary: &Dir) -> io::Result<Undone> {
        let (path, action) = &self.steps[step];
        let look = |which| temporary.symlink_metadata(self.name(step, which)).ok();
        let parent = path.parent().and_then(|parent| enter(root, parent));
        let (Some(dir), Some(name)) = (parent, path.file_name()) else {
            return Ok(Undone::Needless);
        };
        let (old, now) = (self.name(step, Temporary::Old), dir.symlink_metadata(name).ok());
        let is_allowed = || !self.is_foreign || may_change(root, path);
        if *action == Action::Remove {
            return match (look(Temporary::Old), now) {
                (None, _) => Ok(Undone::Needless),
                (_, Some(_)) => Ok(Undone::ChangedSince),
                _ if !is_allowed() => Err(io::ErrorKind::PermissionDenied.into()),
                _ => write::rename_new(&dir, &old, &dir, name).map(|()| Undone::Yes),
            };
        }
        let was_made = look(Temporary::New).is_none()
            && (*action != Action::Replace || look(Temporary::Old).is_some());
        let (Some(Some(stamp)), Some(now), true) = (self.stamps.get(step), now, was_made) else {
            return Ok(Undone::Needless);
        };
        if Stamp::of(&now) != *stamp || now.is_dir() {
            return Ok(Undone::ChangedSince);
        }
        let linked = look(Temporary::Link).as_ref().and_then(write::identity);
        let is_proven = linked.is_some() && linked == write::identity(&now);
        if self.is_foreign && !is_proven || !is_allowed() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        match action {
            Action::Replace => write::rename(&dir, &old, &dir, name)?,
            _ => write::remove_file(&dir, name)?,
        }
        Ok(Undone::Yes)
    }

    /// Removes a temporary file, or a directory that was set aside with nothing else in it.
    fn remove(&self, dir: &Dir, name: &OsStr, depth: usize) -> io::Result<()> {
        if !dir.symlink_metadata(name)?.is_dir() {
            return write::remove_file(dir, name);
        }
        let (inner, own) = (platform::open_dir(dir, name)?, format!(".helve-{}-", self.id));
        platform::read_dir(&inner, |name, kind| {
            let goes =
                kind == Kind::Directory || name.as_encoded_bytes().starts_with(own.as_bytes());
            goes && depth < MAX_DEPTH && self.remove(&inner, name, depth + 1).is_ok()
        })?;
        drop(inner);
        write::remove_dir(dir, name)
    }
}

enum Undone {
    Yes,
    /// The step was not made, or has been taken back.
    Needless,
    /// Someone has put their own file there, which is not for us to lose.
    ChangedSince,
}

/// What is at an absolute path, if it is in reach and no symlink leads there.
pub(super) fn find(root: &Root, path: &Path) -> Option<Resolved> {
    root.resolve_found(path).ok().filter(|found| found.absolute() == path)
}

pub(super) fn enter(root: &Root, path: &Path) -> Option<Dir> {
    let found = find(root, path)?;
    found.parent().and_then(|(dir, name)| platform::enter(dir, name).ok())
}

/// Whether a caller could change this entry.
fn may_change(root: &Root, path: &Path) -> bool {
    let place = root.resolve_with(&root.show(path), false, &|_| false);
    place.is_ok_and(|place| {
        place.absolute() == path && LockedFile::new(root, place, 0, 0).require_writable().is_ok()
    })
}
