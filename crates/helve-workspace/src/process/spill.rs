//! Output that does not fit a result, kept in `.helve/`.

use std::{
    io::{self, Write},
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, SystemTime},
};

use cap_std::fs::{Dir, File, OpenOptions};

use crate::fs::Root;

const DIRECTORY: &str = ".helve";
const PREFIX: &str = "bash-";
const SUFFIXES: [&str; 2] = [".stdout.log", ".stderr.log"];

/// The start of one stream, in a file.
pub(super) struct Spill {
    file: File,
    room: u64,
    pub(super) path: String,
    pub(super) written: u64,
}

impl Spill {
    pub(super) fn create(root: &Root, stream: &str, room: u64) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);

        unless_it_exists(open(root, ".")?.create_dir(DIRECTORY))?;
        let dir = open(root, DIRECTORY)?;
        // `create_new` follows no link and opens nothing that was there.
        let mut new = OpenOptions::new();
        new.write(true).create_new(true);
        unless_it_exists(
            dir.open_with(".gitignore", &new).and_then(|mut file| file.write_all(b"*\n")),
        )?;
        super::platform::keep_private(&mut new);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let (process, count) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let name = format!("{PREFIX}{now:x}-{process:x}-{count:x}.{stream}.log");
        let file = dir.open_with(&name, &new)?;
        Ok(Self { file, room, path: format!("{DIRECTORY}/{name}"), written: 0 })
    }

    /// Appends what fits. A full disk ends the file as the cap does, and not the command.
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..self.room.min(bytes.len() as u64) as usize];
        if self.file.write_all(bytes).is_ok() {
            self.written += bytes.len() as u64;
            self.room -= bytes.len() as u64;
        } else {
            self.room = 0;
        }
    }
}

/// Removes the spills that have not changed for `age`, and counts them.
pub(crate) fn sweep(root: &Root, age: Duration) -> io::Result<usize> {
    if !open(root, ".")?.symlink_metadata(DIRECTORY).is_ok_and(|found| found.is_dir()) {
        return Ok(0);
    }
    let mut removed = 0;
    for entry in open(root, DIRECTORY)?.entries()? {
        let entry = entry?;
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let is_spill = name.starts_with(PREFIX) && SUFFIXES.iter().any(|end| name.ends_with(end));
        let is_due = |file: cap_std::fs::Metadata| {
            let idle = file.modified().map(|at| at.into_std().elapsed().unwrap_or_default());
            file.is_file() && idle.is_ok_and(|idle| idle >= age)
        };
        if is_spill && entry.metadata().is_ok_and(is_due) {
            match entry.remove_file() {
                Ok(()) => removed += 1,
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(removed)
}

/// Refuses a link, even one that stays inside: our `.gitignore` would hide the user's files there.
fn open(root: &Root, name: &str) -> io::Result<Dir> {
    let resolved = root.resolve(name).ok().filter(|resolved| resolved.shown() == name);
    let dir = resolved.and_then(|resolved| resolved.open_dir().ok());
    dir.ok_or_else(|| io::Error::other(format!("{name} cannot be opened as a plain directory")))
}

fn unless_it_exists(made: io::Result<()>) -> io::Result<()> {
    made.or_else(|e| if e.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(e) })
}
