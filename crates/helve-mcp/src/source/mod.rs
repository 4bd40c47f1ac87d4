//! MCP servers as sources of tools.
//!
//! A [`Remote`] describes a server, and becomes a source that connects to it when opened. The
//! [`importer`] makes a toolset of each listing, and each tool's handler [`relay`]s its call.
//! The server's resources and prompts go with that toolset, as its [`content`].
//! [`Remotes`] is a list of sources that are all MCP servers.

mod content;
mod handle;
mod host;
mod importer;
mod job;
pub mod lock;
mod locking;
mod relay;
mod remote;
mod remotes;
mod server;
mod status;

pub use remote::Remote;
pub use remotes::Remotes;
pub use status::Status;
