//! Our end of a server, for async code.

use std::{
    io,
    process::{Command, ExitStatus, Stdio},
    time::Duration,
};

use tokio::{
    process::{ChildStderr, ChildStdin, ChildStdout},
    time::{sleep, timeout},
};

use super::tree::{KILL_WAIT, TICK, Tree};

#[derive(Debug)]
pub struct Child {
    program: tokio::process::Child,
    tree: Tree,
    grace: Duration,
}

impl Child {
    pub fn spawn(
        mut command: Command,
        grace: Duration,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let tree = Tree::prepare(&mut command)?;
        let mut program = tokio::process::Command::from(command).spawn()?;
        let (handle, id) = program.raw_handle().zip(program.id()).ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: `program` keeps the handle open.
        unsafe { tree.adopt(handle, id) }?;
        let pipes = program.stdin.take().zip(program.stdout.take()).zip(program.stderr.take());
        let ((stdin, stdout), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { program, tree, grace }, stdin, stdout, stderr))
    }

    pub async fn exited(&mut self) {
        let _ = self.program.wait().await;
    }

    pub async fn stop(mut self) -> Option<ExitStatus> {
        let status = timeout(self.grace, self.program.wait()).await;
        self.tree.stop();
        let _ = timeout(KILL_WAIT, async {
            while !self.tree.is_empty() {
                sleep(TICK).await;
            }
        })
        .await;
        status.ok()?.ok()
    }
}
