//! What one command may do with which paths, whatever means enforces it.

use std::path::{Path, PathBuf};

/// All are absolute, and no parent in them is a symlink. Any other path can only be read.
#[derive(Debug, Clone, Default)]
pub(crate) struct Paths {
    /// These exist, and none lies within another.
    pub(crate) writable: Vec<PathBuf>,
    /// These lie within `writable`, need not exist, and may not be made, changed or moved.
    pub(crate) protected: Vec<PathBuf>,
    /// These exist, and may be neither read nor changed.
    pub(crate) hidden: Vec<PathBuf>,
    /// Folders in whose place commands should have one of their own.
    pub(crate) private: Vec<PathBuf>,
}

pub(crate) fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// The paths in order, less those that lie within another.
pub(super) fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}
