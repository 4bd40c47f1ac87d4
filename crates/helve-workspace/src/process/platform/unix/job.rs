//! Our end of one command: its two streams, and the socket to its keeper.

use std::{
    fs::File,
    io::{self, Read},
    net::Shutdown,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use super::{
    keeper::{self, Report},
    readable, unread,
};
use crate::process::Launch;

/// A pipe's usual capacity.
const CHUNK_BYTES: usize = 64 * 1024;

/// A command and all that it starts. Dropping it stops them.
pub(crate) struct Job {
    keeper: Child,
    pub(super) socket: Arc<UnixStream>,
    /// Standard output and error, until they end.
    pipes: [Option<File>; 2],
    buffer: Vec<u8>,
    report: Option<Report>,
    keeper_is_gone: bool,
    /// Keeps the temporary directory for as long as anything may be using it.
    _scratch: Option<Arc<tempfile::TempDir>>,
}

impl Job {
    pub(crate) fn start(launch: Launch<'_>) -> io::Result<Self> {
        let Launch { shell, script, cwd, env, confinement, scratch, grace } = launch;
        let mut command = Command::new(&shell.path);
        command.arg0(shell.name).args(["-c", "--", script]).env_clear().envs(env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut keeper, socket) = keeper::spawn(command, cwd, confinement, grace)?;
        let pipes = [keeper.stdout.take().map(OwnedFd::from), keeper.stderr.take().map(Into::into)];
        Ok(Self {
            keeper,
            socket: Arc::new(socket),
            pipes: pipes.map(|pipe| pipe.map(File::from)),
            buffer: vec![0; CHUNK_BYTES],
            report: None,
            keeper_is_gone: false,
            _scratch: scratch,
        })
    }

    /// Waits up to `wait` for news, and gives `sink` any output with the index of its stream.
    pub(crate) fn pump(
        &mut self,
        wait: Option<Duration>,
        mut sink: impl FnMut(usize, &[u8]),
    ) -> io::Result<()> {
        let [stdout, stderr] = self.pipes.each_ref().map(|pipe| pipe.as_ref().map(File::as_fd));
        let socket = (!self.keeper_is_gone).then(|| self.socket.as_fd());
        let ready = readable([stdout, stderr, socket], wait)?;
        for stream in (0..2).filter(|stream| ready[*stream]) {
            sink(stream, self.read(stream));
        }
        if ready[2] {
            let mut message = [0; Report::BYTES];
            match (&*self.socket).read_exact(&mut message) {
                Ok(()) => self.report = Some(Report::decode(message)),
                Err(_) => self.keeper_is_gone = true,
            }
        }
        Ok(())
    }

    /// Gives `sink` what is in the pipes now, and no more, however fast they are being filled.
    pub(crate) fn flush(&mut self, mut sink: impl FnMut(usize, &[u8])) {
        for stream in 0..2 {
            let mut left = self.pipes[stream].as_ref().map_or(0, unread);
            while left > 0 && self.pipes[stream].is_some() {
                let bytes = self.read(stream);
                left = left.saturating_sub(bytes.len());
                sink(stream, bytes);
            }
        }
    }

    fn read(&mut self, stream: usize) -> &[u8] {
        match self.pipes[stream].as_mut().map(|pipe| pipe.read(&mut self.buffer)) {
            Some(Ok(count @ 1..)) => return &self.buffer[..count],
            Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => self.pipes[stream] = None,
        }
        &[]
    }

    /// How the shell ended, once it has.
    pub(crate) fn status(&self) -> Option<ExitStatus> {
        self.report.map(|report| report.status)
    }

    pub(crate) fn has_open_streams(&self) -> bool {
        self.pipes.iter().any(Option::is_some)
    }

    /// Whether the keeper has ended or is about to, which it does once no process is left.
    pub(crate) fn is_over(&self) -> bool {
        self.keeper_is_gone || self.report.is_some_and(|report| report.is_last)
    }

    /// Has the keeper stop every process. It does not wait.
    pub(crate) fn stop(&self) {
        stop(&self.socket);
    }
}

pub(super) fn stop(socket: &UnixStream) {
    // It fails only if the keeper has gone already.
    let _ = socket.shutdown(Shutdown::Write);
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
        // The keeper gives up on what it cannot kill, so this ends. It fails if the program
        // ignores SIGCHLD, and then there is nothing to reap.
        let _ = self.keeper.wait();
    }
}
