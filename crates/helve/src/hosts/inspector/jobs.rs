//! The jobs of this process, whoever started them.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use helve_core::{Question, ToolError, json};

use super::reply::{self, Answered, Reply, RequestError};
use super::shared::Shared;
use super::{questions, secrets};

pub(super) async fn list(State(shared): State<Arc<Shared>>) -> Response {
    reply::ok(&json!({"jobs": shared.toolset().__jobs()}))
}

pub(super) async fn detail(State(shared): State<Arc<Shared>>, Path(id): Path<String>) -> Reply {
    let toolset = shared.toolset();
    let (summary, mut output, mut state) =
        toolset.__job(&id).ok_or_else(|| reply::unknown("job", &id))?;
    let known = secrets::known(&toolset);
    known.redact_text(&mut output);
    state.outcome.iter_mut().for_each(|outcome| known.redact(outcome));
    let question = |(key, question): &(String, Question)| {
        let mut shown = questions::shown(question)?;
        shown["key"] = key.as_str().into();
        Some(shown)
    };
    let mut job = json!(summary);
    job["output"] = output.into();
    job["questions"] = state.questions.iter().filter_map(question).collect();
    job["outcome"] = json!(state.outcome);
    Ok(reply::ok(&job))
}

pub(super) async fn cancel(State(shared): State<Arc<Shared>>, Path(id): Path<String>) -> Reply {
    let toolset = shared.toolset();
    let (job, ..) = toolset.__job(&id).ok_or_else(|| reply::unknown("job", &id))?;
    toolset.cancel_job(&job.owner, &id).await.map_err(|error| unreachable(&error))?;
    Ok(reply::done())
}

pub(super) async fn answer(
    State(shared): State<Arc<Shared>>,
    Path(id): Path<String>,
    body: Body,
) -> Reply {
    let toolset = shared.toolset();
    let answered: Answered = reply::read(body, toolset.limits().message_bytes).await?;
    let (job, _, state) = toolset.__job(&id).ok_or_else(|| reply::unknown("job", &id))?;
    let key = answered.key.clone();
    if !state.questions.iter().any(|(open, it)| *open == key && questions::shown(it).is_some()) {
        return Err(reply::unknown("open question", &key));
    }
    let sent = toolset.answer_job(&job.owner, &id, &key, answered.into()).await;
    sent.map(|_| reply::done()).map_err(|error| unreachable(&error))
}

fn unreachable(error: &ToolError) -> RequestError {
    RequestError::new(StatusCode::SERVICE_UNAVAILABLE, error.code(), error.message())
}
