//! All that is shown of one tool.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::http::Uri;
use helve_core::{Toolset, Value, json};

use super::reply::{self, Reply};
use super::{catalog, shared::Shared};
use crate::hosts::providers::{Note, NoteKind, Provider, Target};

/// The providers' own rule of thumb for English. Their tokenisers differ, and some are not public.
const BYTES_PER_TOKEN: usize = 4;
const ESTIMATE: &str =
    "An estimate: the JSON of its name, description and input schema, at 4 bytes a token.";

pub(super) async fn detail(State(shared): State<Arc<Shared>>, uri: Uri) -> Reply {
    let (toolset, name) = (shared.toolset(), reply::parameter(&uri, "name").unwrap_or_default());
    let found = toolset.allowed(None).find(|tool| tool.name() == name);
    let tool = found.ok_or_else(|| reply::unknown("tool", name))?;
    let (description, input) = (tool.description(), tool.input_schema());
    let bytes =
        json!({"name": name, "description": description, "parameters": input}).to_string().len();
    let (providers, lint) = exports(&toolset, name);
    Ok(reply::ok(&json!({
        "name": name,
        "title": tool.title(),
        "description": description,
        "effect": tool.effect(),
        "source": catalog::source_of(tool, &toolset, &toolset.__sources().0),
        "deferred": tool.is_deferred(),
        "confirm": tool.needs_approval(),
        "inputSchema": input,
        "outputSchema": tool.output_schema(),
        "definition": tool.definition(),
        "examples": {"accepts": tool.accepted_examples(), "rejects": tool.rejected_examples()},
        "size": {"bytes": bytes, "tokens": bytes.div_ceil(BYTES_PER_TOKEN), "note": ESTIMATE},
        "lint": lint,
        "providers": providers,
    })))
}

/// What each provider would be sent if the tool were declared alone, and the notes on that.
fn exports(toolset: &Toolset, name: &str) -> (Vec<Value>, Vec<Value>) {
    let alone = toolset.filter(|tool| tool.name() == name);
    // A derived tool, such as `job`, exists only beside others.
    let toolset = match alone.is_empty() {
        true => toolset.clone(),
        false => alone.__map_tools(|tool| tool.edit(|edit| edit.deferred(false))),
    };
    let (mut providers, mut notes) = (Vec::new(), BTreeMap::<Note, Vec<String>>::new());
    for &target in Target::ALL {
        for strict in [false].into_iter().chain(target.has_strict_mode().then_some(true)) {
            let provider = Provider::new(target, &toolset).strict(strict);
            for note in provider.lint().iter().filter(|note| note.tool() == name) {
                let label = format!("{target}{}", if strict { " --strict" } else { "" });
                notes.entry(note.clone()).or_default().push(label);
            }
            let declaration = declaration(&provider, name);
            providers.push(
                json!({"target": target.as_str(), "strict": strict, "declaration": declaration}),
            );
        }
    }
    let finding = |(note, targets): (Note, Vec<String>)| {
        let mut finding = json!(note);
        finding["targets"] = targets.into();
        finding
    };
    (providers, notes.into_iter().map(finding).collect())
}

fn declaration(provider: &Provider, name: &str) -> Option<Value> {
    let left_out = || provider.notes().iter().filter(|note| note.kind() == NoteKind::NotExported);
    let listed = provider.declared_toolset().listing(None).map(helve_core::Tool::name);
    let place =
        listed.filter(|it| left_out().all(|note| note.tool() != *it)).position(|it| it == name)?;
    let all = provider.declarations();
    // Gemini has them all in one entry.
    all[0].get("functionDeclarations").unwrap_or(&all).get(place).cloned()
}
