//! The list of tools and their sources.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use helve_core::source::Status;
use helve_core::text::shorten;
use helve_core::{Tool, Toolset, Value, json};

use super::reply;
use super::shared::Shared;

/// A server that stops tells nobody, so the sources are looked at this often.
const LOOK: Duration = Duration::from_millis(250);
const SUMMARY_CHARS: usize = 160;

/// Tells the pages whenever the list would read otherwise. It never returns.
pub(super) async fn follow(shared: Arc<Shared>) {
    let mut seen: Option<(Toolset, _)> = None;
    loop {
        let toolset = shared.toolset();
        let sources = toolset.__sources();
        if seen.as_ref().is_none_or(|old| !old.0.is_same_snapshot(&toolset) || old.1 != sources) {
            remember_errors(&shared, &sources.0);
            shared.journal.catalog_changed();
            seen = Some((toolset, sources));
        }
        tokio::time::sleep(LOOK).await;
    }
}

/// The latest error of each of these sources.
fn remember_errors(shared: &Shared, statuses: &[Status]) -> HashMap<String, String> {
    let mut errors = shared.last_errors.lock().unwrap_or_else(PoisonError::into_inner);
    let latest = |status: &Status| {
        let error = failure(status).map(str::to_owned).or_else(|| errors.remove(status.name()))?;
        Some((status.name().to_owned(), error))
    };
    *errors = statuses.iter().filter_map(latest).collect();
    errors.clone()
}

fn failure(status: &Status) -> Option<&str> {
    status.error().filter(|_| !status.is_starting())
}

/// A tool from none of the sources, such as `job`, goes under the primary one or the program's name.
pub(super) fn source_of<'a>(
    tool: &'a Tool,
    toolset: &'a Toolset,
    statuses: &'a [Status],
) -> &'a str {
    let primary = || statuses.iter().find(|status| status.is_primary()).map(Status::name);
    tool.__source().or_else(primary).unwrap_or(toolset.name())
}

pub(super) async fn list(State(shared): State<Arc<Shared>>) -> Response {
    let (catalog, toolset) = (shared.journal.catalog(), shared.toolset());
    let (statuses, warnings) = toolset.__sources();
    let last_errors = remember_errors(&shared, &statuses);
    let source = |status: &Status| {
        let state = match failure(status) {
            Some(_) => "failed",
            None if status.is_starting() => "starting",
            None => "ready",
        };
        json!({"name": status.name(), "state": state, "error": failure(status),
            "lastError": last_errors.get(status.name()), "tools": 0})
    };
    let (mut sources, mut tools): (Vec<Value>, _) =
        (statuses.iter().map(source).collect(), Vec::new());
    for tool in toolset.allowed(None) {
        let name = source_of(tool, &toolset, &statuses);
        match sources.iter_mut().find(|source| source["name"] == name) {
            Some(source) => source["tools"] = (source["tools"].as_u64().unwrap_or(0) + 1).into(),
            None => sources.push(json!({"name": name, "state": "ready", "tools": 1})),
        }
        let paragraph = tool.description().trim_start().split("\n\n").next().unwrap_or_default();
        tools.push(json!({"name": tool.name(), "title": tool.title(), "effect": tool.effect(),
            "summary": shorten(paragraph, SUMMARY_CHARS), "source": name, "deferred": tool.is_deferred()}));
    }
    reply::ok(&json!({"name": toolset.name(), "version": toolset.version(), "catalog": catalog,
        "warnings": warnings, "sources": sources, "tools": tools}))
}
