//! Our end of one command: its two streams, and the socket to its reaper.

use std::{
    any::Any,
    io::{self, Read},
    net::Shutdown,
    os::{fd::AsFd, unix::net::UnixStream},
    process::{Child, Command, ExitStatus},
    sync::{Arc, Weak},
    time::Duration,
};

use super::{
    reaper::{self, Reach, Report, Stopping},
    streams::{Streams, readable},
};

/// A command and all that it starts. Dropping it stops them.
#[derive(Debug)]
pub struct Job {
    reaper: Child,
    socket: Arc<UnixStream>,
    streams: Streams,
    report: Option<Report>,
    reaper_is_gone: bool,
    held: Vec<Box<dyn Any + Send>>,
}

impl Job {
    /// Starts `command` with the input that it has been given. `grace` is the time between SIGTERM and SIGKILL, and
    /// `before_exec` runs last in the command's own process.
    ///
    /// # Safety
    /// `before_exec` runs after a fork, so it must only make system calls.
    pub unsafe fn start(
        mut command: Command,
        grace: Duration,
        before_exec: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let streams = Streams::attach(&mut command)?;
        let stopping = Stopping { reach: Reach::Descendants, notice: Duration::ZERO, grace };
        // SAFETY: the caller's promise.
        let socket = unsafe { reaper::attach(&mut command, stopping, Box::new(before_exec)) }?;
        let reaper = command.spawn()?;
        Ok(Self {
            reaper,
            socket: Arc::new(socket),
            streams,
            report: None,
            reaper_is_gone: false,
            held: Vec::new(),
        })
    }

    /// Drops `value` only once the processes have ended, as they may be using it.
    pub fn hold(&mut self, value: impl Send + 'static) {
        self.held.push(Box::new(value));
    }

    /// Waits up to `wait` for news, and gives `sink` any output, in the order written, with the
    /// index of its stream.
    pub fn pump(
        &mut self,
        wait: Option<Duration>,
        sink: impl FnMut(usize, &[u8]),
    ) -> io::Result<()> {
        let [stdout, stderr] = self.streams.open();
        let socket = (!self.reaper_is_gone).then(|| self.socket.as_fd());
        let ready = readable([stdout, stderr, socket], wait)?;
        if ready[0] || ready[1] {
            self.streams.read(sink);
        }
        if ready[2] {
            let mut message = [0; Report::BYTES];
            match (&*self.socket).read_exact(&mut message) {
                Ok(()) => self.report = Some(Report::decode(message)),
                Err(_) => self.reaper_is_gone = true,
            }
        }
        Ok(())
    }

    /// Gives `sink` what is in the pipes now, and soon returns however fast they are being filled.
    pub fn flush(&mut self, sink: impl FnMut(usize, &[u8])) {
        self.streams.read(sink);
    }

    /// How the command itself ended, once it has.
    pub fn status(&self) -> Option<ExitStatus> {
        self.report.map(|report| report.status)
    }

    /// Whether more output may come.
    pub fn has_open_streams(&self) -> bool {
        self.streams.open().iter().any(Option::is_some)
    }

    /// Whether the reaper has ended or is about to, which it does once no process is left.
    pub fn is_over(&self) -> bool {
        self.reaper_is_gone || self.report.is_some_and(|report| report.is_last)
    }

    /// Has the reaper stop every process. It does not wait.
    pub fn stop(&self) {
        stop(&self.socket);
    }

    /// A way to stop it from another thread.
    pub fn handle(&self) -> JobHandle {
        JobHandle(Arc::downgrade(&self.socket))
    }
}

/// Refers to a [`Job`], without keeping it.
#[derive(Debug)]
pub struct JobHandle(Weak<UnixStream>);

impl JobHandle {
    /// Whether the job is gone.
    pub fn is_dropped(&self) -> bool {
        self.0.strong_count() == 0
    }

    /// As [`Job::stop`].
    pub fn stop(&self) {
        self.0.upgrade().inspect(|socket| stop(socket));
    }
}

fn stop(socket: &UnixStream) {
    // It fails only if the reaper has gone already.
    let _ = socket.shutdown(Shutdown::Write);
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
        // The reaper gives up on what it cannot kill, so this ends. It fails if the program
        // ignores SIGCHLD, and then there is nothing to reap.
        let _ = self.reaper.wait();
    }
}
