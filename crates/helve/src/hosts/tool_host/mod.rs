//! The Zero-AR Tool Host protocol: its wire format and its manifest hashes.
//!
//! A [`ToolHost`] gives each tool of a toolset a [`Manifest`], and answers each [`Request`] with a
//! [`Reply`], in process or on standard input and output. [`OperationClass`], [`Isolation`] and
//! [`Disclosure`] are extensions of a tool, for what only a manifest says.
//!
//! ```
//! use helve::prelude::*;
//! use helve::tool_host::{Isolation, Request, ToolHost};
//!
//! /// Count the words of a text.
//! #[tool(effect = read, extension = Isolation::Container)]
//! fn count_words(text: String) -> usize {
//!     text.split_whitespace().count()
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), helve::BuildError> {
//! let host = ToolHost::new(Toolset::builder("words").tool(count_words_tool()).build()?);
//! assert_eq!(host.manifests()[0].name(), "count-words");
//!
//! let reply = host.invoke(Request::new("count-words", json!({"text": "to and fro"}))).await;
//! assert_eq!(reply.output(), Some(&json!({"text": "3"})));
//! # Ok(())
//! # }
//! ```

mod catalog;
mod connection;
mod declaration;
mod host;
mod line;
mod manifest;
mod output;
mod redact;
mod reply;
mod request;
mod runs;

pub use declaration::{Disclosure, Isolation, OperationClass, Size};
#[doc(inline)]
pub use helve_io::lines::Stdio;
pub use host::ToolHost;
// For fuzzing.
#[doc(hidden)]
pub use line::{Message, parse_line};
pub use manifest::{Manifest, manifest_ref};
pub use reply::Reply;
pub use request::{Envelope, Request, make_id};

/// The revision of the protocol that is spoken.
pub const PROTOCOL: &str = "zero-ar-tool-host/1";
