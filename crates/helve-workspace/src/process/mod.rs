//! Running commands.
//!
//! Each command runs under a *keeper*: a small process that adopts all that the command orphans,
//! and stops it all once its socket to us is shut, which our own death does too. A [`Job`] is our
//! end of one keeper, and [`Background`] holds the jobs that have outlived their call.

mod capture;
mod environment;
mod excerpt;
mod launch;
mod platform;
mod sandbox;
mod shell;
mod spill;

pub(crate) use capture::{Capture, Shown};
pub(crate) use environment::EnvFilter;
pub(crate) use launch::Launch;
pub(crate) use platform::{Background, Job, RUNS_COMMANDS, is_too_long, signal};
pub use sandbox::Sandbox;
pub(crate) use shell::Shell;
pub(crate) use spill::sweep;

/// What the commands of one workspace share.
#[derive(Debug)]
pub(crate) struct Commands {
    pub(crate) env: EnvFilter,
    pub(crate) max_spill_bytes: u64,
    pub(crate) sandbox: Option<Sandbox>,
    pub(crate) background: Background,
}
