//! All that is needed to start a command.

use std::{
    ffi::OsString,
    fs::File,
    io,
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use cap_std::fs::Dir;
use helve_io::process::Job;
use tempfile::TempDir;

use super::platform::{self, Confinement};

/// A program, and what it is given.
pub(crate) struct CommandLine<'a> {
    /// What it is called in messages, and in its own first argument.
    pub(crate) name: &'a str,
    pub(crate) path: &'a Path,
    pub(crate) args: Arguments<'a>,
    /// Without one, its input is empty.
    pub(crate) stdin: Option<File>,
}

pub(crate) enum Arguments<'a> {
    Words(&'a [String]),
    /// For a shell, each of which has its own way to take one.
    Script(&'a str),
}

pub(crate) struct Launch<'a> {
    pub(crate) line: CommandLine<'a>,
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
        let Self { line, cwd, env, confinement, scratch, grace } = self;
        let mut command = match &confinement {
            Some(confinement) => confinement.command(line.path),
            None => Command::new(line.path),
        };
        command.env_clear().envs(env);
        match line.args {
            Arguments::Words(words) => _ = command.args(words),
            Arguments::Script(script) => platform::give_script(&mut command, line.name, script)?,
        }
        command.stdin(line.stdin.map_or_else(Stdio::null, Stdio::from));
        let mut job = platform::start(command, line.name, cwd, confinement, grace)?;
        job.hold(scratch);
        Ok(job)
    }
}
