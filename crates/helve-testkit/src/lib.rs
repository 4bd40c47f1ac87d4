//! What the tests of Helve's crates share.
//!
//! [`command`] runs a program to its end, and [`Process`] talks to one that goes on: [`mcp`] and
//! [`http`] are bare clients on top of it. Every wait ends at [`PATIENCE`], by failing the test.
//!
//! The programs that exist only to be tested are in `src/fixtures`.
#![allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]
#![allow(missing_docs, missing_debug_implementations, reason = "it is not published")]

mod command;
pub mod http;
pub mod inspector;
pub mod mcp;
mod needs;
pub mod platform;
mod process;
mod scratch;
mod seeds;
mod wait;

pub use command::{Ended, after_shell, capped, command, ended, feed, finish, printed};
pub use needs::{has_program, is_present, shared_data};
pub use process::Process;
pub use scratch::Scratch;
pub use seeds::seeded;
pub use wait::{PATIENCE, eventually, eventually_async, soon, until, until_within};
