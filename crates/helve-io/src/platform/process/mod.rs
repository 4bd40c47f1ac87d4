//! Child processes that end with this one, however it dies.
//!
//! On Unix each runs beneath a *reaper*: a small process that adopts what the program orphans, and
//! stops it all once its socket to us is shut, which our own death does too. A [`Job`] is our end
//! of one reaper for a command that is run to its end, and a [`Child`] for a server to talk to.
//!
//! On Windows each is in a job object, whose processes the system ends once our handle is closed.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
