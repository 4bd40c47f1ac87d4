//! All that is needed to start a command.

use std::{ffi::OsString, io, process::Command, sync::Arc, time::Duration};

use cap_std::fs::Dir;
use helve_io::process::Job;
use tempfile::TempDir;

use super::{
    Shell,
    platform::{self, Confinement},
};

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

impl Launch<'_> {
    pub(crate) fn start(self) -> io::Result<Job> {
        let Self { shell, script, cwd, env, confinement, scratch, grace } = self;
        let mut command = Command::new(&shell.path);
        command.args(["-c", "--", script]).env_clear().envs(env);
        let mut job = platform::start(command, shell.name, cwd, confinement, grace)?;
        job.hold(scratch);
        Ok(job)
    }
}
