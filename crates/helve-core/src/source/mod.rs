//! Tools from several places, as one toolset.
//!
//! A [`Source`] is a place that tools come from, such as an MCP server or a workspace. [`Sources`]
//! takes a list of them, each as a [`Member`]. It opens those that are needed, gives their tools
//! names that do not clash, opens a source again after it has stopped, and closes them all.
//!
//! ```
//! use std::sync::Arc;
//!
//! use helve_core::source::{BoxFuture, Member, Source, SourceHandle, Sources};
//! use helve_core::{Call, Effect, Tool, ToolResult, Toolset, ToolsetHandle, json};
//!
//! struct Shed;
//!
//! impl Source for Shed {
//!     fn name(&self) -> &str {
//!         "shed"
//!     }
//!
//!     fn open(&self, _: SourceHandle) -> BoxFuture<'_, ToolResult<ToolsetHandle>> {
//!         let dig = Tool::builder("dig", Effect::Write).description("Dig a hole.");
//!         let tools = Toolset::builder("shed").tool(dig.handler(|(): (), _| async { "Dug." }));
//!         Box::pin(async { Ok(tools.build()?.into()) })
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let shed = Member::new(Arc::new(Shed)).prefix(true);
//! let sources = Sources::new(Toolset::builder("farm").build()?, vec![shed]);
//! sources.start().await;
//! let outcome = sources.handle().current().call(Call::new("shed_dig", json!({}))).await;
//! assert_eq!(outcome.text(), "Dug.");
//! sources.close().await;
//! # Ok(())
//! # }
//! ```

mod awaited;
mod catalog;
mod handle;
mod member;
mod names;
mod overview;
mod sources;
mod status;
mod supervisor;

pub use futures_util::future::BoxFuture;
pub use handle::SourceHandle;
pub use member::{Member, Source};
pub use names::with_legal_names;
pub use sources::Sources;
pub use status::Status;
