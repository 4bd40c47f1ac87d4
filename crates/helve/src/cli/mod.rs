//! The command line that [`main`] gives every program.
//!
//! A [`Program`] says where the tools come from, and adds the author's own options and commands.
//! Its factory and its commands get an [`Invocation`]: what the user asked for, and the way to the
//! toolset. [`subcommands`] and [`Flags`] are the mapping from tools to words and flags, for those
//! who build a command line of their own.
//!
//! ```no_run
//! use helve::cli::{Invocation, Program};
//! use helve::{clap, prelude::*};
//!
//! #[derive(clap::Args)]
//! struct Options {
//!     /// The file of notes.
//!     #[arg(long, default_value = "notes.txt")]
//!     notes: std::path::PathBuf,
//! }
//!
//! struct Notes(String);
//!
//! /// Count the notes.
//! #[tool(effect = read)]
//! fn count(notes: State<Notes>) -> usize {
//!     notes.0.lines().count()
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     helve::main(Program::new("notes", |options: Options, _: Invocation| async move {
//!         let notes = Notes(std::fs::read_to_string(options.notes)?);
//!         Ok(Toolset::builder("notes").state(notes).tool(count_tool()))
//!     }))
//! }
//! ```

mod absent;
mod ask;
mod budget;
mod command;
mod commands;
mod embeddings;
mod help;
mod invocation;
mod launch;
mod mapping;
mod media;
mod options;
mod output;
mod panics;
mod parse;
mod program;
mod progress;
mod report;
mod reserved;
mod root;
mod store;
#[cfg(feature = "telemetry")]
mod telemetry;
mod terminal;

pub use invocation::{Invocation, Need};
pub use launch::main;
pub use mapping::{Flag, Flags, subcommands};
pub use program::{IntoToolset, Program};
