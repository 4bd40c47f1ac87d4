//! `run_code`, fitted to the tools that it can reach. Its engine is in `helve-code`.

use std::sync::Arc;

use super::names;
use crate::{
    __private::typescript,
    Caller, Effect, Tool, Toolset,
    toolset::{Entry, Layer, Table, deferred::Scripts},
};

/// The most signatures that the description gives. Every request to the model pays for them.
const DESCRIBED_TOOLS: usize = 20;
const DESCRIBED_CHARS: usize = 8_000;

impl Toolset {
    /// The tool `run_code`, if this toolset has scripts and `caller` may call any tool. It is
    /// derived, as the [`discovery_tools`](Self::discovery_tools) are, and has the highest effect
    /// among that caller's tools. Where a tool has that name, it is `run_code_2`.
    pub fn script_tool(&self, caller: Option<&Caller>) -> Option<&Tool> {
        self.script_entry(caller).map(|entry| &entry.tool)
    }

    pub(crate) fn script_entry(&self, caller: Option<&Caller>) -> Option<&Arc<Entry>> {
        self.scripts()?.offered(&self.0.table.entries, caller)
    }

    pub(crate) fn scripts(&self) -> Option<&Scripts> {
        let template = self.0.settings.scripts.as_ref()?;
        self.0.table.scripts.get_or_init(|| self.derive_scripts(template)).as_ref()
    }

    /// The names that `template` may get here or with fewer tools. The last is the one that is free.
    pub(crate) fn script_names(&self, template: &Tool) -> Vec<String> {
        let all = || names::suffixes().map(|suffix| format!("{}{suffix}", template.name()));
        let taken = all().take_while(|name| self.0.table.index.contains_key(name)).count();
        all().take(taken + 1).collect()
    }

    fn derive_scripts(&self, template: &Tool) -> Option<Scripts> {
        let Table { entries, index, .. } = &*self.0.table;
        let ceiling = self.tools().map(Tool::effect).max()?;
        let name = self.script_names(template).pop()?;
        // All callers read one description, so it leaves out what a gate may hide from some.
        let is_public = |entry: &&Arc<Entry>| entry.layers.iter().all(|it| it.gates.is_empty());
        let public = entries.iter().filter(is_public).map(|entry| &entry.tool);
        let listed: Vec<_> = public.filter(|tool| !tool.is_deferred()).collect();
        let signatures = (1..=DESCRIBED_TOOLS)
            .contains(&listed.len())
            .then(|| typescript::declarations(listed.iter().copied()))
            .filter(|text| text.chars().count() <= DESCRIBED_CHARS);
        let needs_search = signatures.is_none() || listed.len() < entries.len();
        let mut description = template.description().to_owned();
        if needs_search {
            let (search, _) = names::search_and_call(|name| index.contains_key(name))?;
            let which = if signatures.is_some() { "any tool that is not below" } else { "a tool" };
            description.push_str(&format!(" Get the signature of {which} from {search}."));
        }
        description.extend(signatures.map(|text| format!("\n\n{}", text.trim_end())));
        let open_world = self.tools().any(Tool::is_open_world);
        // Gates and approvers judge each call that a script makes, and so not the script.
        let layer =
            Layer { gates: Vec::new(), approvers: Vec::new(), ..Layer::clone(&self.0.layer) };
        let layers = vec![Arc::new(layer)];
        let tools =
            [Effect::Read, Effect::Write, Effect::Destructive, Effect::Exec].map(|effect| {
                let tool = template.edit(|tool| {
                    tool.name(&name).description(&description).effect(effect).open_world(open_world)
                });
                Arc::new(Entry { tool, layers: layers.clone() })
            });
        Some(Scripts { tools, ceiling, needs_search })
    }
}
