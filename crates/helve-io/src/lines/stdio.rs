//! Standard input and output as a private channel.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::platform::stdio as platform;

/// The process's standard input and output, taken for a protocol's use alone.
///
/// From the claim on, whatever else the process or its children print goes to standard error, and whatever
/// else reads standard input finds it empty. Claim before any set-up that might print.
#[derive(Debug)]
pub struct Stdio {
    pub(super) input: File,
    pub(super) output: File,
}

impl Stdio {
    /// Takes standard input and output for the rest of the process's life.
    ///
    /// # Errors
    ///
    /// If they have been claimed before, or cannot be duplicated.
    pub fn claim() -> io::Result<Self> {
        static CLAIMED: AtomicBool = AtomicBool::new(false);
        if CLAIMED.swap(true, Ordering::Relaxed) {
            return Err(io::Error::new(
                io::ErrorKind::ResourceBusy,
                "standard input and output have already been claimed; a process can serve on them once",
            ));
        }
        let (input, output) = platform::claim()?;
        Ok(Self { input, output })
    }
}
