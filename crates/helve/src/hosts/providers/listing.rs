//! The tools of one request: their names, and the limits that they share.

use std::collections::{HashMap, HashSet};

use helve_core::__private::sort_by_key;
use helve_core::text::quote;
use helve_core::{Caller, Tool, Toolset, Value};

use super::schema::{self, Mapping, Tally};
use super::{Note, NoteKind, Target};
use crate::hosts::names::{Grammar, Names};

/// What every API accepts, so that a tool keeps its name when a conversation changes model.
const TOOL_NAMES: Grammar = Grammar {
    accepts: |name| schema::starts_a_word(name) && name.chars().all(is_name_char),
    max_len: 64,
    swap: ('.', '_'),
    respell: |name| schema::respell_as_word(name, is_name_char),
};

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(super) struct Listing {
    pub(super) declarations: Value,
    /// The gravest first.
    pub(super) notes: Vec<Note>,
    /// What was declared, and so what takes the calls.
    pub(super) toolset: Toolset,
    names: Names,
    /// By tools' own names.
    mappings: HashMap<String, Mapping>,
}

impl Listing {
    pub(super) fn new(
        target: Target,
        strict: bool,
        defer_loading: bool,
        toolset: &Toolset,
        caller: Option<&Caller>,
    ) -> Self {
        let (toolset, mut notes) = defer_excess(target, toolset, caller);
        // Deferred tools can be called too, so their names are taken.
        let names = Names::new(&TOOL_NAMES, toolset.allowed(caller).map(|tool| tool.name()));
        let (mut declared, mut mappings) = (Vec::new(), HashMap::new());
        let mut room = Room::new(target);
        let search =
            defer_loading.then(|| api_search(target, &toolset, caller, &mut notes)).flatten();
        let mut tools: Vec<_> = toolset.listing(caller).collect();
        if search.is_some() {
            // The discovery tools are the last in a listing.
            tools.truncate(tools.len() - toolset.discovery_tools(caller).count());
            tools.extend(toolset.allowed(caller).filter(|tool| tool.is_deferred()));
        }
        for tool in tools {
            let mut note = |note: Note| notes.push(note.about(tool.name()));
            let rewritten =
                schema::rewrite(tool.input_schema(), target, strict, |tally| room.take(tally));
            let rewritten = match rewritten {
                Ok(rewritten) => rewritten,
                Err(refusal) => {
                    note(refusal);
                    continue;
                }
            };
            let name = names.on_host(tool.name());
            if name != tool.name() {
                let reason = format!("its name is declared as {}", quote(name));
                let remedy = "Use up to 64 letters, digits, _ and -, starting with a letter.";
                note(Note::new(NoteKind::Changed, "", &reason, remedy));
            }
            rewritten.notes.into_iter().for_each(note);
            let about = schema::describe(tool.description(), &rewritten.told);
            // Bedrock refuses an empty description.
            let about = if about.trim().is_empty() { name } else { &about };
            let mut declaration =
                target.declare(name, about, rewritten.schema, rewritten.is_strict);
            if tool.is_deferred() {
                declaration["defer_loading"] = true.into();
            }
            declared.push(declaration);
            mappings.insert(tool.name().to_owned(), rewritten.mapping);
        }
        declared.extend(search.filter(|_| declared.iter().any(|it| it["defer_loading"] == true)));
        sort_by_key(&mut notes, Note::kind);
        Self { declarations: target.gather(declared), notes, toolset, names, mappings }
    }

    pub(super) fn restore(
        &self,
        wire_name: &str,
        mut arguments: Value,
        most_values: usize,
    ) -> (String, Value) {
        let name = self.names.own(wire_name);
        if let Some(mapping) = self.mappings.get(name) {
            mapping.restore(&mut arguments, most_values);
        }
        (name.to_owned(), arguments)
    }
}

