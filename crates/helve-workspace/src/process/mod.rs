//! Running commands.
//!
//! Each command runs under a *keeper*: a small process that adopts all that the command orphans,
//! and stops it all once its socket to us is shut, which our own death does too. A [`Job`] is our
//! end of one keeper, and [`Background`] holds the jobs that have outlived their call.

#[cfg(unix)]
mod background;
mod capture;
mod environment;
mod excerpt;
#[cfg(unix)]
mod job;
#[cfg(unix)]
mod platform;
mod sandbox;
mod shell;
mod spill;

#[cfg(unix)]
pub(crate) use background::Background;
pub(crate) use capture::{Capture, Shown};
pub(crate) use environment::EnvFilter;
#[cfg(unix)]
pub(crate) use job::{Job, Launch};
#[cfg(unix)]
pub(crate) use platform::{is_too_long, signal_name};
pub use sandbox::Sandbox;
pub(crate) use shell::Shell;
pub(crate) use spill::sweep;

/// What the commands of one workspace share.
#[derive(Debug)]
pub(crate) struct Commands {
    pub(crate) env: EnvFilter,
    pub(crate) max_spill_bytes: u64,
    pub(crate) sandbox: Option<Sandbox>,
    #[cfg(unix)]
    pub(crate) background: Background,
}
