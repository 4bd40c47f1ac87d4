//! From a toolset back to the sources that it was made of.

use std::sync::Arc;

use super::catalog::{Catalog, SourceName};
use super::status::Status;
use crate::{Tool, Toolset};

impl Toolset {
    /// The statuses and the warnings of the [`Sources`](super::Sources) that made this, as they are now.
    #[doc(hidden)]
    pub fn __sources(&self) -> (Vec<Status>, Vec<String>) {
        let catalog = self.0.settings.roster.catalog.as_ref().and_then(std::sync::Weak::upgrade);
        let catalog: Option<Arc<Catalog>> = catalog.and_then(|it| it.downcast().ok());
        catalog.map(|catalog| (catalog.statuses(), catalog.warnings())).unwrap_or_default()
    }
}

impl Tool {
    /// The name of its source, unless that is a primary one.
    #[doc(hidden)]
    pub fn __source(&self) -> Option<&str> {
        self.extension().map(|SourceName(name)| &**name)
    }
}
