//! Choosing the shell.

use std::path::{Path, PathBuf};

#[derive(Debug)]
pub(crate) struct Shell {
    pub(crate) name: &'static str,
    pub(crate) path: PathBuf,
}

impl Shell {
    /// The `bash` on `PATH`, or else the system's `sh`.
    pub(crate) fn find() -> Self {
        let search = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        // A relative entry would let a file of the workspace stand in for the shell.
        let directories = std::env::split_paths(&search).filter(|path| path.is_absolute());
        match directories.map(|path| path.join("bash")).find(|path| is_program(path)) {
            Some(path) => Self { name: "bash", path },
            None => Self { name: "sh", path: "/bin/sh".into() },
        }
    }
}

fn is_program(path: &Path) -> bool {
    helve_io::process::may_execute(path) && path.is_file()
}
