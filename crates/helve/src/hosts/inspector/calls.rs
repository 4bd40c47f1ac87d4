//! The routes that make calls and follow them.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use helve_core::__private::{ContentRequest, Masker};
use helve_core::{Call, CancellationToken, Outcome, Value, code, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::copy;
use super::journal::{Entry, Kind, Request};
use super::reply::{self, Answered, Reply, RequestError};
use super::shared::Shared;

/// The longest wait for a change.
const POLL: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Asked {
    tool: Option<String>,
    resource: Option<String>,
    prompt: Option<String>,
    again: Option<u64>,
    arguments: Option<Box<RawValue>>,
    arguments_text: Option<String>,
}

async fn request(shared: &Shared, body: Body) -> Result<Request, RequestError> {
    let asked: Asked = reply::read(body, shared.toolset().limits().message_bytes).await?;
    let arguments = asked.arguments_text.or(asked.arguments.map(|json| json.get().to_owned()));
    let arguments = arguments.unwrap_or_else(|| "{}".to_owned());
    let (kind, name) = match (asked.tool, asked.resource, asked.prompt, asked.again) {
        (Some(name), None, None, None) => (Kind::Tool, name),
        (None, Some(uri), None, None) => (Kind::Resource, uri),
        (None, None, Some(name), None) => (Kind::Prompt, name),
        (None, None, None, Some(id)) => {
            let kept = entry(shared, &id.to_string())?.request;
            return kept.as_deref().cloned().ok_or_else(|| {
                let reason = "that call's arguments were not kept, so it cannot be made again.";
                RequestError::new(StatusCode::CONFLICT, code::FAILED, reason)
            });
        }
        _ => {
            let reason = "give one of tool, resource, prompt and again.";
            return Err(RequestError::invalid(StatusCode::BAD_REQUEST, reason));
        }
    };
    Ok(Request { kind, name, arguments })
}

fn call(shared: &Shared, Request { kind, name, arguments }: Request) -> Call {
    shared.adopt(match kind {
        Kind::Tool => Call::from_text(name, arguments),
        Kind::Resource => shared.server.ask_content(ContentRequest::Read { uri: name }),
        Kind::Prompt => shared.server.ask_content(ContentRequest::Prompt { name, arguments }),
    })
}

fn entry(shared: &Shared, id: &str) -> Result<Entry, RequestError> {
    id.parse().ok().and_then(|id| shared.journal.get(id)).ok_or_else(|| reply::unknown("call", id))
}

pub(super) async fn check(State(shared): State<Arc<Shared>>, body: Body) -> Reply {
    let checked = shared.toolset().check(call(&shared, request(&shared, body).await?));
    Ok(reply::ok(&checked.map_or_else(Outcome::from, |_| Outcome::from_text("valid"))))
}

pub(super) async fn start(State(shared): State<Arc<Shared>>, body: Body) -> Reply {
    let request = request(&shared, body).await?;
    let (masker, cancellation) = (Masker::of(&shared.toolset()), CancellationToken::new());
    let recorder = shared.journal.begin_own(&request, masker, cancellation.clone());
    let (id, journal, questions) =
        (recorder.id, Arc::clone(&shared.journal), Arc::clone(&shared.questions));
    questions.attend();
    let call = call(&shared, request)
        .cancellation(cancellation)
        .on_event(move |event| journal.hear(id, event))
        .asker(move |question| {
            let questions = Arc::clone(&questions);
            async move { Ok(questions.ask(id, &question).await) }
        })
        .__watch(Box::new(recorder));
    // The outcome reaches the page through the journal, so a call outlives a reload of the page.
    tokio::spawn(async move {
        shared.server.toolset().after_start(Some(call.__name())).await.call(call).await
    });
    Ok(reply::ok(&json!({"id": id})))
}

pub(super) async fn changes(State(shared): State<Arc<Shared>>, uri: Uri) -> Response {
    let since = reply::parameter(&uri, "since").and_then(|it| it.parse().ok()).unwrap_or(0);
    shared.questions.attend();
    if since > 0 && reply::parameter(&uri, "wait") == Some("true") {
        let _ = tokio::time::timeout(POLL, shared.journal.moves_from(since)).await;
    }
    // The revision is read first, so that a question which comes meanwhile wakes the next request.
    let mut changes = json!(shared.journal.since(since));
    changes["questions"] = shared.questions.open().into();
    reply::ok(&changes)
}

pub(super) async fn detail(State(shared): State<Arc<Shared>>, Path(id): Path<String>) -> Reply {
    #[derive(Serialize)]
    struct Detail<'a> {
        #[serde(flatten)]
        rest: Value,
        outcome: Option<&'a RawValue>,
    }
    let entry = entry(&shared, &id)?;
    let arguments: Option<Value> =
        entry.arguments.as_ref().and_then(|json| serde_json::from_str(json.get()).ok());
    let mut program = shared.program.clone();
    program.iter_mut().for_each(|word| entry.masker.redact(word));
    let (row, mut rest) = (&entry.row, json!(entry.row));
    rest["argumentsText"] =
        arguments.as_ref().map(|it| format!("{it:#}")).unwrap_or_default().into();
    rest["shell"] = arguments.as_ref().and_then(|it| copy::shell(&program, row, it)).into();
    rest["example"] = arguments.as_ref().and_then(|it| copy::example(row, it)).into();
    rest["arguments"] = arguments.into();
    rest["logs"] = json!(entry.logs);
    rest["logsOmitted"] = entry.logs_omitted.into();
    rest["redacted"] = entry.is_redacted.into();
    rest["repeatable"] = entry.request.is_some().into();
    rest["tooLarge"] = entry.is_too_large.into();
    Ok(reply::ok(&Detail { rest, outcome: entry.outcome.as_deref() }))
}

pub(super) async fn cancel(State(shared): State<Arc<Shared>>, Path(id): Path<String>) -> Reply {
    entry(&shared, &id)?.cancellation.iter().for_each(CancellationToken::cancel);
    Ok(reply::done())
}

pub(super) async fn answer(
    State(shared): State<Arc<Shared>>,
    Path(id): Path<String>,
    body: Body,
) -> Reply {
    let answered: Answered = reply::read(body, shared.toolset().limits().message_bytes).await?;
    let was_open = id.parse().is_ok_and(|id| shared.questions.answer(id, answered.into()));
    was_open.then(reply::done).ok_or_else(|| reply::unknown("open question", &id))
}
