//! The hosts other than MCP and the command line. Each turns a request into a call, and an outcome
//! into its own dialect.

#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "inspector")]
pub(crate) mod inspector;
#[cfg(any(feature = "providers", feature = "tool-host"))]
mod names;
#[cfg(feature = "providers")]
pub mod providers;
#[cfg(feature = "tool-host")]
pub mod tool_host;
