//! The JSON of requests and answers.

use axum::body::Body;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use helve_core::__private::NOT_FOUND;
use helve_core::text::quote;
use helve_core::{Answer, Value, json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(super) use crate::hosts::http::plain::answer::RequestError;
use crate::hosts::http::plain::{answer, request};

pub(super) type Reply = Result<Response, RequestError>;

pub(super) fn ok(value: &impl Serialize) -> Response {
    answer::json(StatusCode::OK, value)
}

pub(super) fn done() -> Response {
    ok(&json!({}))
}

pub(super) fn unknown(what: &str, name: &str) -> RequestError {
    let reason = format!("there is no {what} {}.", quote(name));
    RequestError::new(StatusCode::NOT_FOUND, NOT_FOUND, reason)
}

pub(super) async fn read<T: DeserializeOwned>(body: Body, limit: usize) -> Result<T, RequestError> {
    let text = request::text(body, limit).await?;
    serde_json::from_str(&text).map_err(|error| request::malformed("does not fit the route", error))
}

/// A value in the query. Those that the routes take, numbers and tools' names, need no escapes.
pub(super) fn parameter<'a>(uri: &'a Uri, name: &str) -> Option<&'a str> {
    uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

/// The user's answer to a question, as the page sends it.
#[derive(Deserialize)]
pub(super) struct Answered {
    action: Action,
    content: Option<Value>,
    /// Which of a job's questions it answers.
    #[serde(default)]
    pub(super) key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Accept,
    Decline,
    Cancel,
}

impl From<Answered> for Answer {
    fn from(answered: Answered) -> Self {
        match answered.action {
            Action::Accept => Self::Accept(answered.content.unwrap_or_else(|| json!({}))),
            Action::Decline => Self::Decline,
            Action::Cancel => Self::Cancel,
        }
    }
}
