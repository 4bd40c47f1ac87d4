//! The answer to a request that goes no further.

use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use helve_core::{Outcome, Ran, ToolError, code, json};
use helve_mcp::SERVER_ERROR;

#[derive(Debug)]
pub(crate) struct Rejection {
    status: StatusCode,
    error: ToolError,
    header: Option<(HeaderName, HeaderValue)>,
}

impl Rejection {
    pub(crate) fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, error: ToolError::new(code, message).with_ran(Ran::No), header: None }
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, code::DENIED, message)
    }

    pub(crate) fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, code::DENIED, message).challenge("Bearer")
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code::UNAVAILABLE, message).retry_after(5)
    }

    pub(crate) fn challenge(mut self, challenge: &str) -> Self {
        self.header = challenge.parse().ok().map(|value| (header::WWW_AUTHENTICATE, value));
        self
    }

    pub(crate) fn retry_after(mut self, seconds: u64) -> Self {
        self.header = Some((header::RETRY_AFTER, seconds.into()));
        self
    }

    /// The response, in the dialect of the route that was asked.
    pub(super) fn answer(self, request: &Parts) -> Response {
        let body = if request.uri.path() == "/mcp" {
            let error = json!({"code": SERVER_ERROR, "message": self.error.to_string()});
            json!({"jsonrpc": "2.0", "id": null, "error": error})
        } else {
            json!(Outcome::from(self.error))
        };
        let kind = [(header::CONTENT_TYPE, "application/json")];
        let mut response = (self.status, kind, body.to_string()).into_response();
        response.headers_mut().extend(self.header);
        response
    }
}
