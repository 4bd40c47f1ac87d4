//! How a model reaches deferred tools: `tool_search` finds them and `tool_call` runs them. And how it
//! reaches jobs. A toolset derives these tools from its own.

mod call_tool;
mod job_tool;
mod jobs;
mod names;
pub(crate) mod ranking;
mod scripts;
mod search_tool;

use std::sync::Arc;

use crate::{
    Effect, Tool, Toolset,
    toolset::{Entry, Layer, Table, deferred::Discovery},
};

impl Discovery {
    /// `None` where there is nothing to find.
    fn new(
        entries: &[Arc<Entry>],
        layer: &Layer,
        serves_scripts: bool,
        is_taken: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let deferred: Vec<_> =
            entries.iter().filter(|entry| entry.tool.is_deferred()).cloned().collect();
        let ceiling = deferred.iter().map(|entry| entry.tool.effect()).max();
        let ceiling = ceiling.or(serves_scripts.then_some(Effect::Read))?;
        let (search, call) = names::search_and_call(is_taken)?;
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
            serves_scripts,
        })
    }
}

impl Toolset {
    pub(crate) fn discovery(&self) -> Option<&Discovery> {
        let Table { entries, index, discovery, .. } = &*self.0.table;
        let derive = || {
            let serves_scripts = self.scripts().is_some_and(|scripts| scripts.needs_search);
            Discovery::new(entries, &self.0.layer, serves_scripts, |name| index.contains_key(name))
        };
        discovery.get_or_init(derive).as_ref()
    }
}
