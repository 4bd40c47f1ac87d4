//! A system with no `fork`. Only a child itself is stopped, not what it started, and no job can exist.
#![allow(missing_docs, reason = "each item is described where Unix has it")]

use std::{
    io,
    path::Path,
    process::{Command, ExitStatus, Stdio},
    time::Duration,
};

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

#[derive(Debug)]
pub struct Child {
    program: tokio::process::Child,
    grace: Duration,
}

impl Child {
    pub fn spawn(
        mut command: Command,
        grace: Duration,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut program = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let pipes = program.stdin.take().zip(program.stdout.take()).zip(program.stderr.take());
        let ((stdin, stdout), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { program, grace }, stdin, stdout, stderr))
    }

    pub async fn exited(&mut self) {
        let _ = self.program.wait().await;
    }

    pub async fn stop(mut self) -> Option<ExitStatus> {
        let status = tokio::time::timeout(self.grace, self.program.wait()).await;
        let _ = self.program.kill().await;
        status.ok()?.ok()
    }
}

#[derive(Debug)]
pub enum Job {}

impl Job {
    pub fn hold(&mut self, _: impl Send + 'static) {
        match *self {}
    }

    pub fn pump(&mut self, _: Option<Duration>, _: impl FnMut(usize, &[u8])) -> io::Result<()> {
        match *self {}
    }

    pub fn flush(&mut self, _: impl FnMut(usize, &[u8])) {
        match *self {}
    }

    pub fn status(&self) -> Option<ExitStatus> {
        match *self {}
    }

    pub fn has_open_streams(&self) -> bool {
        match *self {}
    }

    pub fn is_over(&self) -> bool {
        match *self {}
    }

    pub fn stop(&self) {
        match *self {}
    }

    pub fn handle(&self) -> JobHandle {
        match *self {}
    }
}

#[derive(Debug)]
pub struct JobHandle(());

impl JobHandle {
    pub fn is_dropped(&self) -> bool {
        true
    }

    pub fn stop(&self) {}
}

pub fn may_execute(_: &Path) -> bool {
    false
}

pub fn signal(_: ExitStatus) -> Option<(i32, String)> {
    None
}
