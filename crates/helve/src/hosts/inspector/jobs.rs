//! The jobs of this process, whoever started them.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use helve_core::__private::{JobSummary, Masker};
use helve_core::{Outcome, Question, ToolError, Value, json};

use super::questions;
use super::reply::{self, Answered, Reply, RequestError};
use super::shared::Shared;

pub(super) async fn list(State(shared): State<Arc<Shared>>) -> Response {
    let jobs: Vec<_> = shared.toolset().__jobs().iter().map(|job| shown(&shared, job).0).collect();
    reply::ok(&json!({"jobs": jobs}))
}

/// A job's summary, and its call's masker. Without that, nothing that the job says can be shown.
fn shown(shared: &Shared, summary: &JobSummary) -> (Value, Option<Masker>) {
    let mut job = json!(summary);
    let mut masker = job["id"].as_str().and_then(|id| shared.journal.masker_of_job(id));
    match &mut masker {
        Some(masker) => masker.value(&mut job["message"]),
        None => job["message"] = Value::Null,
    }
    (job, masker)
}

pub(super) async fn detail(State(shared): State<Arc<Shared>>, Path(id): Path<String>) -> Reply {
    let toolset = shared.toolset();
    let (summary, mut output, mut state) =
        toolset.__job(&id).ok_or_else(|| reply::unknown("job", &id))?;
    let (mut job, masker) = shown(&shared, &summary);
    if let Some(mut masker) = masker {
        state.outcome.iter_mut().for_each(|outcome| masker.outcome(outcome));
        masker.text(&mut output);
    } else {
        let gone = "The inspector no longer keeps this job's call, so its result is not shown.";
        state.outcome = state.outcome.map(|_| Outcome::from_text(gone));
        output.clear();
    }
    let question = |(key, question): &(String, Question)| {
        let mut shown = questions::shown(question)?;
        shown["key"] = key.as_str().into();
        Some(shown)
    };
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
