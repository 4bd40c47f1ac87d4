//! A job in the dialect of the tasks extension.

use std::time::{Duration, SystemTime};

use helve_core::__private::JobState;
use helve_core::{Outcome, Ran, Toolset, code};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{RpcError, ServerInfo, meta};

/// A client is asked to poll at a tenth of the task's age, within these bounds.
const POLL_INTERVALS: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));

/// What a task holds in each status. `R` is a call's result.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(crate) enum Status<R> {
    Working,
    InputRequired { input_requests: Map<String, Value> },
    Completed { result: R },
    Failed { error: RpcError },
    Cancelled,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Task<'a, R> {
    result_type: &'static str,
    task_id: &'a str,
    #[serde(flatten)]
    status: Status<R>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_message: Option<&'a str>,
    created_at: String,
    last_updated_at: String,
    ttl_ms: u64,
    poll_interval_ms: u64,
    #[serde(rename = "_meta")]
    meta: Value,
}

/// The result of the `tools/call` that became `job`. Whatever has happened since, `tasks/get` tells.
pub(crate) fn created<'a>(job: &'a JobState, toolset: &Toolset) -> impl Serialize + use<'a> {
    Task { result_type: "task", ..task(job, Status::<()>::Working, toolset) }
}

/// The result of `tasks/get`.
pub(crate) fn detailed<'a, R: Serialize>(
    job: &'a JobState,
    status: Status<R>,
    toolset: &Toolset,
) -> impl Serialize + use<'a, R> {
    task(job, status, toolset)
}

fn task<'a, R>(job: &'a JobState, status: Status<R>, toolset: &Toolset) -> Task<'a, R> {
    let time = |time: SystemTime| humantime::format_rfc3339_millis(time).to_string();
    // JavaScript's integers end there.
    let millis = |span: Duration| span.as_millis().clamp(1, (1 << 53) - 1) as u64;
    let age = job.created.elapsed().unwrap_or_default();
    Task {
        result_type: "complete",
        task_id: &job.id,
        status,
        status_message: job.message.as_deref().filter(|_| job.outcome.is_none()),
        created_at: time(job.created),
        last_updated_at: time(job.updated),
        ttl_ms: millis(job.ttl),
        poll_interval_ms: millis((age / 10).clamp(POLL_INTERVALS.0, POLL_INTERVALS.1)),
        meta: json!({ meta::SERVER_INFO: ServerInfo::of(toolset) }),
    }
}

/// The error of a job that gave no result of its own: its handler panicked, or its process was lost.
pub(crate) fn failure(outcome: &Outcome) -> Option<RpcError> {
    let error = outcome.error().filter(|error| !error.is_from_handler())?;
    ([code::INTERNAL, code::UNAVAILABLE].contains(&error.code()) && error.ran() == Ran::Maybe)
        .then(|| RpcError::internal(outcome.text()).with_data(json!({ meta::ERROR: error })))
}

/// The refusal of `what` to a client that has not declared the extension.
pub(crate) fn undeclared(what: &str) -> RpcError {
    let extension = meta::TASKS_EXTENSION;
    let message = format!("{what} needs a client that declares the extension {extension}.");
    RpcError::new(RpcError::MISSING_CAPABILITY, message)
        .with_data(json!({ "requiredCapabilities": { "extensions": { extension: {} } } }))
}
