//! What commands may use under `/dev`.

use std::path::{Path, PathBuf};

/// The devices that commands may use, by the start of their names. None of them keeps anything.
const DEVICES: [&str; 10] =
    ["null", "zero", "full", "random", "urandom", "nvidia", "dri", "kfd", "dxg", "kvm"];
/// Where POSIX semaphores and shared memory are kept.
pub(super) const SHARED_MEMORY: &str = "/dev/shm";

pub(super) fn devices() -> Vec<PathBuf> {
    let entries = Path::new("/dev").read_dir().into_iter().flatten().flatten();
    let is_open = |entry: &std::fs::DirEntry| {
        let name = entry.file_name();
        name == "tty" || DEVICES.iter().any(|start| name.to_string_lossy().starts_with(start))
    };
    entries.filter(is_open).map(|entry| entry.path()).filter(|path| !path.is_symlink()).collect()
}
