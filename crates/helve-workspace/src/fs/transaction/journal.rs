//! A commit's plan on disk, so that the next write can end the commit if its process is killed.
//!
//! It is the file `.helve-journal/ID`, in the root or, if that cannot be written, in a directory on
//! the way to the first file. Its process holds a lock on it for as long as it lives. Each line is
//! written before what it announces:
//!
//! ```text
//! helve journal 1
//! [["src/a.rs","replace"],["new/b.rs",{"create":1}],["c.rs","remove"]]   the steps
//! [[12,{…}],[3,{…}],null]   the stamps: every new file is ready, and renames follow
//! done                      every step is made, and the old files are being removed
//! ```

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    path::{Component, Path},
    time::Instant,
};

use cap_std::fs::Dir;
use helve_core::{CancellationToken, ToolResult};
use helve_io::file::retry_while_in_use;

use super::{
    lock,
    locked_file::is_in_git,
    plan::{self, Action, Plan},
};
use crate::{
    code, error,
    fs::{
        Kind, Resolved, Root,
        platform::{self, write},
    },
};

const DIRECTORY: &str = ".helve-journal";
const HEADER: &str = "helve journal 1\n";
const DONE: &str = "done\n";
/// Enough for about 200,000 files.
const MAX_BYTES: usize = 32 << 20;
/// Far more than there can be commits at one time.
const MAX_JOURNALS: usize = 4096;
/// Making a journal is tried again if another process is just then tidying the directory.
const ATTEMPTS: usize = 64;

pub(super) fn new_id() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

/// A journal that this process is writing. Dropping it removes it.
pub(super) struct Journal {
    dir: Dir,
    id: String,
    file: File,
    written: usize,
    /// Last, since Windows keeps a name for as long as its file is open.
    _parent: Parent,
}

/// What holds the directory of journals. Dropping it removes that directory, if it is empty.
struct Parent(Dir);

