//! The integration tests of the `helve` binary, a module a topic.
#![allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]

#[cfg(unix)]
mod command_jobs;
#[cfg(unix)]
mod commands;
mod embeddings;
#[cfg(unix)]
mod entries;
#[cfg(unix)]
mod gateway;
#[cfg(unix)]
mod github;
#[cfg(unix)]
mod images;
#[cfg(target_os = "linux")]
mod install;
#[cfg(unix)]
mod keep_alive;
#[cfg(unix)]
mod kill;
#[cfg(unix)]
mod limits;
#[cfg(unix)]
mod lock;
#[cfg(unix)]
mod numbers;
mod oauth;
mod pack;
#[cfg(unix)]
mod remote;
// It tries namespaces and Landlock.
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(unix)]
mod shed;
// It reads anonymous memory from `/proc`.
#[cfg(target_os = "linux")]
mod soak;
mod sources;
// It reads the states of threads from `/proc`.
#[cfg(target_os = "linux")]
mod unread;
#[cfg(windows)]
mod windows_processes;
mod workspace;
#[cfg(unix)]
mod writes;

const HELVE: &str = env!("CARGO_BIN_EXE_helve");

/// The binary with the words of `line`, at work in a scratch folder.
fn helve(scratch: &helve_testkit::Scratch, line: &str) -> std::process::Command {
    let mut command = scratch.command(HELVE);
    command.args(line.split_whitespace());
    command
}
