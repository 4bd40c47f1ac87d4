//! Resources: the author's own, those behind templates, and those of mounted servers, found in that order.

mod contents;
mod methods;
mod mounted;
mod pattern;
mod resource;
mod subscriptions;
mod template;
mod updates;

use helve_core::ToolError;
use helve_core::text::quote;

pub use self::contents::IntoContents;
pub(super) use self::methods::{list, list_templates, read};
pub(crate) use self::mounted::Mounted;
#[cfg(feature = "rmcp-3")]
pub(crate) use self::mounted::Upstream;
pub use self::resource::Resource;
#[cfg(feature = "http")]
pub(crate) use self::subscriptions::MOST_URIS;
pub(crate) use self::subscriptions::Subscriptions;
pub(super) use self::subscriptions::{subscribe, unsubscribe};
pub use self::template::ResourceTemplate;
pub use self::updates::ResourceUpdates;
pub(crate) use self::updates::Watcher;

/// The code of an error that says that a resource or a prompt does not exist.
pub(crate) const NOT_FOUND: &str = "not_found";

fn not_found(uri: &str) -> ToolError {
    ToolError::new(NOT_FOUND, format!("there is no resource {}.", quote(uri)))
}
