//! A toolset as one model API sees it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use helve_core::{Caller, Toolset, Value};

use super::listing::Listing;
use super::{Note, NoteKind, Target};

/// A toolset as one model API sees it. Cheap to clone.
///
/// Schemas are rewritten once, on first use. Answer a model's calls with the provider that made
/// its declarations, or with one made alike, since that is what maps them back.
#[derive(Clone)]
pub struct Provider {
    pub(super) target: Target,
    pub(super) toolset: Toolset,
    pub(super) strict: bool,
    defer_loading: bool,
    pub(super) caller: Option<Caller>,
    listing: Arc<OnceLock<Listing>>,
}

impl Provider {
    /// The toolset's listed tools, none of them strict.
    pub fn new(target: Target, toolset: &Toolset) -> Self {
        let toolset = toolset.clone();
        Self {
            target,
            toolset,
            strict: false,
            defer_loading: false,
            caller: None,
            listing: Arc::default(),
        }
    }

    /// Declares as strict every tool that can be, in listed order, within the API's limits for one
    /// request. It changes nothing where the target has no strict mode.
    #[must_use]
    pub fn strict(self, strict: bool) -> Self {
        Self { strict: strict && self.target.has_strict_mode(), listing: Arc::default(), ..self }
    }

    /// Leaves the search for deferred tools to the API. They are declared with `defer_loading`,
    /// beside the API's own search tool, and `tool_search` and `tool_call` are not. It changes
    /// nothing where the target has no tool search.
    #[must_use]
    pub fn defer_loading(self, defer_loading: bool) -> Self {
        Self { defer_loading, listing: Arc::default(), ..self }
    }

    /// Whom the model acts for. Only the tools that this caller may call are declared.
    #[must_use]
    pub fn caller(self, caller: Caller) -> Self {
        Self { caller: Some(caller), listing: Arc::default(), ..self }
    }

    /// An array, as the request's `tools` takes it (Bedrock's `toolConfig.tools`). If it is empty,
    /// leave that field out of the request.
    pub fn declarations(&self) -> Value {
        self.listing().declarations.clone()
    }

    /// Which tools are not exported, deferred, not strict or loosened, and why.
    pub fn notes(&self) -> &[Note] {
        let all = self.lint();
        &all[..all.partition_point(|note| note.kind() <= NoteKind::Loosened)]
    }

    /// The [`notes`](Self::notes), and after them every lesser change.
    pub fn lint(&self) -> &[Note] {
        &self.listing().notes
    }

    /// Undoes what the declarations did to a call: its name, its keys and strict mode's nulls.
    /// Whatever is not recognised passes as it is, for the pipeline to judge.
    pub(crate) fn restore(&self, wire_name: &str, arguments: Value) -> (String, Value) {
        self.listing().restore(wire_name, arguments, self.toolset.limits().values)
    }

    /// The toolset that the declarations were made from, in which more tools may be deferred.
    pub(crate) fn declared_toolset(&self) -> &Toolset {
        &self.listing().toolset
    }

    fn listing(&self) -> &Listing {
        let make = || {
            Listing::new(
                self.target,
                self.strict,
                self.defer_loading,
                &self.toolset,
                self.caller.as_ref(),
            )
        };
        self.listing.get_or_init(make)
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("target", &self.target)
            .field("toolset", &self.toolset.name())
            .field("strict", &self.strict)
            .field("defer_loading", &self.defer_loading)
            .finish_non_exhaustive()
    }
}
