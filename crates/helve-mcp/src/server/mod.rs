//! The MCP server.
//!
//! A `transport` hands each message to a `session`, with its caller and an `outbox` for whatever comes of it, and runs
//! the future that it gets back, if any. The `router` finds the message's place in `methods`. A method that runs an
//! author's code makes a `Call`, and `invoke` takes that through the pipeline.

mod asking;
mod batch;
mod builder;
pub(crate) mod content;
mod early;
mod events;
mod in_flight;
mod invoke;
mod methods;
mod outbox;
mod renewal;
mod request;
mod router;
mod session;
mod subscriptions;
mod test_client;
mod traced;
mod transport;
mod watcher;

pub use asking::{HostLink, Peer};
pub use builder::Server;
pub use test_client::TestClient;
#[cfg(feature = "http")]
pub use transport::http::StreamableHttp;
