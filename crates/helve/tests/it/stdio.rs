//! MCP over stdio, against real servers: the `probe` and `mcp_fixture` examples.

mod bad_input;
mod calls;
pub(crate) mod client;
mod discovery;
mod lifecycle;
mod notifications;
mod protocol;
