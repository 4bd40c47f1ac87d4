//! A system with no `fork`, where the `bash` tool is not offered and no job can exist.

use std::{io, path::Path, process::ExitStatus, time::Duration};

use cap_std::fs::OpenOptions;
use helve_core::Context;

use crate::process::Launch;

pub(crate) const RUNS_COMMANDS: bool = false;

pub(crate) enum Job {}

impl Job {
    pub(crate) fn start(launch: Launch<'_>) -> io::Result<Self> {
        let Launch { shell, script, cwd, env, confinement, scratch, grace } = launch;
        drop((&shell.path, script, cwd, env, confinement, scratch, grace));
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn pump(
        &mut self,
        _: Option<Duration>,
        _: impl FnMut(usize, &[u8]),
    ) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn flush(&mut self, _: impl FnMut(usize, &[u8])) {
        match *self {}
    }

    pub(crate) fn status(&self) -> Option<ExitStatus> {
        match *self {}
    }

    pub(crate) fn has_open_streams(&self) -> bool {
        match *self {}
    }

    pub(crate) fn is_over(&self) -> bool {
        match *self {}
    }

    pub(crate) fn stop(&self) {
        match *self {}
    }
}

#[derive(Debug, Default)]
pub(crate) struct Background {}

impl Background {
    pub(crate) fn adopt(&self, job: Job, _: &Context, _: impl Fn() + Send + 'static) {
        match job {}
    }
}

pub(crate) fn may_execute(_: &Path) -> bool {
    false
}

pub(crate) fn keep_private(_: &mut OpenOptions) {}

pub(crate) fn private_temp_dir() -> io::Result<tempfile::TempDir> {
    tempfile::tempdir()
}

pub(crate) fn is_too_long(_: &io::Error) -> bool {
    false
}

pub(crate) fn signal(_: ExitStatus) -> Option<(i32, String)> {
    None
}
