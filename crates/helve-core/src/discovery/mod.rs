//! How a model reaches deferred tools: `tool_search` finds them and `tool_call` runs them. And how it
//! reaches jobs. A toolset derives these tools from its own.

mod call_tool;
mod job_tool;
mod jobs;
mod names;
mod scripts;
mod search_tool;

use std::sync::Arc;

use serde_json::Value;

use crate::{
    Caller, Effect, Tool, Toolset,
    text::index::{Document, Index},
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
    /// The tools that match `query` and that `caller` may call, deferred or not, the best first.
    ///
    /// A tool that the query names leads. The rest are ranked by BM25 over names, titles,
    /// descriptions and parameters. Only a query's first 1,000 characters and 32 words count. The
    /// first search of a snapshot builds its index.
    pub fn search(&self, query: &str, caller: Option<&Caller>) -> impl Iterator<Item = &Tool> {
        let Table { entries, ranking, .. } = &*self.0.table;
        let places =
            ranking.get_or_init(|| Index::new(self.tools().map(fields).collect())).rank(query);
        let found = places.into_iter().map(|place| &entries[place]);
        found.filter(move |entry| entry.is_allowed(caller)).map(|entry| &entry.tool)
    }

    pub(crate) fn discovery(&self) -> Option<&Discovery> {
        let Table { entries, index, discovery, .. } = &*self.0.table;
        let derive = || {
            let serves_scripts = self.scripts().is_some_and(|scripts| scripts.needs_search);
            Discovery::new(entries, &self.0.layer, serves_scripts, |name| index.contains_key(name))
        };
        discovery.get_or_init(derive).as_ref()
    }
}

/// A tool's texts, as the index takes them.
fn fields(tool: &Tool) -> Document<'_> {
    let (mut keys, mut explanations) = (Vec::new(), Vec::new());
    let mut schemas = vec![tool.input_schema()];
    while let Some(schema) = schemas.pop() {
        explanations.extend(schema["description"].as_str());
        let choices = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
        keys.extend(choices.filter_map(Value::as_str));
        let members = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
        keys.extend(members("properties").map(|(key, _)| &**key));
        let named = ["properties", "$defs", "definitions"].into_iter().flat_map(members);
        schemas.extend(named.map(|(_, member)| member));
        for keyword in ["items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf"] {
            match schema.get(keyword) {
                Some(Value::Array(list)) => schemas.extend(list),
                one => schemas.extend(one),
            }
        }
    }
    let title = tool.title().into_iter().chain(tool.namespace()).collect();
    [vec![tool.name()], title, vec![tool.description()], keys, explanations]
}
