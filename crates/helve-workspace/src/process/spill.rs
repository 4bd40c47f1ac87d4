//! Output that does not fit a result, kept in `.helve/` for as long as it can be asked for.

use std::{
    collections::VecDeque,
    io::{self, Write},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use cap_std::fs::{Dir, File, OpenOptions};

use crate::{fs::Root, mutex::lock};

pub(super) const DIRECTORY: &str = ".helve";
const IGNORE_FILE: &str = ".gitignore";
const IGNORE_ALL: &[u8] = b"*\n";
const PREFIX: &str = "bash-";
const SUFFIXES: [&str; 3] = [".output.log", ".stdout.log", ".stderr.log"];
/// How many files one workspace keeps, at up to three a command. The oldest that is not being
/// written makes room, but those that are take the place of half the others at most.
const MAX_FILES: usize = 96;
/// How long a file stays that its workspace did not remove.
const MAX_AGE: Duration = Duration::from_hours(24);

/// The files of one workspace. Dropping it removes them.
#[derive(Debug)]
pub(crate) struct Spills {
    max_bytes: u64,
    /// Whether they stay for a later process to read.
    keep: bool,
    made: Mutex<Option<(Dir, VecDeque<Made>)>>,
}

#[derive(Debug)]
struct Made {
    name: String,
    file: Weak<File>,
}

impl Made {
    fn is_in_use(&self) -> bool {
        self.file.strong_count() > 0
    }
}

/// The start of one stream, in a file.
pub(super) struct Spill {
    file: Arc<File>,
    room: u64,
    /// Whether a NUL is saved as a space, since the file tools would take the file for binary.
    pub(super) is_text: bool,
    pub(super) path: String,
    pub(super) written: u64,
}

impl Spills {
    pub(crate) fn new(max_bytes: u64, keep: bool) -> Self {
        Self { max_bytes, keep, made: Mutex::default() }
    }

    pub(super) fn create(&self, root: &Root, stream: &str) -> io::Result<Spill> {
        static COUNT: AtomicU64 = AtomicU64::new(0);

        let mut made = lock(&self.made);
        let top = open_root(root)?;
        let dir = folder(&top)?;
        let mut new = new_file();
        super::platform::keep_private(&mut new);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let (process, count) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let name = format!("{PREFIX}{now:x}-{process:x}-{count:x}.{stream}.log");
        let file = Arc::new(dir.open_with(&name, &new)?);
        let path = format!("{DIRECTORY}/{name}");
        let (_, names) = made.get_or_insert((top, VecDeque::new()));
        // A file that is in use is as new as any, so it also outlasts its command.
        let (in_use, idle): (Vec<_>, Vec<_>) = names.drain(..).partition(Made::is_in_use);
        names.extend(idle);
        let room = (MAX_FILES - 1).saturating_sub(in_use.len()).max(MAX_FILES / 2);
        for oldest in names.drain(..names.len().saturating_sub(room)) {
            let _ = dir.remove_file(oldest.name);
        }
        names.extend(in_use);
        names.push_back(Made { name, file: Arc::downgrade(&file) });
        Ok(Spill { file, room: self.max_bytes, is_text: false, path, written: 0 })
    }

    /// Removes what was left long ago, by a single call or by a program that was killed.
    pub(crate) fn remove_stale(&self, root: &Root) {
        let made = lock(&self.made);
        let files = || made.iter().flat_map(|(_, files)| files);
        let is_in_use = |name: &str| files().any(|file| file.name == name && file.is_in_use());
        // The command matters more, and `sweep` reports the cause to whoever asks.
        let _ = sweep_except(root, MAX_AGE, is_in_use);
    }

    pub(crate) fn remove_own(&self) {
        let made = lock(&self.made).take();
        let Some((top, names)) = made.filter(|_| !self.keep) else { return };
        let Ok(dir) = open_folder(&top) else { return };
        names.iter().for_each(|made| drop(dir.remove_file(&made.name)));
        remove_if_unused(&top, &dir);
    }
}

impl Drop for Spills {
    fn drop(&mut self) {
        self.remove_own();
    }
}

impl Spill {
    /// Appends what fits. A full disk ends the file as the cap does, and not the command.
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..self.room.min(bytes.len() as u64) as usize];
        let written = if self.is_text && bytes.contains(&0) {
            let spaced = bytes.iter().map(|&byte| if byte == 0 { b' ' } else { byte });
            (&*self.file).write_all(&spaced.collect::<Vec<_>>())
        } else {
            (&*self.file).write_all(bytes)
        };
        if written.is_ok() {
            self.written += bytes.len() as u64;
            self.room -= bytes.len() as u64;
        } else {
            self.room = 0;
        }
    }
}

