//! The limits on what commands may write.

use std::{io, path::Path, sync::Arc};

use tempfile::TempDir;

use crate::fs::Root;

/// The sandbox that a workspace's commands run in. One exists only if the kernel enforces it.
///
/// Commands may write beneath the workspace and [`temp_dir`](Self::temp_dir), and nowhere else.
/// Reading, the network and signals are not confined.
#[derive(Debug, Clone)]
pub struct Sandbox {
    level: String,
    temp_dir: Arc<TempDir>,
    #[cfg(target_os = "linux")]
    pub(super) rules: Arc<std::os::fd::OwnedFd>,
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

    #[cfg(target_os = "linux")]
    fn enforce(root: &Root) -> io::Result<Self> {
        use std::os::unix::fs::PermissionsExt;

        let workspace = root.resolve(".").and_then(|root| root.open_dir());
        let workspace = workspace.map_err(|error| io::Error::other(error.message()))?;
        let private = std::fs::Permissions::from_mode(0o700);
        let temp_dir = tempfile::Builder::new().prefix("helve-").permissions(private).tempdir()?;
        let (rules, abi) = super::platform::write_rules(&workspace, temp_dir.path())?;
        let level = format!("landlock-abi-{abi}");
        Ok(Self { level, temp_dir: Arc::new(temp_dir), rules: Arc::new(rules) })
    }

    #[cfg(not(target_os = "linux"))]
    fn enforce(_: &Root) -> io::Result<Self> {
        Err(io::Error::other("it needs Landlock, which only Linux has"))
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
