//! From an outcome to a response.

use axum::body::{Body, Bytes};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use helve_core::__private::Unread;
use helve_core::{Outcome, Ran, ToolError, code};
use serde::Serialize;

use super::status::Statuses;

/// A request that never became a call.
pub(in crate::hosts) struct RequestError {
    status: StatusCode,
    error: ToolError,
}

impl RequestError {
    pub(in crate::hosts) fn new(status: StatusCode, code: &str, reason: impl Into<String>) -> Self {
        Self { status, error: ToolError::new(code, reason).with_ran(Ran::No) }
    }

    pub(in crate::hosts) fn invalid(status: StatusCode, reason: impl Into<String>) -> Self {
        Self::new(status, code::INVALID_INPUT, reason)
    }

    pub(in crate::hosts) fn busy(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code::BUSY, reason)
    }
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        with_status(self.status, &self.error.into())
    }
}

pub(super) fn outcome(outcome: &Outcome, statuses: &Statuses) -> Response {
    with_status(outcome.error().map_or(StatusCode::OK, |error| statuses.of(error)), outcome)
}

fn with_status(status: StatusCode, outcome: &Outcome) -> Response {
    let mut response = json(status, outcome);
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

pub(in crate::hosts) fn json(status: StatusCode, value: &impl Serialize) -> Response {
    let headers = [
        (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        // What is listed differs by caller, and changes when the toolset is replaced.
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    // Neither JSON values nor outcomes can fail to serialise.
    let body = serde_json::to_vec(value).unwrap_or_default();
    (status, headers, Body::from(Bytes::from_owner(Unread::from(body)))).into_response()
}
