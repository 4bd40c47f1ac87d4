//! Putting staged changes on disk, and taking them back if one fails.
//!
//! Everything new is first written and synced under a temporary name. Only renames follow. What they
//! displace stays under a temporary name until the last is done, and a journal tells which is which.

use std::{
    collections::{BTreeMap, HashSet},
    ffi::{OsStr, OsString},
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use cap_std::fs::Dir;
use helve_core::{
    CancellationToken, Context, Ran, ToolError, ToolResult, code::ABORTED, text::quote,
};
use helve_io::file::retry_while_in_use;

use super::{
    journal::{self, Journal},
    locked_file::{Body, Change, LockedFile},
    plan::{Action, Plan, RolledBack, Stamp, Temporary},
};
use crate::{
    code, error,
    fs::{Root, platform},
};

/// A name in an open directory.
struct Name(Arc<Dir>, OsString);

impl Name {
    fn rename(&self, to: &Self) -> io::Result<()> {
        platform::write::rename(&self.0, &self.1, &to.0, &to.1)
    }

    fn rename_new(&self, to: &Self) -> io::Result<()> {
        platform::write::rename_new(&self.0, &self.1, &to.0, &to.1)
    }

    fn link(&self, to: &Self) -> io::Result<()> {
        platform::write::hard_link(&self.0, &self.1, &to.0, &to.1)
    }
}

struct Commit<'a> {
    slots: &'a [LockedFile],
    plan: Plan,
    /// Absent only for a lone step, which can do without.
    journal: Option<Journal>,
    /// The directories to sync, by path.
    touched: BTreeMap<PathBuf, Arc<Dir>>,
    /// The files that already have their new name. Any other taken from one is a copy.
    moved: HashSet<PathBuf>,
    notes: Vec<String>,
}

pub(super) fn run(
    slots: Vec<LockedFile>,
    root: &Root,
    cancel: &CancellationToken,
) -> ToolResult<Vec<String>> {
    let work = steps(&slots);
    let steps = work.iter().map(|(slot, action)| (slot.place.absolute.clone(), *action)).collect();
    let plan = Plan { id: journal::new_id(), steps, stamps: Vec::new(), is_foreign: false };
    let (journal, touched, moved, notes) = Default::default();
    let mut commit = Commit { slots: &slots, plan, journal, touched, moved, notes };
    if let Some(context) = Context::current() {
        context.__begin_commit();
    }
    let applied = commit.apply(&work, root, cancel);
    let Commit { plan, journal: _journal, touched, notes, .. } = commit;
    // Windows keeps a directory for as long as it is open.
    drop((touched, slots));
    match applied {
        Ok(()) => Ok([notes, plan.clear(root)].concat()),
        Err(error) => Err(with_state(&error, &plan.roll_back(root))),
    }
}

/// A deletion comes last, so that no reader finds a renamed file under neither name, unless its name
/// or its directory's is needed for something new.
fn steps(slots: &[LockedFile]) -> Vec<(&LockedFile, Action)> {
    let puts = || slots.iter().filter(|slot| matches!(slot.change, Some(Change::Put { .. })));
    let paths: HashSet<_> = puts().map(|slot| slot.place.absolute()).collect();
    let parents: HashSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
    let deletions = slots.iter().filter(|slot| matches!(slot.change, Some(Change::Delete)));
    let (mut steps, last): (Vec<_>, Vec<_>) =
        deletions.map(|slot| (slot, Action::Remove)).partition(|(slot, _)| {
            let path = slot.place.absolute();
            parents.contains(path) || path.ancestors().any(|dir| paths.contains(dir))
        });
    for slot in puts() {
        steps.extend(slot.is_dir().then_some((slot, Action::Remove)));
        let create = Action::Create(slot.place.deepest().1.len() - 1);
        steps.push((slot, if slot.exists() && !slot.is_dir() { Action::Replace } else { create }));
    }
    steps.extend(last);
    steps
}

