//! `tool_search`: the definitions of the deferred tools that best fit a query.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use serde_json::Value;
use tokio::time::Instant;

use crate::sort::sort_by_key;
use crate::{
    Context, Effect, Tool, ToolError, ToolResult, code, schema,
    text::{self, index::QUERY_CHARS, words},
    toolset::Entry,
    typescript,
};

const DEFAULT_RESULTS: u64 = 5;
const MAX_RESULTS: u64 = 25;
/// How many names, namespaces or words the description gives. Every request to the model pays for it.
const HINTS: usize = 12;
const HINT_CHARS: usize = 64;

pub(super) fn define(name: &str, call: &str, deferred: &[Arc<Entry>]) -> Tool {
    let query = schema::string().min(1).max(QUERY_CHARS);
    let limit = schema::integer().min(1).max(MAX_RESULTS);
    let description = match deferred {
        [] => "Find tools, and get their signatures for a script.".to_owned(),
        _ => format!(
            "Find tools that are not listed, and get their definitions. Run one with {call}.{}",
            overview(deferred)
        ),
    };
    Tool::builder(name, Effect::Read)
        .description(description)
        .input(schema::object([
            ("query", query.description("What you want to do, in a few words, or a tool's name.")),
            (
                "limit",
                schema::optional(
                    limit.description(format!("How many tools. {DEFAULT_RESULTS} when omitted.")),
                ),
            ),
        ]))
        .positional("query")
        .handler(search)
}

/// What there is to find. All callers read one description, so it leaves out the tools that a gate
/// may hide from some of them.
fn overview(deferred: &[Arc<Entry>]) -> String {
    let is_public = |entry: &&Arc<Entry>| entry.layers.iter().all(|layer| layer.gates.is_empty());
    let tools: Vec<_> = deferred.iter().filter(is_public).map(|entry| &entry.tool).collect();
    if tools.is_empty() {
        return String::new();
    }
    let bound = if tools.len() < deferred.len() { "at least " } else { "" };
    let mut overview = format!(" It has {bound}{}", text::count(tools.len() as u64, "tool"));
    if tools.len() <= HINTS {
        return format!("{overview}: {}.", names(tools));
    }
    let namespaces = commonest(tools.iter().filter_map(|tool| tool.namespace().map(str::to_owned)));
    if !namespaces.is_empty() {
        overview.push_str(&format!(". Namespaces: {namespaces}"));
    }
    let topics = commonest(tools.iter().flat_map(|tool| {
        let name = tool.namespace().and_then(|namespace| tool.name().strip_prefix(namespace));
        words::split(name.unwrap_or(tool.name())).filter(|word| words::is_topic(word))
    }));
    if !topics.is_empty() {
        overview.push_str(&format!(". Topics: {topics}"));
    }
    overview + "."
}

fn commonest(words: impl Iterator<Item = String>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    sort_by_key(&mut counts, |(_, count)| Reverse(*count));
    let shown = counts.iter().take(HINTS).map(|(word, _)| text::shorten(word, HINT_CHARS));
    let more = (counts.len() > HINTS).then(|| "and more".to_owned());
    shown.chain(more).collect::<Vec<_>>().join(", ")
}

fn names<'a>(tools: impl IntoIterator<Item = &'a Tool>) -> String {
    tools.into_iter().map(Tool::name).collect::<Vec<_>>().join(", ")
}

async fn search(arguments: Value, context: Context) -> ToolResult<String> {
    let query = arguments["query"].as_str().unwrap_or_default();
    let limit = arguments["limit"].as_u64().unwrap_or(DEFAULT_RESULTS) as usize;
    // Keywords can still answer when a tenth of the time is left.
    let now = Instant::now();
    let deadline = now + (Instant::from_std(context.deadline()) - now).mul_f32(0.9);
    let ranked = context.toolset().search_until(query, context.caller(), deadline).await;
    let warning = ranked.warning().map(|warning| format!("\n{warning}")).unwrap_or_default();
    let has_scripts = context.toolset().scripts().is_some();
    let found: Vec<_> =
        ranked.filter(|tool| has_scripts || tool.is_deferred()).take(limit).collect();
    if found.is_empty() {
        let query = text::quote(query);
        let searched = if has_scripts { "tool" } else { "deferred tool" };
        return Ok(format!("No {searched} matches {query}. Try other words.{warning}"));
    }
    let room = context.result_limit().unwrap_or(usize::MAX);
    let write: fn(&Tool) -> String = if has_scripts { typescript::signature } else { definition };
    let warned = fit(&found, room.saturating_sub(warning.chars().count()), write);
    warned.map(|page| page + &warning).or_else(|| fit(&found, room, write)).ok_or_else(|| {
        let message = format!(
            "no definition fits the result limit of {room} characters. The matches are {}.",
            names(found)
        );
        ToolError::new(code::OUTPUT_LIMIT, message).with_detail("limit", room)
    })
}

/// Whole definitions, each on a new line, and then the names of those that there is no room for.
fn fit(found: &[&Tool], room: usize, write: fn(&Tool) -> String) -> Option<String> {
    let fits = |text: &str| text.chars().count() <= room;
    let lines = found.iter().map(|tool| (tool.name(), write(tool)));
    let mut shown: Vec<_> = lines.filter(|(_, line)| fits(line)).collect();
    while !shown.is_empty() {
        let mut page = shown.iter().map(|(_, line)| &**line).collect::<Vec<_>>().join("\n");
        if shown.len() < found.len() {
            let is_left = |tool: &&Tool| shown.iter().all(|(name, _)| *name != tool.name());
            let left = names(found.iter().copied().filter(is_left));
            page.push_str(&format!("\nNo room for: {left}. Search for one by its name."));
        }
        if fits(&page) {
            return Some(page);
        }
        let last = shown.pop();
        if shown.is_empty() {
            // One definition is worth more than the note about the others.
            return last.map(|(_, line)| line);
        }
    }
    None
}

fn definition(tool: &Tool) -> String {
    let mut definition = tool.definition();
    // Icons are often kilobytes of base64, and mean nothing to a model.
    definition.as_object_mut().map(|fields| fields.shift_remove("icons"));
    definition.to_string()
}
