//! MCP over stdio, against real servers: the `probe`, `mcp_fixture` and `asking_fixture` examples.

mod asking;
mod bad_input;
mod calls;
pub(crate) mod client;
mod discovery;
mod lifecycle;
mod notifications;
mod protocol;
mod rounds;
