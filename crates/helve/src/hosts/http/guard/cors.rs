//! What a browser needs before it lets a page of an allowed origin call.

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

pub(super) fn preflight(request: &HeaderMap) -> Response {
    let fixed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    let mut response = (StatusCode::NO_CONTENT, fixed).into_response();
    // Tools name their own `Mcp-Param-*` headers, so no fixed list would do.
    if let Some(asked) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    response
}

pub(super) fn share(response: &mut HeaderMap, origin: Option<HeaderValue>) {
    response.append(header::VARY, HeaderValue::from_static("origin"));
    if let Some(origin) = origin {
        let exposed = "mcp-session-id, mcp-protocol-version, www-authenticate, retry-after";
        response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        response.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(exposed));
    }
}
