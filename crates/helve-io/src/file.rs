//! Files that only their owner may read, and replacing a file all at once.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use crate::platform::file::*;

/// The pauses between attempts on a file that is in use, which add up to about a second.
const PAUSES_MS: [u64; 11] = [1, 2, 4, 8, 16, 32, 64, 128, 256, 256, 256];

/// Who may use a new file.
#[derive(Debug)]
pub enum Access {
    /// Whoever may use any new file of this process.
    Default,
    /// Its owner alone.
    Private,
    /// Whoever may use this other file.
    Like(PathBuf, Metadata),
}

impl Access {
    /// That of the file at `path`, if there is one.
    pub fn like(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::Like(path.to_owned(), metadata))
    }
}

/// Repeats `attempt` for a moment while another program has its file open, as scanners, indexers
/// and editors do on Windows. If that goes on, the error says so.
pub fn retry_while_in_use<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let mut pauses = PAUSES_MS.into_iter();
    loop {
        let error = match attempt() {
            Err(error) => error,
            done => return done,
        };
        match (in_use(&error), pauses.next()) {
            (None, _) => return Err(error),
            (Some(_), Some(pause)) => std::thread::sleep(Duration::from_millis(pause)),
            (Some(cause), None) => return Err(io::Error::other(format!("{cause}: {error}"))),
        }
    }
}

/// A file that is to take another's place. It is removed unless it does.
#[derive(Debug)]
pub struct Draft(PathBuf);

impl Draft {
    /// Puts `bytes` on the disk at `path`, which must be beside the file to replace, and no other
    /// writer's. What a killed writer left there is discarded.
    pub fn write(path: PathBuf, bytes: &[u8], access: Access) -> io::Result<Self> {
        let _ = fs::remove_file(&path);
        let mut file = match &access {
            Access::Default => File::options().write(true).create_new(true).open(&path),
            Access::Private => create_private(&path),
            Access::Like(other, _) => begin_like(&path, other),
        }?;
        let draft = Self(path);
        file.write_all(bytes)?;
        if let Access::Like(_, other) = access {
            finish_like(&file, &other)?;
        }
        file.sync_all()?;
        Ok(draft)
    }

    /// Takes the place of `target`, whose readers see all of the old file or all of the new.
    pub fn replace(self, target: &Path) -> io::Result<()> {
        self.replace_if(target, || true).map(drop)
    }

    /// Like [`replace`](Self::replace), but asks `may` before each attempt, since a program that
    /// has the file open may change it. Says whether the file was replaced.
    pub fn replace_if(self, target: &Path, mut may: impl FnMut() -> bool) -> io::Result<bool> {
        if retry_while_in_use(|| may().then(|| fs::rename(&self.0, target)).transpose())?.is_none()
        {
            return Ok(false);
        }
        // Not every system can flush a folder, and the file is whole either way.
        let _ = target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(true)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
