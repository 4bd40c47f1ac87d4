//! What differs between operating systems: where applications keep settings, and who owns a file.

use std::fs::{File, Metadata, OpenOptions};
use std::path::PathBuf;

pub(super) fn application_settings(home: Option<PathBuf>) -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    if cfg!(windows) {
        named("APPDATA")
    } else if cfg!(target_os = "macos") {
        Some(home?.join("Library/Application Support"))
    } else {
        named("XDG_CONFIG_HOME").or_else(|| Some(home?.join(".config")))
    }
}

/// Makes a new file readable by its owner alone.
#[cfg(unix)]
pub(super) fn keep_private(options: &mut OpenOptions) {
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
}

#[cfg(not(unix))]
pub(super) fn keep_private(_: &mut OpenOptions) {}

/// Under `sudo`, a user's file must stay theirs. Anyone else may only be able to set the group.
#[cfg(unix)]
pub(super) fn copy_owner(from: &Metadata, to: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(to, Some(from.uid()), Some(from.gid()))
        .or_else(|_| fchown(to, None, Some(from.gid())));
}

#[cfg(not(unix))]
pub(super) fn copy_owner(_: &Metadata, _: &File) {}
