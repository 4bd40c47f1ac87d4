//! A request that the transport turns away: a status, and a JSON-RPC error as the body.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::reply;
use crate::protocol::{Id, RpcError, frame};

pub(super) struct Rejection {
    status: StatusCode,
    id: Option<Id>,
    error: Box<RpcError>,
    allow: Option<&'static str>,
}

impl Rejection {
    pub(super) fn new(status: StatusCode, error: RpcError) -> Self {
        Self { status, id: None, error: Box::new(error), allow: None }
    }

    pub(super) fn bad(error: RpcError) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub(super) fn invalid(status: StatusCode, why: impl std::fmt::Display) -> Self {
        Self::new(status, RpcError::invalid_request(why))
    }

    pub(super) fn mismatch(why: impl std::fmt::Display) -> Self {
        let message = format!("Header mismatch: {why}.");
        Self::bad(RpcError::new(RpcError::HEADER_MISMATCH, message))
    }

    pub(super) fn overloaded(status: StatusCode, message: String) -> Self {
        Self::new(status, RpcError::new(RpcError::OVERLOADED, message))
    }

    pub(super) fn broken(why: &str) -> Self {
        let error = RpcError::internal(format!("The server cannot serve: {why}"));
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

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let mut response = reply::json(self.status, frame::failure(self.id.as_ref(), &self.error));
        let headers = response.headers_mut();
        if let Some(methods) = self.allow {
            headers.insert(header::ALLOW, HeaderValue::from_static(methods));
        }
        if self.error.code == RpcError::OVERLOADED {
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
