//! The Model Context Protocol's vocabulary, for the server and the client alike. Nothing here does I/O or keeps state.

mod capabilities;
pub(crate) mod content;
mod error;
pub(crate) mod frame;
#[cfg(any(feature = "client", feature = "http"))]
pub(crate) mod header;
mod id;
mod id_scanner;
#[cfg(any(feature = "client", feature = "rmcp-3"))]
pub(crate) mod import;
pub(crate) mod input;
mod job_mark;
mod message;
pub(crate) mod meta;
pub(crate) mod outcome;
#[cfg(any(feature = "client", feature = "http"))]
pub(crate) mod param_headers;
mod quirks;
pub(crate) mod result;
mod revision;
mod signing;
mod subscription;
pub(crate) mod task;
pub(crate) mod tool;

pub(crate) use capabilities::{ClientCapabilities, ServerCapabilities};
pub(crate) use error::RpcError;
pub use error::SERVER_ERROR;
pub(crate) use id::{Id, string};
pub(crate) use id_scanner::IdScanner;
pub use input::{InputKind, InputRequest};
pub(crate) use job_mark::JobMark;
#[cfg(feature = "http")]
pub(crate) use message::ParseError;
pub(crate) use message::{Message, Params, Request};
pub(crate) use meta::{Meta, ServerInfo};
pub(crate) use quirks::Quirks;
pub(crate) use revision::Revision;
pub(crate) use signing::SigningKey;
pub(crate) use subscription::{SubscriptionFilter, Tagged};
