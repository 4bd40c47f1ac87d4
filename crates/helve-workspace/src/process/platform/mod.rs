//! What differs between operating systems in running commands. Only Unix runs them.

#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub(crate) use other::*;
#[cfg(unix)]
pub(crate) use unix::*;

/// Only Linux has a sandbox.
#[cfg(not(target_os = "linux"))]
mod no_rules {
    use std::io;

    #[derive(Debug)]
    pub(crate) enum Rules {}

    pub(crate) fn confine(_: &cap_std::fs::Dir) -> io::Result<(Rules, tempfile::TempDir, String)> {
        Err(io::Error::other("it needs Landlock, which only Linux has"))
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) use no_rules::{Rules, confine};
