//! What differs between operating systems in running commands. Only Unix runs them.

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod no_sandbox;
#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub(crate) use other::*;
#[cfg(unix)]
pub(crate) use unix::*;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(crate) use no_sandbox::{Confinement, Means};

pub(crate) const IS_MACOS: bool = cfg!(target_os = "macos");
