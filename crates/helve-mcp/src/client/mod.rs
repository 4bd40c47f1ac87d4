//! An MCP client.
//!
//! An [`Endpoint`] says where a server is. A [`Client`] connects to it, on revision 2026-07-28 or
//! any earlier one, lists its tools as [`Definition`]s and calls them. A call ends in the same
//! [`Outcome`](helve_core::Outcome) as a local one, or in a [`ClientError`] if the server gave none.
//!
//! ```no_run
//! use helve_core::json;
//! use helve_mcp::client::{Client, Endpoint};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::connect(Endpoint::command("words serve")?).await?;
//! for tool in client.list_all().await?.tools() {
//!     println!("{}", tool.name());
//! }
//! println!("{}", client.call("repeat", json!({"word": "ho"})).await?.text());
//! client.close().await;
//! # Ok(())
//! # }
//! ```

mod asked;
pub(crate) mod backoff;
mod builder;
mod call_events;
pub mod config;
mod connection;
mod definition;
mod echo;
mod endpoint;
mod error;
mod handle;
mod handlers;
mod handshake;
#[doc(hidden)]
pub mod keep_alive;
mod methods;
mod notice;
mod oauth;
mod router;
mod secrets;
mod server_message;
mod settings;
mod size;
mod subscribed;
mod tail;
mod traced;
mod transport;
mod unclaimed;

#[doc(hidden)]
pub use crate::source::lock;
pub use crate::source::{Remote, Remotes, Status};
pub use builder::ClientBuilder;
pub use definition::Definition;
pub use endpoint::Endpoint;
pub use error::{ClientError, ErrorKind};
pub use handle::Client;
pub(crate) use handlers::{Handlers, Responder};
pub use methods::changes::{ChangedList, ContentChanges, ListChanges};
pub use methods::listing::{Listing, Page, Tools};
pub use methods::request::{Request, ToolRef};
pub use methods::stream::{CallStream, Update};
pub use methods::subscription::Subscription;
pub use oauth::OAuth;
