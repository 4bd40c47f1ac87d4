//! The lists of resources, templates and prompts.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use helve_core::__private::ContentKind;
use helve_core::{Outcome, json};

use super::reply;
use super::shared::Shared;

pub(super) async fn list(State(shared): State<Arc<Shared>>) -> Response {
    let toolset = shared.toolset();
    let ask = |kind| toolset.call(shared.adopt(shared.server.list_content(kind)));
    let (resources, templates, prompts) = tokio::join!(
        ask(ContentKind::Resource),
        ask(ContentKind::Template),
        ask(ContentKind::Prompt)
    );
    let failed = [&resources, &templates, &prompts].into_iter().filter(|it| it.is_error());
    let errors: Vec<_> = failed.map(Outcome::text).collect();
    let items = |outcome: &Outcome, key| {
        outcome.data().and_then(|data| data.get(key)).cloned().unwrap_or_else(|| json!([]))
    };
    reply::ok(&json!({
        "resources": items(&resources, "resources"),
        "templates": items(&templates, "resourceTemplates"),
        "prompts": items(&prompts, "prompts"),
        "errors": errors,
    }))
}