/// The API's own search tool, if it has one that can take the deferred tools.
fn api_search(
    target: Target,
    toolset: &Toolset,
    caller: Option<&Caller>,
    notes: &mut Vec<Note>,
) -> Option<Value> {
    /// The largest catalogue that Anthropic documents.
    const MOST: usize = 10_000;
    let (theirs, own) = (target.search_tool()?, toolset.discovery_tools(caller).next()?);
    let (cause, remedy) = if toolset.script_tool(caller).is_some() {
        ("gives scripts no signatures".to_owned(), "Leave out --code or --defer-loading.")
    } else if target == Target::Anthropic && toolset.allowed(caller).count() > MOST {
        (format!("takes at most {MOST} tools"), "Offer fewer tools, with --allow.")
    } else {
        return Some(theirs);
    };
    let reason = format!("it stays in place of the API's search, which {cause}");
    notes.push(Note::new(NoteKind::Deferred, "", &reason, remedy).about(own.name()));
    None
}

/// Defers the last tools, if there are more than a request may declare.
fn defer_excess(
    target: Target,
    toolset: &Toolset,
    caller: Option<&Caller>,
) -> (Toolset, Vec<Note>) {
    /// `tool_search` and `tool_call`.
    const DISCOVERY_TOOLS: usize = 2;
    let most = match target {
        Target::OpenAiChat => 128,
        Target::Gemini | Target::GeminiOpenApi => 512,
        Target::OpenAi | Target::Anthropic | Target::Bedrock => usize::MAX,
    };
    let listed = toolset.listing(caller).count();
    if listed <= most {
        return (toolset.clone(), Vec::new());
    }
    let derived = toolset.job_tool(caller).into_iter().chain(toolset.script_tool(caller)).count();
    let own =
        toolset.listing(caller).take(listed - derived - toolset.discovery_tools(caller).count());
    let excess: Vec<_> = own.skip(most - derived - DISCOVERY_TOOLS).map(Tool::name).collect();
    let reason = format!("a request may declare {most} tools, so the model must search for it");
    let remedy = "Choose which tools are listed, with --allow or --defer.";
    let note = Note::new(NoteKind::Deferred, "", &reason, remedy);
    let notes = excess.iter().map(|name| note.clone().about(name)).collect();
    let excess: HashSet<_> = excess.into_iter().collect();
    (toolset.__defer(|tool| excess.contains(tool.name())), notes)
}

/// How much of a request's limits the tools so far have used.
struct Room {
    target: Target,
    used: [usize; 3],
}

impl Room {
    /// Anthropic's limits. Bedrock states none, but serves the same models.
    const STRICT: [(usize, &str); 3] =
        [(20, "strict tools"), (24, "optional parameters"), (16, "parameters with a union type")];

    /// Claude also refuses a request whose grammar passes a size that is not published. Users
    /// report that with 7 strict tools, and none with 14 that had 8 optional parameters in all.
    const GRAMMAR_TOOLS: usize = 6;
    const GRAMMAR_OPTIONAL: usize = 8;

    fn new(target: Target) -> Self {
        Self { target, used: [0; 3] }
    }

    /// Makes room for one more strict tool.
    fn take(&mut self, tally: &Tally) -> Result<(), Note> {
        if !matches!(self.target, Target::Anthropic | Target::Bedrock) {
            return Ok(());
        }
        let [tools, optional, unions] = self.used;
        let used = [tools + 1, optional + tally.optional, unions + tally.unions];
        let remedy = "List the tools that most need to be strict first, or list fewer.";
        if let Some((_, (most, what))) = used.iter().zip(Self::STRICT).find(|(n, (m, _))| *n > m) {
            let reason = format!("it would pass the limit of {most} {what} in a request");
            return Err(Note::new(NoteKind::NotStrict, "", &reason, remedy));
        }
        if used[0] > Self::GRAMMAR_TOOLS && used[1] > Self::GRAMMAR_OPTIONAL {
            let reason = format!(
                "over {} strict tools with over {} optional parameters may make too large a grammar",
                Self::GRAMMAR_TOOLS,
                Self::GRAMMAR_OPTIONAL
            );
            return Err(Note::new(NoteKind::NotStrict, "", &reason, remedy));
        }
        self.used = used;
        Ok(())
    }
}