impl Commit<'_> {
    fn apply(
        &mut self,
        steps: &[(&LockedFile, Action)],
        root: &Root,
        cancel: &CancellationToken,
    ) -> ToolResult<()> {
        error::check_cancelled(cancel)?;
        let Some((first, _)) = steps.first() else { return Ok(()) };
        let is_lone = steps.len() == 1;
        match Journal::begin(root, &mut self.plan, &first.place) {
            Err(error) if !is_lone => return Err(unrecorded(error)),
            journal => self.journal = journal.ok(),
        }
        let mut stamps = Vec::new();
        for (step, (slot, action)) in steps.iter().enumerate() {
            stamps.push(if *action == Action::Remove {
                None
            } else {
                self.stage(step, slot, is_lone)?
            });
            error::check_cancelled(cancel)?;
        }
        if let Some(journal) = self.journal.as_mut().filter(|_| !is_lone) {
            self.plan.stamps = stamps;
            journal.ready(&self.plan).map_err(unrecorded)?;
        }

        // From here, going on is as quick as going back, so a cancellation comes too late.
        for (step, (slot, action)) in steps.iter().enumerate() {
            self.make(step, slot, *action, is_lone)?;
        }
        for dir in self.touched.values() {
            let dir = platform::open_dir(dir, OsStr::new("."));
            let _ = dir.and_then(|dir| dir.into_std_file().sync_all());
        }
        self.journal.as_mut().map_or(Ok(()), |journal| journal.done(&self.plan)).map_err(unrecorded)
    }

    /// A step's temporary name. The deepest parent that exists is on the file system of the slot.
    fn temporary(&self, step: usize, slot: &LockedFile, which: Temporary) -> Name {
        Name(slot.place.dirs[slot.place.dirs.len() - 1].clone(), self.plan.name(step, which))
    }

    /// Gets a step's new file ready, and gives its stamp.
    fn stage(
        &mut self,
        step: usize,
        slot: &LockedFile,
        is_lone: bool,
    ) -> ToolResult<Option<Stamp>> {
        let Some(Change::Put { body, like, executable }) = &slot.change else { return Ok(None) };
        let new = self.temporary(step, slot, Temporary::New);
        self.prepare(slot, &new, body, like.map(|like| &self.slots[like]), *executable)?;
        if !is_lone {
            // Where there are no hard links, only a kill finds the commit unable to go back.
            let _ = new.link(&self.temporary(step, slot, Temporary::Link));
        }
        let found = new.0.symlink_metadata(&new.1).map_err(|error| failure(slot, &error))?;
        Ok(Some(Stamp::of(&found)))
    }

    /// Makes the new file under a temporary name.
    fn prepare(
        &mut self,
        slot: &LockedFile,
        new: &Name,
        body: &Body,
        like: Option<&LockedFile>,
        executable: Option<bool>,
    ) -> ToolResult<()> {
        let failed = |error| failure(slot, &error);
        if let Body::Symlink(target) = body {
            return platform::write::symlink(target, &new.0, &new.1).map_err(failed);
        }
        // A file that only moves stays the same file, with its hard links and its times.
        if let (Body::Original, None, Some(like)) = (body, executable, like)
            && matches!(like.change, Some(Change::Delete))
            && let Some((dir, name)) = like.place.parent()
            && self.moved.insert(like.place.absolute.clone())
            && platform::write::hard_link(dir, name, &new.0, &new.1).is_ok()
        {
            return Ok(());
        }
        let old = like.map(|like| like.place.open_file()).transpose()?.map(|(file, _)| file);
        let mut file = platform::write::create(&new.0, &new.1, old.as_ref()).map_err(failed)?;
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
        file.sync_all().map_err(failed)
    }

    fn make(
        &mut self,
        step: usize,
        slot: &LockedFile,
        action: Action,
        is_lone: bool,
    ) -> ToolResult<()> {
        let failed = |error| failure(slot, &error);
        let [new, old] = [Temporary::New, Temporary::Old].map(|it| self.temporary(step, slot, it));
        let own = self.make_parents(slot).map_err(failed)?;
        // The old file gets a second name, so that its first is never missing.
        if action == Action::Replace && !is_lone && own.link(&old).is_err() {
            match slot.is_symlink() {
                true => {
                    self.prepare(slot, &old, &Body::Symlink(slot.read()?.to_vec()), None, None)?
                }
                false => self.prepare(slot, &old, &Body::Original, Some(slot), None)?,
            }
        }
        // A program that has the file open may change it, so each attempt checks again.
        let attempt = || {
            if !slot.is_dir()
                && let Err(conflict) = slot.recheck()
            {
                return Ok(Err(conflict));
            }
            match action {
                Action::Create(_) => new.rename_new(&own),
                Action::Replace => new.rename(&own),
                Action::Remove => own.rename_new(&old),
            }
            .map(Ok)
        };
        retry_while_in_use(attempt).map_err(failed)?
    }

    /// The slot's own name, in a parent that now exists.
    fn make_parents(&mut self, slot: &LockedFile) -> io::Result<Name> {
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
            match platform::write::create_dir(&dir, name) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
            dir = Arc::new(platform::enter(&dir, name)?);
        }
        self.touched.entry(path).or_insert_with(|| dir.clone());
        Ok(Name(dir, names[names.len() - 1].clone()))
    }
}

/// Adds to an error what state the files are in.
fn with_state(cause: &ToolError, result: &RolledBack) -> ToolError {
    let state = match (result.steps, result.summary()) {
        (0, None) => "Nothing was changed.".to_owned(),
        (_, None) => "The changes made before that were rolled back.".to_owned(),
        (_, Some(left)) => format!("Not all could be rolled back: {left}."),
    };
    let error = ToolError::new(cause.code(), format!("{} {state}", cause.message()));
    // A commit is cancelled only before its first step.
    let error = if cause.code() == ABORTED { error.with_ran(Ran::No) } else { error };
    cause.details().iter().fold(error, |error, (key, value)| error.with_detail(key, value.clone()))
}

fn unrecorded(error: io::Error) -> ToolError {
    let message =
        format!("The journal that makes the change all or nothing cannot be written: {error}.");
    ToolError::new(code::IO_ERROR, message)
}

fn failure(slot: &LockedFile, error: &io::Error) -> ToolError {
    let predicate = match error.kind() {
        io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound => return slot.conflict(),
        io::ErrorKind::PermissionDenied => {
            format!("cannot be made, replaced or removed in {}: {error}.", slot.folder())
        }
        io::ErrorKind::ResourceBusy => {
            format!("cannot be replaced: {error}. If it is mounted on its own, mount its folder.")
        }
        _ => format!("cannot be written: {error}."),
    };
    error::about(code::IO_ERROR, &slot.place.given, &predicate)
}
