//! The subcommand of each tool.

use std::collections::HashMap;

use heck::ToKebabCase;
use helve_core::{Tool, Toolset};

use super::is_plain;
use crate::cli::reserved::RESERVED;

/// Each tool that has a subcommand, with that subcommand, in the toolset's order.
///
/// A subcommand is the first of these that no other tool could claim and no built-in command has:
/// the name in kebab-case less its namespace, the whole name in kebab-case, the exact name. The
/// later forms are accepted too. A tool that is skipped, or left with no form, has no subcommand.
pub fn subcommands(toolset: &Toolset) -> Vec<(String, &Tool)> {
    let words = Words::new(toolset, |_| false);
    tools(toolset).filter_map(|tool| Some((words.of(tool)?, tool))).collect()
}

/// The words that reach a tool.
pub(in crate::cli) struct Words<'a> {
    /// `None` where several tools could claim the word.
    owners: HashMap<String, Option<&'a Tool>>,
}

impl<'a> Words<'a> {
    pub(in crate::cli) fn new(toolset: &'a Toolset, is_command: impl Fn(&str) -> bool) -> Self {
        let mut owners = HashMap::with_capacity(toolset.len() * 2);
        let offered = || tools(toolset).filter(|tool| !tool.cli().is_skipped());
        for tool in offered() {
            for word in derived_forms(tool) {
                owners.entry(word).and_modify(|owner| *owner = None).or_insert(Some(tool));
            }
        }
        // An exact name never reaches another tool, even when its own is skipped.
        for tool in tools(toolset) {
            owners
                .insert(tool.name().to_owned(), Some(tool).filter(|tool| !tool.cli().is_skipped()));
        }
        owners.retain(|word, _| {
            is_plain(word) && !RESERVED.contains(&word.as_str()) && !is_command(word)
        });
        Self { owners }
    }

    pub(in crate::cli) fn find(&self, word: &str) -> Option<&'a Tool> {
        self.owners.get(word).copied().flatten()
    }

    /// The word that help shows for `tool`.
    pub(in crate::cli) fn of(&self, tool: &Tool) -> Option<String> {
        let mut forms = derived_forms(tool).chain([tool.name().to_owned()]);
        forms.find(|word| self.find(word).is_some_and(|owner| owner.name() == tool.name()))
    }
}

fn tools(toolset: &Toolset) -> impl Iterator<Item = &Tool> {
    toolset.tools().chain(toolset.script_tool(None)).chain(toolset.discovery_tools(None))
}

fn derived_forms(tool: &Tool) -> impl Iterator<Item = String> {
    let whole = tool.name().to_kebab_case();
    let short = tool.namespace().and_then(|namespace| {
        Some(whole.strip_prefix(&namespace.to_kebab_case())?.strip_prefix('-')?.to_owned())
    });
    short.into_iter().chain([whole])
}
