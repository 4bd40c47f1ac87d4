//! What differs between operating systems in running commands.

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod no_sandbox;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(crate) use no_sandbox::{Confinement, Means};

pub(crate) const IS_MACOS: bool = cfg!(target_os = "macos");
