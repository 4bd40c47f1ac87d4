//! The plain JSON routes.

pub(in crate::hosts) mod answer;
pub(in crate::hosts) mod request;
pub(super) mod status;
mod stream;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State, rejection::PathRejection};
use axum::http::{Method, StatusCode, Uri, header::ALLOW};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use helve_core::__private::trace::TraceContext;
use helve_core::text::quote;
use helve_core::{Caller, CancellationToken, Outcome, Run, Tool, ToolsetHandle, code, json};
use tokio_util::task::TaskTracker;

use self::answer::RequestError;
use self::status::Statuses;

#[derive(Clone, Debug)]
pub(super) struct Plain {
    pub(super) toolset: ToolsetHandle,
    pub(super) run: Run,
    pub(super) statuses: Statuses,
    pub(super) calls: TaskTracker,
    pub(super) draining: CancellationToken,
}

/// The routes that show or run tools.
pub(super) fn protected(plain: &Arc<Plain>) -> Router {
    Router::new()
        .route("/tools", get(list).fallback(only_get))
        .route("/call", post(call_by_body))
        .route("/tools/{*name}", post(call_by_path))
        .method_not_allowed_fallback(wrong_method)
        .with_state(Arc::clone(plain))
}

/// The routes that need no token.
pub(super) fn open(plain: &Arc<Plain>) -> Router {
    Router::new()
        .route("/health", get(health).fallback(wrong_method))
        // Behind the guard, these would be asked for a content type that could not help them.
        .route("/tools", post(only_get))
        .route("/openapi.json", post(only_get))
        .with_state(Arc::clone(plain))
}

async fn list(State(plain): State<Arc<Plain>>, request: Request) -> Response {
    let toolset = plain.toolset.after_start(None).await;
    let tools = toolset.listing(request.extensions().get::<Caller>());
    answer::json(StatusCode::OK, &tools.map(Tool::definition).collect::<Vec<_>>())
}

async fn call_by_body(
    State(plain): State<Arc<Plain>>,
    request: Request,
) -> Result<Response, RequestError> {
    call(&plain, None, request).await
}

async fn call_by_path(
    State(plain): State<Arc<Plain>>,
    name: Result<Path<PathName>, PathRejection>,
    request: Request,
) -> Result<Response, RequestError> {
    // What does not decode is no tool's name, and the pipeline says so.
    let undecoded = |_| request.uri().path().trim_start_matches("/tools/").to_owned();
    let name = name.map_or_else(undecoded, |path| path.0.name);
    call(&plain, Some(name), request).await
}

/// By name, since the prefix that an author nests us under may have parameters too.
#[derive(serde::Deserialize)]
struct PathName {
    name: String,
}

async fn call(
    plain: &Plain,
    name: Option<String>,
    request: Request,
) -> Result<Response, RequestError> {
    let running = plain.calls.token();
    let (mut head, body) = request.into_parts();
    let limit = plain.toolset.current().limits().message_bytes;
    let mut call = request::call(name, request::text(body, limit).await?)?.in_run(&plain.run);
    // A job that began during a shutdown would be cancelled before anyone could read it.
    call = call.unlisted_jobs().jobs(!plain.draining.is_cancelled());
    call = call
        .__trace(|| TraceContext::read(|name| Some(head.headers.get(name)?.to_str().ok()?.into())));
    let toolset = plain.toolset.after_start(Some(call.__name())).await;
    if let Some(caller) = head.extensions.remove::<Caller>() {
        call = call.caller(caller);
    }
    // A client that goes away drops this future or the stream, and that cancels the call.
    let run = move |call| async move {
        let _running = running;
        toolset.call(call).await
    };
    Ok(match request::wants_stream(&head.headers) {
        true => stream::answer(call, &plain.statuses, run).await,
        false => answer::outcome(&run(call).await, &plain.statuses),
    })
}

async fn health(State(plain): State<Arc<Plain>>) -> Result<Response, RequestError> {
    if plain.draining.is_cancelled() {
        let reason = "the server is shutting down.";
        return Err(RequestError::new(StatusCode::SERVICE_UNAVAILABLE, code::UNAVAILABLE, reason));
    }
    Ok(answer::json(StatusCode::OK, &Outcome::from_text("ok").with_data(json!({"status": "ok"}))))
}

pub(super) async fn only_get(method: Method, uri: Uri) -> impl IntoResponse {
    ([(ALLOW, "GET,HEAD")], wrong_method(method, uri).await)
}

/// The router adds `Allow`.
async fn wrong_method(method: Method, uri: Uri) -> RequestError {
    let (method, path) = (quote(method.as_str()), quote(uri.path()));
    let reason =
        format!("{path} does not take the method {method}; the Allow header lists its own.");
    RequestError::invalid(StatusCode::METHOD_NOT_ALLOWED, reason)
}

pub(super) async fn no_route(uri: Uri) -> RequestError {
    let reason = format!(
        "nothing is served at {}. There are /mcp, GET /tools, POST /call, POST /tools/NAME, \
         GET /openapi.json and GET /health.",
        quote(uri.path())
    );
    RequestError::invalid(StatusCode::NOT_FOUND, reason)
}
