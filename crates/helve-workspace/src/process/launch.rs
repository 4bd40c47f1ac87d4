//! All that is needed to start a command.

use std::{ffi::OsString, sync::Arc, time::Duration};

use cap_std::fs::Dir;
use tempfile::TempDir;

use super::{Shell, platform::Confinement};

pub(crate) struct Launch<'a> {
    pub(crate) shell: &'a Shell,
    pub(crate) script: &'a str,
    pub(crate) cwd: Dir,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) confinement: Option<Confinement>,
    /// A directory to keep for as long as the command may be using it.
    pub(crate) scratch: Option<Arc<TempDir>>,
    /// The time between SIGTERM and SIGKILL.
    pub(crate) grace: Duration,
}
