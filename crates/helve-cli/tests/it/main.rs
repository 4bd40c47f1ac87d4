//! The integration tests of the `helve` binary, a module a topic.
#![allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]

#[cfg(target_os = "linux")]
mod commands;
#[cfg(unix)]
mod github;
#[cfg(target_os = "linux")]
mod install;
#[cfg(unix)]
mod kill;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod numbers;
mod oauth;
#[cfg(target_os = "linux")]
mod remote;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod unread;
mod workspace;
#[cfg(target_os = "linux")]
mod writes;
