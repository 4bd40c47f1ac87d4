//! The Model Context Protocol for Helve toolsets.
//!
//! A [`Server`] offers a toolset to MCP clients, on revision 2026-07-28 and every earlier one. It speaks over
//! [`Stdio`]: the process's standard input and output, claimed so that nothing else can write into the protocol.
//! Beside tools, it may offer a [`Resource`], a [`ResourceTemplate`] or a [`Prompt`].
//!
//! ```no_run
//! use helve_core::{Context, Effect, Tool, Toolset};
//! use helve_mcp::{Server, Stdio};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let stdio = Stdio::claim()?;
//!     println!("This goes to standard error now.");
//!
//!     let greet = Tool::builder("greet", Effect::Read)
//!         .description("Say hello.")
//!         .handler(|(): (), _: Context| async { "Hello." });
//!     let toolset = Toolset::builder("greeter").tool(greet).build()?;
//!     Ok(Server::new(toolset).serve(stdio).await?)
//! }
//! ```

#[cfg(feature = "client")]
pub mod client;
mod protocol;
#[cfg(feature = "rmcp-3")]
pub mod rmcp3;
mod server;
#[cfg(feature = "client")]
mod source;
mod span;

// For the example `agent_loop`.
#[cfg(feature = "client")]
#[doc(hidden)]
pub use helve_io::fetch;
#[doc(inline)]
pub use helve_io::lines::Stdio;
#[doc(hidden)]
pub use protocol::SERVER_ERROR;
pub use protocol::{InputKind, InputRequest};
#[cfg(feature = "http")]
pub use server::StreamableHttp;
#[doc(hidden)]
pub use server::content::{__contents, __messages};
pub use server::content::{
    IntoContents, IntoMessages, Message, Partial, Prompt, Resource, ResourceTemplate,
    ResourceUpdates,
};
pub use server::{HostLink, Peer, Server, TestClient};
