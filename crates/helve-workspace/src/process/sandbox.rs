//! The limits on what commands may write.

use std::{io, path::Path, sync::Arc};

use tempfile::TempDir;

use super::platform;
use crate::fs::Root;

/// The sandbox that a workspace's commands run in. One exists only if the kernel enforces it.
///
/// Commands may write beneath the workspace and [`temp_dir`](Self::temp_dir), and nowhere else.
/// Reading, the network and signals are not confined.
#[derive(Debug, Clone)]
pub struct Sandbox {
    level: String,
    temp_dir: Arc<TempDir>,
    pub(super) rules: Arc<platform::Rules>,
}

impl Sandbox {
    pub(crate) fn new(root: &Root) -> Result<Self, String> {
        Self::enforce(root).map_err(|cause| {
            format!(
                "The sandbox (--sandbox, BASH_SANDBOX) cannot be enforced: {cause}. \
                 Leave it off only if commands may write wherever this user can."
            )
        })
    }

    fn enforce(root: &Root) -> io::Result<Self> {
        let workspace = root.resolve(".").and_then(|root| root.open_dir());
        let workspace = workspace.map_err(|error| io::Error::other(error.message()))?;
        let (rules, temp_dir, level) = platform::confine(&workspace)?;
        Ok(Self { level, temp_dir: Arc::new(temp_dir), rules: Arc::new(rules) })
    }

    /// What enforces it, with the kernel's version of that, such as `landlock-abi-6`.
    pub fn level(&self) -> &str {
        &self.level
    }

    /// The private directory that commands get as `TMPDIR`. It is removed once the workspace is
    /// dropped and its commands have ended.
    pub fn temp_dir(&self) -> &Path {
        self.temp_dir.path()
    }
}
