//! The system calls behind child processes, on Windows.
//!
//! The standard library has no job objects, and cannot look into a pipe without blocking.
#![allow(unsafe_code)]
#![allow(missing_docs, reason = "each public item is described where Unix has it")]

mod child;
mod job;
mod program;
mod tree;

use std::{borrow::Cow, io, process::ExitStatus};

pub use child::Child;
pub use job::{Job, JobHandle};
pub use program::{locate, runnable};

pub const SYSTEM_VARIABLES: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

pub fn variable_key(name: &str) -> Cow<'_, str> {
    name.to_uppercase().into()
}

pub fn posix_line(line: &str) -> Cow<'_, str> {
    let (mut posix, mut quote) = (String::new(), None);
    for character in line.chars() {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            (_, Some(open)) if character == open => quote = None,
            ('\\', None | Some('"')) => posix.push('\\'),
            _ => {}
        }
        posix.push(character);
    }
    posix.into()
}

pub fn signal(_: ExitStatus) -> Option<(i32, String)> {
    None
}

/// The error of a call that has just returned `result`, where zero is a failure.
fn check(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
