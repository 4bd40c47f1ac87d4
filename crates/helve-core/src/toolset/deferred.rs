use std::sync::Arc;

use super::Entry;
use crate::{Caller, Effect};

/// The two tools of one snapshot. They are no part of its table, so whatever makes a new toolset
/// from it derives them anew.
pub(crate) struct Discovery {
    /// Empty where search serves only to give scripts their signatures.
    pub(crate) deferred: Vec<Arc<Entry>>,
    /// The highest effect among them.
    pub(crate) ceiling: Effect,
    /// Search gives scripts their signatures, so every caller has it.
    pub(crate) serves_scripts: bool,
    pub(crate) search: Arc<Entry>,
    /// `tool_call` at each effect, in [`Effect`]'s order, since callers may differ in their highest.
    pub(crate) calls: [Arc<Entry>; 4],
}

impl Discovery {
    /// `tool_search` and `tool_call` as `caller` has them. The second needs a deferred tool.
    pub(crate) fn offered(&self, caller: Option<&Caller>) -> [Option<&Arc<Entry>>; 2] {
        self.pair(highest(&self.deferred, self.ceiling, caller))
    }

    /// The one of this name, as a caller has it who may use every tool.
    pub(crate) fn entry(&self, name: &str) -> Option<&Arc<Entry>> {
        let pair = self.pair((!self.deferred.is_empty()).then_some(self.ceiling));
        pair.into_iter().flatten().find(|entry| entry.tool.name() == name)
    }

    /// What `tool_call` is named here.
    pub(crate) fn call_name(&self) -> &str {
        self.calls[0].tool.name()
    }

    fn pair(&self, effect: Option<Effect>) -> [Option<&Arc<Entry>>; 2] {
        let search = (effect.is_some() || self.serves_scripts).then_some(&self.search);
        [search, effect.map(|effect| &self.calls[effect as usize])]
    }
}

/// The `run_code` of one snapshot, which is derived in the same way.
pub(crate) struct Scripts {
    /// At each effect, in [`Effect`]'s order.
    pub(crate) tools: [Arc<Entry>; 4],
    /// The highest effect in the toolset.
    pub(crate) ceiling: Effect,
    /// Its description lacks the signature of some tool.
    pub(crate) needs_search: bool,
}

impl Scripts {
    /// As `caller` has it, if that caller may call any of `entries`.
    pub(crate) fn offered(
        &self,
        entries: &[Arc<Entry>],
        caller: Option<&Caller>,
    ) -> Option<&Arc<Entry>> {
        highest(entries, self.ceiling, caller).map(|effect| &self.tools[effect as usize])
    }

    /// As a caller has it who may use every tool, if this is its name.
    pub(crate) fn entry(&self, name: &str) -> Option<&Arc<Entry>> {
        Some(&self.tools[self.ceiling as usize]).filter(|entry| entry.tool.name() == name)
    }
}

/// The highest effect among the `entries` that `caller` may call. None is above `ceiling`.
fn highest(entries: &[Arc<Entry>], ceiling: Effect, caller: Option<&Caller>) -> Option<Effect> {
    let mut highest = None;
    for entry in entries {
        if Some(entry.tool.effect()) > highest && entry.is_allowed(caller) {
            highest = Some(entry.tool.effect());
            if highest == Some(ceiling) {
                break;
            }
        }
    }
    highest
}
