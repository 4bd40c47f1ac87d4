//! The system calls behind child processes, on Unix.
//!
//! A library cannot start a program of its own to watch a child, so the reaper is a fork that never
//! execs, and Rust has no safe way to fork.
#![allow(unsafe_code)]

mod child;
#[cfg(target_os = "linux")]
mod descendants;
mod job;
#[cfg(target_os = "macos")]
mod libproc;
#[cfg(any(target_os = "macos", test))]
mod lineage;
mod reaper;
mod streams;
#[cfg(target_os = "linux")]
mod write_log;

use std::{os::unix::process::ExitStatusExt, path::Path, process::ExitStatus};

pub use child::Child;
pub use job::{Job, JobHandle};
pub(crate) use reaper::close_all_from;

/// Whether this process has the permission to run the file.
pub fn may_execute(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// The number and name of the signal that ended a process, if one did.
pub fn signal(status: ExitStatus) -> Option<(i32, String)> {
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
