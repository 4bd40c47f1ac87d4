//! A request that the transport turns away: a status, and a JSON-RPC error as the body.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;

use super::reply;
use crate::server::in_flight::OVERLOADED;
use crate::server::message::Id;
use crate::server::outbox;

pub(super) struct Refusal {
    status: StatusCode,
    id: Option<Id>,
    error: Box<ErrorData>,
    allow: Option<&'static str>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, error: ErrorData) -> Self {
        Self { status, id: None, error: Box::new(error), allow: None }
    }

    pub(super) fn bad(error: ErrorData) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub(super) fn invalid(status: StatusCode, why: impl std::fmt::Display) -> Self {
        Self::new(status, ErrorData::invalid_request(format!("Invalid request: {why}."), None))
    }

    pub(super) fn mismatch(why: impl std::fmt::Display) -> Self {
        let message = format!("Header mismatch: {why}.");
        Self::bad(ErrorData::new(ErrorCode::HEADER_MISMATCH, message, None))
    }

    pub(super) fn overloaded(status: StatusCode, message: String) -> Self {
        Self::new(status, ErrorData::new(OVERLOADED, message, None))
    }

    pub(super) fn broken(why: &str) -> Self {
        let error = ErrorData::internal_error(format!("The server cannot serve: {why}"), None);
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }

    pub(super) fn method(has_session: bool) -> Self {
        let why =
            "send messages with POST; GET and DELETE are for a client that was given a session";
        let allow = Some(if has_session { "GET, POST, DELETE" } else { "POST" });
        Self { allow, ..Self::invalid(StatusCode::METHOD_NOT_ALLOWED, why) }
    }

    pub(super) fn answering(self, id: Option<Id>) -> Self {
        Self { id, ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = reply::json(self.status, outbox::failure(self.id.as_ref(), &self.error));
        let headers = response.headers_mut();
        if let Some(methods) = self.allow {
            headers.insert(header::ALLOW, HeaderValue::from_static(methods));
        }
        if self.error.code == OVERLOADED {
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
