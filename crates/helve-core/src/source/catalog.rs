//! What each source last gave, and the one toolset that is made of it.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::member::Member;
use super::names;
use super::status::Status;
use crate::text::quote;
use crate::{Tool, Toolset, ToolsetHandle};

pub(super) struct Catalog {
    pub(super) members: Vec<Member>,
    /// One for each member.
    pub(super) prefixes: Vec<String>,
    pub(super) handle: ToolsetHandle,
    base: Toolset,
    state: Mutex<State>,
}

struct State {
    /// One for each member.
    entries: Vec<Entry>,
    verifies: bool,
}

#[derive(Default)]
struct Entry {
    /// Set once all the sources that start together have had their turn, so that names do not
    /// depend on which was first.
    is_started: bool,
    /// Why the last start failed.
    failure: Option<String>,
    /// The tools as the source gave them.
    given: Option<Toolset>,
    /// The name here for each own name. A tool keeps it for as long as it stays listed.
    names: HashMap<String, String>,
    /// `given` under those names, until it is replaced. The primary source has none.
    named: Option<Toolset>,
    /// Why each tool whose schema does not compile was taken out of `named`.
    left_out: Vec<String>,
    hidden: Vec<String>,
}

impl Catalog {
    pub(super) fn new(base: Toolset, members: Vec<Member>) -> Self {
        let prefixes = members.iter().map(names::prefix).collect();
        let entries = members.iter().map(|_| Entry::default()).collect();
        let state = Mutex::new(State { entries, verifies: false });
        Self { members, prefixes, handle: base.clone().into(), base, state }
    }

    /// Takes a source's tools in place of its last.
    pub(super) fn record(&self, index: usize, tools: Toolset) {
        let mut state = self.lock();
        let entry = &mut state.entries[index];
        entry.failure = None;
        if entry.given.as_ref().is_some_and(|given| given.is_same_snapshot(&tools)) {
            return;
        }
        let listed: HashSet<_> = tools.tools().map(names::own).collect();
        entry.names.retain(|own, _| listed.contains(own.as_str()));
        entry.left_out.clear();
        (entry.given, entry.named) = (Some(tools), None);
        if entry.is_started {
            self.publish(&mut state);
        }
    }

    /// Notes that a source did not open. Any tools that it gave before stay.
    pub(super) fn record_failure(&self, index: usize, cause: &str) {
        self.lock().entries[index].failure = Some(cause.to_owned());
    }

    pub(super) fn is_started(&self, index: usize) -> bool {
        self.lock().entries[index].is_started
    }

    /// Adds the tools of these sources to the toolset.
    pub(super) fn mark_started(&self, indices: &[usize]) {
        let mut state = self.lock();
        indices.iter().for_each(|index| state.entries[*index].is_started = true);
        self.publish(&mut state);
    }

    pub(super) fn verify(&self) {
        let mut state = self.lock();
        state.verifies = true;
        if state.drop_uncompilable() {
            self.publish(&mut state);
        }
    }

    pub(super) fn status(&self, index: usize) -> Status {
        let (state, member) = (self.lock(), &self.members[index]);
        let entry = &state.entries[index];
        let tools = if member.is_primary { &entry.given } else { &entry.named };
        Status {
            name: member.name.clone(),
            is_started: entry.is_started,
            tools: tools.as_ref().map_or(0, |tools| tools.len() - entry.hidden.len()),
            hidden: entry.hidden.clone(),
            error: match &member.source {
                Ok(source) => entry.failure.clone().or_else(|| source.stopped()),
                Err(cause) => Some(cause.clone()),
            },
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (member, entry) in self.members.iter().zip(&self.lock().entries) {
            let Ok(source) = &member.source else { continue };
            let subject = format!("the {} {}", source.kind(), quote(&member.name));
            if let Some(cause) = &entry.failure {
                warnings.push(format!("{subject} is unavailable: {cause}"));
            }
            for text in source.warnings().iter().chain(&entry.left_out) {
                warnings.push(format!("{subject}: {text}"));
            }
        }
        warnings
    }

    fn publish(&self, state: &mut State) {
        self.give_names(&mut state.entries);
        if state.verifies {
            state.drop_uncompilable();
        }
        let primary = self.members.iter().position(|member| member.is_primary);
        let outer = primary.and_then(|index| state.entries[index].given.clone());
        let outer = outer.as_ref().unwrap_or(&self.base);
        let mut toolset = outer.to_builder();
        for Entry { named, hidden, .. } in &mut state.entries {
            let Some(named) = named else { continue };
            let is_hidden = |tool: &Tool| outer.get(tool.name()).is_some();
            let hidden_tools = named.tools().filter(|tool| is_hidden(tool));
            *hidden = hidden_tools.map(|tool| tool.name().to_owned()).collect();
            toolset = toolset.merge(&named.filter(|tool| !is_hidden(tool)));
        }
        match toolset.build() {
            Ok(toolset) => self.handle.replace(toolset),
            // Each toolset was checked and no two names are alike, so this would be a bug of ours.
            Err(error) => tracing::error!(%error, "the sources' tools were not replaced"),
        }
    }

    /// Names the new tools: first all that can do without a suffix, so that none loses its name to
    /// one that was made up.
    fn give_names(&self, entries: &mut [Entry]) {
        let mut taken: HashSet<_> =
            entries.iter().flat_map(|entry| entry.names.values().cloned()).collect();
        for may_suffix in [false, true] {
            for (index, entry) in entries.iter_mut().enumerate() {
                let (member, prefix) = (&self.members[index], &self.prefixes[index]);
                let is_due = entry.is_started && entry.named.is_none() && !member.is_primary;
                let Some(given) = entry.given.as_ref().filter(|_| is_due) else { continue };
                for own in given.tools().map(names::own) {
                    let name = if entry.names.contains_key(own) {
                        None
                    } else if may_suffix {
                        Some(names::suffixed(&member.name, prefix, own, &taken))
                    } else {
                        names::plain(&self.members, &self.prefixes, index, own)
                    };
                    if let Some(name) = name.filter(|name| taken.insert(name.clone())) {
                        entry.names.insert(own.to_owned(), name);
                    }
                }
                if may_suffix {
                    entry.named = Some(renamed(given, prefix, &entry.names));
                }
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Returns whether there was any such tool.
    fn drop_uncompilable(&mut self) -> bool {
        let mut any = false;
        for Entry { given, named, names, left_out, .. } in &mut self.entries {
            let (Some(given), Some(named)) = (given, named) else { continue };
            let mut failed = HashSet::new();
            for tool in given.tools() {
                let own = names::own(tool);
                if named.get(&names[own]).is_some()
                    && let Some(mistake) = tool.verify().first()
                {
                    let cause = mistake.trim_end_matches('.');
                    left_out.push(format!("the tool {} is left out; {cause}.", quote(own)));
                    failed.insert(names[own].as_str());
                }
            }
            if !failed.is_empty() {
                (*named, any) = (named.filter(|tool| !failed.contains(tool.name())), true);
            }
        }
        any
    }
}

fn renamed(given: &Toolset, prefix: &str, names: &HashMap<String, String>) -> Toolset {
    // The source wrote them with its own names in mind, so a prefix is explained.
    let instructions = given.instructions().map(|text| match prefix {
        "" => text,
        _ => format!("On the tools whose names start with {prefix}:\n{text}"),
    });
    given.rewritten(instructions, |tool| names::rename(tool, &names[names::own(tool)]))
}
