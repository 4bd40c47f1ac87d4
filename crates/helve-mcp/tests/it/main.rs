//! The integration tests of `helve-mcp`, a module a topic.
#![allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]

#[cfg(all(unix, feature = "client"))]
mod source;
//! The MCP crate, through its public API.

#![allow(clippy::unwrap_used)]

#[cfg(feature = "rmcp-3")]
mod rmcp3;
