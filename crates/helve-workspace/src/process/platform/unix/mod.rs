//! The system calls behind commands, on Unix.
//!
//! This is the crate's only `unsafe`. A library cannot start a program of its own to watch a
//! command, so the keeper is a fork that never execs, and Rust has no safe way to fork.
#![allow(unsafe_code)]

mod background;
#[cfg(target_os = "linux")]
mod descendants;
mod job;
mod keeper;
#[cfg(target_os = "linux")]
mod linux;

use std::{
    fs::{File, Permissions},
    io,
    os::{
        fd::BorrowedFd,
        unix::{fs::PermissionsExt, process::ExitStatusExt},
    },
    path::Path,
    process::ExitStatus,
    time::Duration,
};

pub(crate) use background::Background;
use cap_std::fs::{OpenOptions, OpenOptionsExt};
pub(crate) use job::Job;
#[cfg(target_os = "linux")]
pub(crate) use linux::{Confinement, Means};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub(crate) const RUNS_COMMANDS: bool = true;

/// Waits up to `wait` until one of the descriptors can be read or has ended, and says which.
fn readable<const N: usize>(
    descriptors: [Option<BorrowedFd<'_>>; N],
    wait: Option<Duration>,
) -> io::Result<[bool; N]> {
    let open = descriptors.iter().flatten();
    let mut watched: Vec<_> = open.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    match poll(&mut watched, wait.and_then(|wait| Timespec::try_from(wait).ok()).as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut events = watched.iter().map(|fd| !fd.revents().is_empty());
    Ok(descriptors.map(|fd| fd.is_some() && events.next() == Some(true)))
}

/// How many bytes wait in a pipe.
fn unread(pipe: &File) -> usize {
    rustix::io::ioctl_fionread(pipe).map_or(0, |bytes| bytes as usize)
}

pub(crate) fn may_execute(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// Makes a new file readable by its owner alone.
pub(crate) fn keep_private(options: &mut OpenOptions) {
    options.mode(0o600);
}

/// A new directory that only its owner can enter, by a path with no symlink.
pub(crate) fn private_temp_dir() -> io::Result<tempfile::TempDir> {
    let (private, parent) = (Permissions::from_mode(0o700), std::env::temp_dir().canonicalize()?);
    tempfile::Builder::new().prefix("helve-").permissions(private).tempdir_in(parent)
}

/// Whether a program could not start because of the size of its arguments.
pub(crate) fn is_too_long(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::E2BIG)
}

/// The number and name of the signal that ended a process, if one did.
pub(crate) fn signal(status: ExitStatus) -> Option<(i32, String)> {
    status.signal().map(|signal| (signal, signal_name(signal)))
}

fn signal_name(signal: i32) -> String {
    macro_rules! named {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => stringify!($name).to_owned(),)*
                _ => format!("SIG{signal}"),
            }
        };
    }
    named!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV
        SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGIO SIGSYS)
}

/// The result of a C call that gives -1 and sets `errno`.
fn check<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}
