//! The integration tests of the `helve` binary, a module a topic.
#![allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]

#[cfg(target_os = "linux")]
mod command_jobs;
#[cfg(target_os = "linux")]
mod commands;
#[cfg(unix)]
mod embeddings;
#[cfg(unix)]
mod entries;
#[cfg(target_os = "linux")]
mod gateway;
#[cfg(unix)]
mod github;
#[cfg(target_os = "linux")]
mod images;
#[cfg(target_os = "linux")]
mod install;
#[cfg(target_os = "linux")]
mod keep_alive;
#[cfg(unix)]
mod kill;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod lock;
#[cfg(unix)]
mod numbers;
mod oauth;
mod pack;
#[cfg(target_os = "linux")]
mod remote;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(unix)]
mod shed;
#[cfg(target_os = "linux")]
mod soak;
#[cfg(target_os = "linux")]
mod sources;
#[cfg(target_os = "linux")]
mod unread;
mod workspace;
#[cfg(target_os = "linux")]
mod writes;

const HELVE: &str = env!("CARGO_BIN_EXE_helve");

/// The binary with the words of `line`, at work in a scratch folder.
fn helve(scratch: &helve_testkit::Scratch, line: &str) -> std::process::Command {
    let mut command = scratch.command(HELVE);
    command.args(line.split_whitespace());
    command
}
