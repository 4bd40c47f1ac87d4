//! What differs between operating systems in running commands. Only Unix runs them.

#[cfg(not(target_os = "linux"))]
mod no_sandbox;
#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub(crate) use other::*;
#[cfg(unix)]
pub(crate) use unix::*;

#[cfg(not(target_os = "linux"))]
pub(crate) use no_sandbox::{Confinement, Means};
