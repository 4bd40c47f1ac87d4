//! Having installs take turns, so that none overwrites what another has just added.

use std::fs::TryLockError;
use std::path::Path;
use std::time::{Duration, Instant};

use helve_io::file::FolderLock;

const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(5);

/// Holds `folder` until the result is dropped or the process ends. The lock is on the folder
/// itself: a config is replaced by another file, and a lock file would be left behind.
///
/// Where a folder cannot be locked this gives `None`, and what is left is the check, just before a
/// file is replaced, that it has not changed.
pub(super) fn folder(folder: &Path) -> Result<Option<FolderLock>, String> {
    let Ok(mut handle) = FolderLock::at(folder) else { return Ok(None) };
    let began = Instant::now();
    loop {
        match handle.try_lock() {
            Ok(()) => return Ok(Some(handle)),
            Err(TryLockError::Error(_)) => return Ok(None),
            Err(TryLockError::WouldBlock) if began.elapsed() < PATIENCE => {
                std::thread::sleep(PAUSE)
            }
            Err(TryLockError::WouldBlock) => {
                let (folder, seconds) = (folder.display(), PATIENCE.as_secs());
                return Err(format!(
                    "another program kept {folder} locked for {seconds} s; try again"
                ));
            }
        }
    }
}
