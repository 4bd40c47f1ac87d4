//! A source, and the terms on which it joins others.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::handle::SourceHandle;
use crate::{ToolResult, ToolsetHandle};

/// A place that tools come from. One task opens and closes it, so those two never overlap.
pub trait Source: Send + Sync {
    /// What messages call it, and what the prefix of its tools is made from.
    fn name(&self) -> &str;

    /// The word before its name in a message, as in `the server "shed" is unavailable`.
    fn kind(&self) -> &'static str {
        "source"
    }

    /// Gives its tools, under their own names. Replacing them in the handle changes the list.
    ///
    /// The future is dropped if the sources are closed meanwhile. An error's message is shown as
    /// the cause, after a colon.
    fn open(&self, handle: SourceHandle) -> BoxFuture<'_, ToolResult<ToolsetHandle>>;

    /// Why it no longer works, if it has stopped since it was opened. Its tools stay listed, and
    /// can have it [opened again](SourceHandle::open).
    fn stopped(&self) -> Option<String> {
        None
    }

    /// What it leaves out at present, and why.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Releases what it holds. This is called after opening has failed, before it is opened again,
    /// and at the end, even if it was never opened.
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// One entry of a list of sources.
#[must_use]
pub struct Member {
    pub(super) name: String,
    /// Or why it cannot be used.
    pub(super) source: Result<Arc<dyn Source>, String>,
    pub(super) has_prefix: bool,
    pub(super) is_primary: bool,
}

impl Member {
    /// A source whose tools keep their own names where they can.
    pub fn new(source: Arc<dyn Source>) -> Self {
        let name = source.name().to_owned();
        Self { name, source: Ok(source), has_prefix: false, is_primary: false }
    }

    /// An entry that cannot be used, such as one that is switched off. It has no tools and gives no
    /// warning. A name with its prefix leads to it, and its status gives the `cause`.
    pub fn unusable(name: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { name: name.into(), source: Err(cause.into()), has_prefix: false, is_primary: false }
    }

    /// The program's own source, of which a list may have one. Its toolset is the one that the
    /// others are merged into, and its tools hide any others of the same name.
    pub fn primary(source: Arc<dyn Source>) -> Self {
        Self { is_primary: true, ..Self::new(source) }
    }

    /// Whether its tools are named `NAME_tool`. Those of a primary source never are.
    pub fn prefix(self, prefix: bool) -> Self {
        Self { has_prefix: prefix && !self.is_primary, ..self }
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Member").field("name", &self.name).finish_non_exhaustive()
    }
}
