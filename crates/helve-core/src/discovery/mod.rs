//! How a model reaches deferred tools: `tool_search` finds them and `tool_call` runs them.

mod call_tool;
mod search_tool;

use std::sync::Arc;

pub(crate) use call_tool::{unwrap, wrap};

use crate::{
    Caller, Effect, Tool,
    toolset::{Entry, Layer},
};

/// The two tools of one snapshot. They are no part of its table, so whatever makes a new toolset
/// from it derives them anew.
pub(crate) struct Discovery {
    /// Never empty.
    deferred: Vec<Arc<Entry>>,
    /// The highest effect among them.
    ceiling: Effect,
    search: Arc<Entry>,
    /// `tool_call` at each effect, in [`Effect`]'s order, since callers may differ in their highest.
    calls: [Arc<Entry>; 4],
}

impl Discovery {
    /// `None` where nothing is deferred.
    pub(crate) fn new(
        entries: &[Arc<Entry>],
        layer: &Layer,
        is_taken: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let deferred: Vec<_> =
            entries.iter().filter(|entry| entry.tool.is_deferred()).cloned().collect();
        let ceiling = deferred.iter().map(|entry| entry.tool.effect()).max()?;
        let suffixes = [String::new()].into_iter().chain((2_usize..).map(|n| format!("_{n}")));
        let (search, call) = suffixes
            .map(|suffix| (format!("tool_search{suffix}"), format!("tool_call{suffix}")))
            .find(|(search, call)| !is_taken(search) && !is_taken(call))?;
        // Gates judge the deferred tools, and these two follow from that.
        let layer = Arc::new(Layer { gates: Vec::new(), ..layer.clone() });
        let entry = |tool: Tool| Arc::new(Entry { tool, layers: vec![layer.clone()] });
        let open_world = deferred.iter().any(|entry| entry.tool.is_open_world());
        Some(Self {
            search: entry(search_tool::define(&search, &call, &deferred)),
            calls: [Effect::Read, Effect::Write, Effect::Destructive, Effect::Exec]
                .map(|effect| entry(call_tool::define(&call, &search, effect, open_world))),
            deferred,
            ceiling,
        })
    }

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
