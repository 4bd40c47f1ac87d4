//! Finding programs.

use std::path::{Path, PathBuf};

use helve_io::process::runnable;

/// The program of this name on `PATH`.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    let search = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    // A relative entry would let a file of the workspace stand in for the program.
    let directories = std::env::split_paths(&search).filter(|path| path.is_absolute());
    directories.map(|path| path.join(name)).find_map(|path| runnable(&path))
}

/// A name on `PATH` or, with a slash, a path from `root`.
pub(crate) fn find_program_from(root: &Path, name: &str) -> Option<PathBuf> {
    if !name.contains(std::path::is_separator) {
        return find_program(name);
    }
    // If it cannot be run, the attempt says why.
    let path = root.join(name);
    runnable(&path).or(Some(path))
}
