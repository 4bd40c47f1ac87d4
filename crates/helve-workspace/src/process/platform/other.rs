//! A system with no `fork`, where the `bash` tool is not offered and no job can exist.

use std::{fs::File, io, process::Command, time::Duration};

use cap_std::fs::{Dir, OpenOptions};
use helve_io::process::Job;

use super::no_sandbox::Confinement;

pub(crate) const RUNS_COMMANDS: bool = false;

pub(crate) fn start(
    _: Command,
    _: &str,
    _: Dir,
    _: Option<Confinement>,
    _: Duration,
) -> io::Result<Job> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn input_pipe() -> io::Result<(File, File)> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn keep_private(_: &mut OpenOptions) {}

pub(crate) fn private_temp_dir() -> io::Result<tempfile::TempDir> {
    tempfile::tempdir()
}
