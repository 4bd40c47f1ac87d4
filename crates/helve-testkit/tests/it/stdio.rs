//! MCP over stdio, against real servers: the `probe` example and the fixtures.

mod asking;
mod bad_input;
mod calls;
pub(crate) mod client;
mod discovery;
mod lifecycle;
mod mounted;
mod notifications;
mod prompts;
mod protocol;
mod resources;
mod rounds;
mod spinning;