impl Journal {
    /// Records the steps of `plan`, and may change its id. `first` is the place of one of them.
    pub(super) fn begin(root: &Root, plan: &mut Plan, first: &Resolved) -> io::Result<Self> {
        let mut parents: Vec<_> = parents(first).collect();
        let deepest = parents.first().copied();
        parents.retain(|parent| parent.starts_with(root.path()));
        parents.push(root.path());
        let mut failure = io::Error::from(io::ErrorKind::NotFound);
        for parent in parents.into_iter().rev().chain(deepest) {
            match Self::create(root, parent) {
                Ok(mut journal) => {
                    plan.id.clone_from(&journal.id);
                    let steps = plan.steps.iter().map(|(path, action)| {
                        (path.strip_prefix(parent).unwrap_or(path).to_string_lossy(), action)
                    });
                    let steps = serde_json::to_string(&steps.collect::<Vec<_>>())?;
                    journal.append(&format!("{HEADER}{steps}\n"))?;
                    return Ok(journal);
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn create(root: &Root, parent: &Path) -> io::Result<Self> {
        let attempt = || {
            let parent = plan::enter(root, parent).ok_or(io::ErrorKind::NotADirectory)?;
            match write::create_dir(&parent, DIRECTORY.as_ref()) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
            let (dir, id) = (platform::open_dir(&parent, DIRECTORY.as_ref())?, new_id());
            let file = write::create(&dir, id.as_ref(), None)?;
            let journal = Self { dir, id, file, written: 0, _parent: Parent(parent) };
            // Until it is locked, another process may take it for that of a dead one.
            if matches!(journal.file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
                return Err(io::ErrorKind::NotFound.into());
            }
            journal.dir.symlink_metadata(&journal.id).map(|_| journal)
        };
        let attempt = || retry_while_in_use(attempt);
        let is_final = |made: &io::Result<Self>| {
            !made.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        std::iter::repeat_with(attempt).take(ATTEMPTS).find(is_final).unwrap_or_else(attempt)
    }

    pub(super) fn ready(&mut self, plan: &Plan) -> io::Result<()> {
        self.append(&(serde_json::to_string(&plan.stamps)? + "\n"))?;
        self.file.sync_data()
    }

    pub(super) fn done(&mut self, plan: &Plan) -> io::Result<()> {
        // A lone step is atomic, so its journal is only for clearing up.
        if plan.stamps.is_empty() {
            return self.append(&format!("[]\n{DONE}")).or(Ok(()));
        }
        let before = self.written as u64;
        // The commit is rolled back if this fails, so it must not count as done.
        self.append(DONE)
            .and_then(|()| self.file.sync_data())
            .inspect_err(|_| _ = self.file.set_len(before))
    }

    fn append(&mut self, text: &str) -> io::Result<()> {
        self.written += text.len();
        if self.written > MAX_BYTES {
            return Err(io::Error::other("the change has too many files; split it"));
        }
        self.file.write_all(text.as_bytes())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let _ = write::remove_file(&self.dir, self.id.as_ref());
    }
}

impl Drop for Parent {
    fn drop(&mut self) {
        let _ = write::remove_dir(&self.0, DIRECTORY.as_ref());
    }
}

/// The directories on the way to a place that exist, the deepest first.
fn parents(place: &Resolved) -> impl Iterator<Item = &Path> {
    place.absolute().ancestors().skip(place.deepest().1.len()).take(place.dirs.len())
}

/// Ends the commits of dead processes whose journals are in the root or on the way to `places`.
/// Gives a note for each that the caller should know of.
pub(super) fn recover(
    root: &Root,
    places: &[Resolved],
    cancel: &CancellationToken,
) -> ToolResult<Vec<String>> {
    let all: BTreeSet<_> = places.iter().flat_map(parents).chain([root.path()]).collect();
    let mut notes = Vec::new();
    for parent in all {
        let found = plan::find(root, &parent.join(DIRECTORY));
        let Some(found) = found.filter(|found| found.metadata().is_some()) else { continue };
        let (mut ids, mut seen) = (Vec::new(), 0);
        let Ok(dir) = found.list(|name, kind| {
            ids.extend(as_id(name).filter(|_| kind == Kind::File));
            seen += 1;
            seen < MAX_JOURNALS
        }) else {
            continue;
        };
        for id in ids {
            error::check_cancelled(cancel)?;
            let Ok(file) = platform::open_file(&dir, id.as_ref()) else { continue };
            if file.try_lock_shared().is_err() {
                continue;
            }
            // One process recovers, and the others wait for it.
            let _only = lock::lock_dir(&dir, Instant::now(), cancel)?;
            if dir.symlink_metadata(&id).is_ok()
                && end(root, parent, &id, &file, &mut notes).is_some()
            {
                let _ = write::remove_file(&dir, id.as_ref());
            }
        }
        drop(dir);
        let _ = found.parent().map(|(dir, name)| write::remove_dir(dir, name));
    }
    Ok(notes)
}

fn as_id(name: &OsStr) -> Option<String> {
    let is_id = |id: &&str| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.to_str().filter(is_id).map(str::to_owned)
}

/// Ends one commit. `None` if the journal is not for this version or this workspace, and must stay.
fn end(root: &Root, parent: &Path, id: &str, file: &File, notes: &mut Vec<String>) -> Option<()> {
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_BYTES as u64)?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64).read_to_end(&mut bytes).ok()?;
    let Some(rest) = bytes.strip_prefix(HEADER.as_bytes()) else {
        return HEADER.as_bytes().starts_with(&bytes).then_some(());
    };
    // A line that was cut off announces nothing.
    let mut lines =
        rest.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let steps: Vec<(String, Action)> =
        serde_json::from_slice(lines.next().unwrap_or(b"[]")).ok()?;
    let stamps = serde_json::from_slice(lines.next().unwrap_or(b"[]")).ok()?;
    let steps = steps.into_iter().map(|(path, action)| {
        Some((parent.join(path), action)).filter(|(path, _)| is_in_reach(root, path))
    });
    let steps = steps.collect::<Option<_>>()?;
    let plan = Plan { id: id.to_owned(), steps, stamps, is_foreign: true };
    if lines.next() == Some(DONE.as_bytes()) {
        notes.extend(plan.clear(root).into_iter().take(1));
        return Some(());
    }
    let result = plan.roll_back(root);
    if result.steps > 0 || !result.left.is_empty() {
        let left = result.summary().map(|left| format!(", but {left}")).unwrap_or_default();
        notes.push(format!("An earlier patch was interrupted, and has been rolled back{left}."));
    }
    Some(())
}

fn is_in_reach(root: &Root, path: &Path) -> bool {
    let escapes = |dir| root.resolve_found(dir).is_err_and(|e| e.code() == code::PATH_ESCAPE);
    path.components().all(|part| part != Component::ParentDir)
        && !is_in_git(root, path)
        && !root.protects(&root.path().join(path))
        && path.parent().is_some_and(|dir| !escapes(dir))
}
