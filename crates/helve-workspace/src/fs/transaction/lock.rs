//! Keeping writers apart: by path within the process, and by directory between processes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::TryLockError,
    path::PathBuf,
    sync::{Condvar, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use cap_std::fs::Dir;
use helve_core::{CancellationToken, ToolResult};
use helve_io::file::FolderLock;

use crate::{
    error,
    fs::{Resolved, platform},
};

/// How soon a waiter notices that it was cancelled, or that another process is done.
pub(super) const POLL: Duration = Duration::from_millis(10);
/// Any program can lock a directory, for good. After this long, the recheck alone has to do.
const PATIENCE: Duration = Duration::from_secs(30);

/// Shared by all workspaces, since their roots may overlap.
static HELD: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static RELEASED: Condvar = Condvar::new();

pub(super) struct Locks {
    paths: Vec<PathBuf>,
    dirs: Vec<FolderLock>,
}

impl Locks {
    /// Paths are taken all at once and directories in one order, so there can be no deadlock.
    pub(super) fn take(places: &[Resolved], cancel: &CancellationToken) -> ToolResult<Self> {
        let paths: Vec<_> = places.iter().map(|place| place.absolute.clone()).collect();
        let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            error::check_cancelled(cancel)?;
            if !paths.iter().any(|path| held.contains(path)) {
                break;
            }
            held = RELEASED.wait_timeout(held, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        held.extend(paths.iter().cloned());
        drop(held);
        let mut locks = Self { paths, dirs: Vec::new() };

        // A file is replaced by each write, so only its directory can carry a lock.
        let dirs = places
            .iter()
            .map(|place| place.deepest().0)
            .filter_map(|dir| Some((platform::write::identity(&dir.dir_metadata().ok()?)?, dir)));
        let start = Instant::now();
        for dir in dirs.collect::<BTreeMap<_, _>>().into_values() {
            locks.dirs.extend(lock_dir(dir, start, cancel)?);
        }
        Ok(locks)
    }
}

impl Drop for Locks {
    fn drop(&mut self) {
        self.dirs.clear();
        let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        for path in &self.paths {
            held.remove(path);
        }
        RELEASED.notify_all();
    }
}

/// Waits for the lock on a directory until its patience, counted from `start`, runs out.
pub(super) fn lock_dir(
    dir: &Dir,
    start: Instant,
    cancel: &CancellationToken,
) -> ToolResult<Option<FolderLock>> {
    let Ok(dir) = platform::open_dir(dir, ".".as_ref()) else { return Ok(None) };
    let (mut lock, mut pause) = (FolderLock::of(dir.into_std_file()), POLL / 32);
    while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && start.elapsed() < PATIENCE {
        error::check_cancelled(cancel)?;
        thread::sleep(pause);
        pause = POLL.min(pause * 2);
    }
    Ok(Some(lock))
}
