//! All that is needed to start a command.

use std::{ffi::OsString, time::Duration};

use cap_std::fs::Dir;

use super::{Sandbox, Shell};

pub(crate) struct Launch<'a> {
    pub(crate) shell: &'a Shell,
    pub(crate) script: &'a str,
    pub(crate) cwd: Dir,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) sandbox: Option<&'a Sandbox>,
    /// The time between SIGTERM and SIGKILL.
    pub(crate) grace: Duration,
}
