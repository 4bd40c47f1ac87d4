//! The integration tests of `helve`, a module a topic.
#![cfg(feature = "cli")]
#![allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]

#[cfg(all(feature = "mcp-client", feature = "providers", feature = "workspace"))]
mod agent_loop;
#[cfg(feature = "providers")]
mod answering;
mod api;
mod cli;
mod cli_discovery;
mod cli_governing;
mod cli_help;
#[cfg(feature = "install")]
mod cli_install;
mod cli_mapping;
mod cli_program;
mod client;
#[cfg(all(unix, feature = "http", feature = "mcp-client", feature = "providers"))]
#[cfg(all(feature = "tool-host", feature = "workspace"))]
mod fuzz;
#[cfg(feature = "http")]
mod guard;
#[cfg(all(target_os = "linux", feature = "http", feature = "providers", feature = "tool-host"))]
mod load;
mod macros;
#[cfg(feature = "http")]
mod offers_http;
mod parity;
#[cfg(feature = "http")]
mod plain;
mod program;
#[cfg(feature = "mcp-client")]
mod remote;
mod stdio;
#[cfg(target_os = "linux")]
mod terminal;
#[cfg(feature = "tool-host")]
mod tool_host;
