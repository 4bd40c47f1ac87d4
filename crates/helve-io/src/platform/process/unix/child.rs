//! Our end of a server, for async code.

use std::{
    io,
    process::{Command, ExitStatus, Stdio},
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
    process::{ChildStderr, ChildStdin, ChildStdout},
    time::timeout,
};

use super::reaper::{self, KILL_WAIT, Reach, Report, Stopping};

/// A program and its process group. Dropping it stops them, as [`stop`](Self::stop) does.
///
/// What leaves the group is left alone, such as the browser that a server opens for a login.
#[derive(Debug)]
pub struct Child {
    reaper: tokio::process::Child,
    socket: UnixStream,
    report: Option<Report>,
    grace: Duration,
}

impl Child {
    /// Starts `command`, with a pipe for each of its standard streams.
    pub fn spawn(
        mut command: Command,
        grace: Duration,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let stopping = Stopping { reach: Reach::Group, notice: grace, grace };
        // SAFETY: the hook does nothing.
        let socket = unsafe { reaper::attach(&mut command, stopping, Box::new(|| Ok(()))) }?;
        socket.set_nonblocking(true)?;
        let socket = UnixStream::from_std(socket)?;
        let mut reaper = tokio::process::Command::from(command).spawn()?;
        let pipes = reaper.stdin.take().zip(reaper.stdout.take()).zip(reaper.stderr.take());
        let ((stdin, stdout), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { reaper, socket, report: None, grace }, stdin, stdout, stderr))
    }

    /// Resolves once the program itself has ended. It may be cancelled and called again.
    pub async fn exited(&mut self) {
        // The report is written in one piece.
        let mut message = [0; Report::BYTES];
        if self.report.is_none() && matches!(self.socket.read(&mut message).await, Ok(1..)) {
            self.report = Some(Report::decode(message));
        }
    }

    /// Gives the program its grace period to exit, so close its input first. Then the group gets
    /// SIGTERM, and SIGKILL after as long again. Says how the program ended, if it did by itself.
    pub async fn stop(mut self) -> Option<ExitStatus> {
        // It fails only if the reaper has gone already.
        let _ = self.socket.shutdown().await;
        // The reaper needs less, unless something has suspended it.
        let _ = timeout(2 * self.grace + KILL_WAIT, async {
            self.exited().await;
            self.reaper.wait().await
        })
        .await;
        self.report.filter(|report| !report.was_stopped).map(|report| report.status)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::io::{AsyncBufReadExt, BufReader};

    use super::*;

    #[tokio::test]
    async fn stopping_ends_the_group_and_spares_what_has_left_it() -> io::Result<()> {
        // The one that leaves echoes our input, and the one that stays holds standard error.
        let script = "exec 3<&0; setsid sh -c 'echo left; exec cat' <&3 2>&- & sleep 400";
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        let (child, mut stdin, stdout, mut stderr) = Child::spawn(command, Duration::ZERO)?;
        let mut lines = BufReader::new(stdout).lines();
        assert_eq!(lines.next_line().await?.as_deref(), Some("left"));

        assert_eq!(child.stop().await, None);
        stderr.read_to_end(&mut Vec::new()).await?;
        stdin.write_all(b"still here\n").await?;
        assert_eq!(lines.next_line().await?.as_deref(), Some("still here"));
        Ok(())
    }
}