/// Removes the spills that have not changed for `age`, and counts them.
pub(crate) fn sweep(root: &Root, age: Duration) -> io::Result<usize> {
    sweep_except(root, age, |_| false)
}

fn sweep_except(root: &Root, age: Duration, is_kept: impl Fn(&str) -> bool) -> io::Result<usize> {
    let top = open_root(root)?;
    if !top.symlink_metadata(DIRECTORY).is_ok_and(|found| found.is_dir()) {
        return Ok(0);
    }
    let (dir, mut removed) = (open_folder(&top)?, 0);
    for entry in dir.entries()? {
        let entry = entry?;
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let is_spill = name.starts_with(PREFIX) && SUFFIXES.iter().any(|end| name.ends_with(end));
        let is_due = |file: cap_std::fs::Metadata| {
            let idle = file.modified().map(|at| at.into_std().elapsed().unwrap_or_default());
            file.is_file() && idle.is_ok_and(|idle| idle >= age)
        };
        if is_spill && !is_kept(&name) && entry.metadata().is_ok_and(is_due) {
            match entry.remove_file() {
                Ok(()) => removed += 1,
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
    }
    if removed > 0 {
        remove_if_unused(&top, &dir);
    }
    Ok(removed)
}

/// Opens `.helve` in `top`, and first makes it, ignored by git, if it is missing.
pub(super) fn folder(top: &Dir) -> io::Result<Dir> {
    unless_it_exists(top.create_dir(DIRECTORY))?;
    let dir = open_folder(top)?;
    let made = dir.open_with(IGNORE_FILE, &new_file());
    unless_it_exists(made.and_then(|mut file| file.write_all(IGNORE_ALL)))?;
    Ok(dir)
}

fn remove_if_unused(top: &Dir, dir: &Dir) {
    let is_ours = |file: cap_std::fs::Metadata| file.len() == IGNORE_ALL.len() as u64;
    if dir.entries().is_ok_and(|entries| entries.count() == 1)
        && dir.symlink_metadata(IGNORE_FILE).is_ok_and(is_ours)
    {
        let _ = dir.remove_file(IGNORE_FILE).and_then(|()| top.remove_dir(DIRECTORY));
    }
}

fn open_root(root: &Root) -> io::Result<Dir> {
    let opened = root.resolve(".").and_then(|root| root.open_dir());
    opened.map_err(|error| io::Error::other(error.message()))
}

/// Refuses a link, even one that stays inside: our `.gitignore` would hide the user's files there.
fn open_folder(top: &Dir) -> io::Result<Dir> {
    if !top.symlink_metadata(DIRECTORY)?.is_dir() {
        return Err(io::Error::other(format!("{DIRECTORY} is not a plain directory")));
    }
    top.open_dir(DIRECTORY)
}

/// These options follow no link, and open nothing that was there.
fn new_file() -> OpenOptions {
    OpenOptions::new().write(true).create_new(true).clone()
}

fn unless_it_exists(made: io::Result<()>) -> io::Result<()> {
    made.or_else(|e| if e.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(e) })
}
