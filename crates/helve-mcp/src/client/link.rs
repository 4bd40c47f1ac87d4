//! The way to a server, whichever transport it is.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::endpoint::Target;
use super::router::Router;
use super::transport::http::Http;
use super::transport::stdio::Child;
use super::{ClientError, Endpoint};

/// `Mcp-Param-*` names and values.
pub(super) type Mirrored = Vec<(String, String)>;

#[derive(Clone)]
pub(super) enum Link {
    Stdio(Arc<Child>),
    Http(Arc<Http>),
}

/// Ends the link when dropped. Background tasks hold the link, but never this.
pub(super) struct CloseGuard(pub(super) Link);

impl Link {
    pub(super) fn open(
        endpoint: &Endpoint,
        message_bytes: usize,
    ) -> Result<CloseGuard, ClientError> {
        Ok(CloseGuard(match &endpoint.target {
            Target::Stdio(program) => Self::Stdio(Arc::new(Child::start(program, message_bytes)?)),
            Target::Http(address) => Self::Http(Arc::new(Http::new(address, message_bytes)?)),
        }))
    }

    pub(super) fn router(&self) -> &Arc<Router> {
        match self {
            Self::Stdio(child) => &child.router,
            Self::Http(http) => &http.router,
        }
    }

    pub(super) fn http(&self) -> Option<&Arc<Http>> {
        match self {
            Self::Stdio(_) => None,
            Self::Http(http) => Some(http),
        }
    }

    /// Waits out a login that is under way. Then gives `start`, or the end of a later login: a
    /// deadline runs from there.
    pub(super) async fn after_login(&self, start: Instant) -> Instant {
        match self.http().and_then(|http| http.credentials.as_ref()) {
            Some(credentials) => credentials.last_login().await.map_or(start, |end| end.max(start)),
            None => start,
        }
    }

    /// Resolves once `limit` has passed without a login.
    async fn time_up(&self, limit: Duration) {
        let mut start = Instant::now();
        loop {
            tokio::time::sleep(limit.saturating_sub(start.elapsed())).await;
            let moved = self.after_login(start).await;
            if std::mem::replace(&mut start, moved) == moved {
                return;
            }
        }
    }

    /// `work`, unless the time is up first.
    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            () = self.time_up(limit) => None,
        }
    }

    /// Sends a message. What comes back goes to the router. `id` is that of a request.
    pub(super) async fn send(
        &self,
        message: &Value,
        id: Option<u64>,
        mirrored: &Mirrored,
    ) -> Result<(), ClientError> {
        match self {
            Self::Stdio(child) => {
                child.send(message).await;
                Ok(())
            }
            Self::Http(http) => http.post(message, id, mirrored).await,
        }
    }

    /// Sends a message whose fate nobody waits for. It does go out ahead of a close.
    pub(super) fn tell(&self, message: Value) {
        match self {
            Self::Stdio(child) => child.tell(&message),
            Self::Http(http) => http.tell(message),
        }
    }

    /// Gives up on request `id`, if it is still unanswered.
    pub(super) fn cancel(&self, id: u64, is_modern: bool) {
        // On modern HTTP, closing the request's stream is what cancels it, and forgetting does that.
        if self.router().forget(id) && !(is_modern && self.http().is_some()) {
            let params = json!({"requestId": id, "reason": "The client stopped waiting."});
            self.tell(
                json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
            );
        }
    }

    pub(super) async fn close(&self) {
        self.begin_closing();
        match self {
            Self::Stdio(child) => child.gone.cancelled().await,
            Self::Http(http) => http.gone.cancelled().await,
        }
    }

    fn begin_closing(&self) {
        self.router().close("the connection to the server was closed.");
        if let Self::Http(http) = self {
            http.end_session();
        }
    }
}

impl Drop for CloseGuard {
    fn drop(&mut self) {
        self.0.begin_closing();
    }
}
