//! A resource with one fixed URI.

use helve_core::Context;
use serde_json::json;

use super::contents::{IntoContents, reader};
use super::pattern::lacks_scheme;
use crate::server::offers::offer::{Offer, setters};

/// Text or bytes that a client may read, at one URI.
///
/// ```
/// use helve_mcp::Resource;
///
/// let rules = Resource::new("notes://rules", "rules", |_| async { "# Be brief" })
///     .mime_type("text/markdown");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Resource {
    pub(in crate::server::offers) offer: Offer,
}

impl Resource {
    /// A resource whose contents `read` gives each time that it is read.
    pub fn new<F>(
        uri: impl Into<String>,
        name: impl Into<String>,
        read: impl Fn(Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: IntoContents> + Send + 'static,
    {
        let name = name.into();
        let tool = reader(&name, move |(): (), context| read(context));
        Self { offer: Offer::new("uri", json!({ "uri": uri.into(), "name": name }), tool) }
    }

    /// The media type, for its listing and for contents that state none.
    pub fn mime_type(self, mime_type: impl Into<String>) -> Self {
        self.with("mimeType", mime_type.into())
    }

    setters!();

    pub(in crate::server::offers) fn mistakes(&self) -> Vec<String> {
        let uri = self.offer.key();
        let is_template = uri.contains(['{', '}']).then_some("only a template may have variables");
        lacks_scheme(uri).into_iter().chain(is_template).map(str::to_owned).collect()
    }
}
