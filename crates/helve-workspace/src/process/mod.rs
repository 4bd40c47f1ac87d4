//! Running commands.
//!
//! Each command runs under a *keeper*: a small process that adopts all that the command orphans,
//! and stops it all once its socket to us is shut, which our own death does too. A [`Job`] is our
//! end of one keeper, and [`Background`] holds the jobs that have outlived their call.

mod capture;
mod environment;
mod excerpt;
mod launch;
mod note;
mod platform;
mod sandbox;
mod shell;
mod spill;

pub(crate) use capture::{Capture, Shown};
pub(crate) use environment::EnvFilter;
pub(crate) use launch::Launch;
pub(crate) use note::Limits;
pub(crate) use platform::{Background, Job, RUNS_COMMANDS, is_too_long, signal};
pub use sandbox::Sandbox;
pub(crate) use sandbox::{Guard, Places, Policy};
pub(crate) use shell::Shell;
pub(crate) use spill::{Spills, sweep};

/// What the commands of one workspace share.
#[derive(Debug)]
pub(crate) struct Commands {
    pub(crate) env: EnvFilter,
    pub(crate) are_offered: bool,
    /// Whether each needs approval, as nothing confines it and nobody chose that.
    pub(crate) need_approval: bool,
    pub(crate) spills: Spills,
    pub(crate) sandbox: Option<Sandbox>,
    pub(crate) background: Background,
}
