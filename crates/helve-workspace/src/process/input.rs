//! The standard input of a command that runs as a job.

use std::{
    fs::File,
    io::{self, Write},
    pin::pin,
    task::{self, Poll, Waker},
};

use helve_core::Context;

use super::platform::{InputPipe, input_pipe};

/// Passes on what the job is sent, and never waits for a command that does not read.
pub(crate) struct Input {
    /// Until either side closes it.
    pipe: Option<InputPipe>,
    /// What the pipe has not taken yet. The rest waits with the job, which bounds it.
    pending: Vec<u8>,
}

impl Input {
    /// Also gives the command's end.
    pub(crate) fn new() -> io::Result<(Self, File)> {
        let (theirs, ours) = input_pipe()?;
        Ok((Self { pipe: Some(ours), pending: Vec::new() }, theirs))
    }

    pub(crate) fn feed(&mut self, ctx: &Context) {
        while let Some(pipe) = &mut self.pipe {
            if self.pending.is_empty() {
                match pin!(ctx.input()).poll(&mut task::Context::from_waker(Waker::noop())) {
                    Poll::Ready(Some(text)) => self.pending = text.into_bytes(),
                    Poll::Ready(None) => self.pipe = None,
                    Poll::Pending => return,
                }
                continue;
            }
            match pipe.write(&self.pending) {
                Ok(count) => drop(self.pending.drain(..count)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(_) => self.pipe = None,
            }
        }
    }
}
