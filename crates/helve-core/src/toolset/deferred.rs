use std::sync::Arc;

use super::Entry;
use crate::{Caller, Effect};

/// The two tools of one snapshot. They are no part of its table, so whatever makes a new toolset
/// from it derives them anew.
pub(crate) struct Discovery {
    /// Never empty.
    pub(crate) deferred: Vec<Arc<Entry>>,
    /// The highest effect among them.
    pub(crate) ceiling: Effect,
    pub(crate) search: Arc<Entry>,
    /// `tool_call` at each effect, in [`Effect`]'s order, since callers may differ in their highest.
    pub(crate) calls: [Arc<Entry>; 4],
}

impl Discovery {
    /// `tool_search` and `tool_call` as `caller` has them, if anything is deferred for that caller.
    pub(crate) fn offered(&self, caller: Option<&Caller>) -> Option<[&Arc<Entry>; 2]> {
        let mut highest = None;
        for entry in &self.deferred {
            if Some(entry.tool.effect()) > highest && entry.is_allowed(caller) {
                highest = Some(entry.tool.effect());
                if highest == Some(self.ceiling) {
                    break;
                }
            }
        }
        Some(self.pair(highest?))
    }

    /// The one of this name, as a caller has it who may use every tool.
    pub(crate) fn entry(&self, name: &str) -> Option<&Arc<Entry>> {
        self.pair(self.ceiling).into_iter().find(|entry| entry.tool.name() == name)
    }

    /// What `tool_call` is named here.
    pub(crate) fn call_name(&self) -> &str {
        self.calls[0].tool.name()
    }

    fn pair(&self, effect: Effect) -> [&Arc<Entry>; 2] {
        [&self.search, &self.calls[effect as usize]]
    }
}
