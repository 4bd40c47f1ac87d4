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

use std::{
    borrow::Cow,
    ffi::OsString,
    io,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::ExitStatus,
};

pub use child::Child;
pub use job::{Job, JobHandle};
pub(crate) use reaper::close_all_from;

/// The variables that the system's own libraries need, beyond `PATH`.
pub const SYSTEM_VARIABLES: &[&str] = &[];

/// A variable's name, in the form that is equal where the system takes two names for the same.
pub fn variable_key(name: &str) -> Cow<'_, str> {
    name.into()
}

/// A command line as it is typed on this system, ready to be split by the rules of a POSIX shell.
/// On Windows a backslash belongs to a path, and escapes nothing.
pub fn posix_line(line: &str) -> Cow<'_, str> {
    line.into()
}

/// The file that this process can run as `path`. Windows adds an extension from `PATHEXT`.
pub fn runnable(path: &Path) -> Option<PathBuf> {
    let may_execute = rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    (may_execute && path.is_file()).then(|| path.to_owned())
}

/// What to start for the program `name`, which is to get the variables `env` and work in `dir`.
/// Unix does that search itself, as it starts the program.
pub fn locate(
    name: &Path,
    _env: &[(OsString, OsString)],
    _dir: Option<&Path>,
) -> io::Result<PathBuf> {
    Ok(name.to_owned())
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
