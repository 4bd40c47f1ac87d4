//! The route `/mcp`, and what each HTTP method does there.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};

use super::rejection::Rejection;
use super::{StreamableHttp, media, routing};
use crate::protocol::header::SESSION_ID;

impl StreamableHttp {
    /// The route `/mcp`. Serve it with `TCP_NODELAY` set, or each event stream stalls for some 40 ms.
    pub fn router(&self) -> Router {
        let endpoint = Arc::new(self.clone());
        let handle = |request| async move { endpoint.handle(request).await.into_response() };
        Router::new().route("/mcp", axum::routing::any(handle))
    }

    async fn handle(&self, request: Request) -> Result<Response, Rejection> {
        let (head, body) = request.into_parts();
        let stateless = self.shared.stateless.as_ref().map_err(|why| Rejection::broken(why))?;
        let has_session = !self.sessionless && head.headers.contains_key(SESSION_ID);
        match head.method {
            Method::POST => self.post(stateless, &head, body).await,
            Method::GET if has_session => {
                media::check_listener(&head.headers)?;
                routing::legacy_revision(&head.headers)?;
                let visit = self.visit(&head)?.while_open()?;
                Ok(Arc::clone(&visit.get_stream).open(self.keep_alive, visit))
            }
            Method::DELETE if has_session => {
                routing::legacy_revision(&head.headers)?;
                let visit = self.visit(&head)?;
                self.shared.sessions.end(&visit);
                Ok(StatusCode::NO_CONTENT.into_response())
            }
            _ => Err(Rejection::method(has_session)),
        }
    }
}
