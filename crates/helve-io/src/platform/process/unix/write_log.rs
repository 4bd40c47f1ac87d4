//! Which of a command's two pipes each of its writes went to, in order.
//!
//! Linux can queue a signal for each write to a pipe, and the writer notices nothing of it. Sockets
//! would keep the order too, but `/dev/stderr` cannot open one. So would pipes that hold a single
//! write, but Node loses what a pipe has not taken when it exits.

use std::{
    fs::File,
    io::{self, Read},
    mem::{offset_of, zeroed},
    os::fd::{AsRawFd, FromRawFd, RawFd},
    ptr::null_mut,
    sync::mpsc::{Receiver, Sender, channel},
};

use libc::{c_int, signalfd_siginfo};

use super::reaper::check;

/// From `<asm-generic/fcntl.h>`.
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;
const RECORD_BYTES: usize = size_of::<signalfd_siginfo>();
/// The most writes in one answer, however fast they come.
const MAX_WRITES: usize = 1 << 16;

/// The signals go to a thread of its own, which blocks them all its life. So none can reach the
/// rest of the program.
#[derive(Debug)]
pub(super) struct WriteLog {
    ask: Sender<()>,
    answers: Receiver<Vec<usize>>,
}

impl WriteLog {
    /// Watches the reading ends of two pipes. There is none if the system refuses.
    pub(super) fn start(pipes: [&File; 2]) -> Option<Self> {
        let pipes = pipes.map(File::as_raw_fd);
        let ((ask, asked), (answer, answers)) = (channel(), channel());
        let serve = move || {
            let Ok(signals) = subscribe(pipes) else { return };
            while answer.send(drain(&signals, pipes)).is_ok() && asked.recv().is_ok() {}
        };
        std::thread::Builder::new().name("helve-writes".to_owned()).spawn(serve).ok()?;
        // The pipes stay borrowed until the thread has done with them.
        answers.recv().ok().map(|_| Self { ask, answers })
    }

    /// The stream of each write since the last time. The end of a pipe counts as one more.
    pub(super) fn take(&self) -> Vec<usize> {
        self.ask.send(()).ok().and_then(|()| self.answers.recv().ok()).unwrap_or_default()
    }
}

fn subscribe(pipes: [RawFd; 2]) -> io::Result<File> {
    // SAFETY: the set is initialised, each pointer outlives its call, the pipes are open, and the
    // new descriptor has no other owner.
    unsafe {
        let mut set = zeroed();
        // A full queue gives SIGIO instead, which must be blocked too.
        libc::sigfillset(&mut set);
        libc::pthread_sigmask(libc::SIG_SETMASK, &set, null_mut());
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGRTMIN());
        let signals = check(libc::signalfd(-1, &set, libc::SFD_NONBLOCK | libc::SFD_CLOEXEC))?;
        let signals = File::from_raw_fd(signals);
        let owner = [F_OWNER_TID, libc::syscall(libc::SYS_gettid) as c_int];
        for pipe in pipes {
            check(libc::fcntl(pipe, F_SETOWN_EX, owner.as_ptr()))?;
            check(libc::fcntl(pipe, F_SETSIG, libc::SIGRTMIN()))?;
            check(libc::fcntl(pipe, libc::F_SETFL, libc::O_ASYNC | libc::O_NONBLOCK))?;
        }
        Ok(signals)
    }
}

fn drain(mut signals: &File, pipes: [RawFd; 2]) -> Vec<usize> {
    let (mut writes, mut buffer) = (Vec::new(), [0; 64 * RECORD_BYTES]);
    while writes.len() < MAX_WRITES
        && let Ok(count @ 1..) = signals.read(&mut buffer)
    {
        writes.extend(buffer[..count].chunks(RECORD_BYTES).filter_map(|record| {
            let pipe = record.get(offset_of!(signalfd_siginfo, ssi_fd)..)?.first_chunk()?;
            pipes.iter().position(|ours| *ours == RawFd::from_ne_bytes(*pipe))
        }));
    }
    writes
}
