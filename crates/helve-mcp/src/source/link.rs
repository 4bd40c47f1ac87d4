//! A server's connection, as its tools see it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use helve_core::CancellationToken;
use tokio::sync::{mpsc, oneshot};

use super::Remote;
use crate::client::Client;

pub(super) const CLOSED: &str = "it was closed.";

/// A call that waits for a live connection. The pipeline bounds their number.
pub(super) type Request = oneshot::Sender<Result<Client, String>>;

/// The way from a server's tools to its keeper.
pub(super) struct Link {
    pub(super) remote: Remote,
    /// The last connection, which may have ended since, or why there is none.
    connection: Mutex<Result<Client, String>>,
    requests: mpsc::UnboundedSender<Request>,
    /// Starts since the server last answered a call.
    pub(super) starts: AtomicU32,
    pub(super) closing: CancellationToken,
}

impl Link {
    pub(super) fn new(remote: Remote) -> (Arc<Self>, mpsc::UnboundedReceiver<Request>) {
        let (requests, receiver) = mpsc::unbounded_channel();
        let link = Self {
            remote,
            connection: Mutex::new(Err("it is still starting.".to_owned())),
            requests,
            starts: AtomicU32::new(0),
            closing: CancellationToken::new(),
        };
        (Arc::new(link), receiver)
    }

    /// A live connection, for which the server is started again if it has stopped.
    pub(super) async fn client(&self) -> Result<Client, String> {
        if let Some(client) = self.live() {
            return Ok(client);
        }
        let (request, reply) = oneshot::channel();
        // A keeper that is gone drops the request, which the reply then shows.
        let _ = self.requests.send(request);
        reply.await.unwrap_or_else(|_| Err(CLOSED.to_owned()))
    }

    /// Notes that the server works, so its next restart need not wait.
    pub(super) fn answered(&self) {
        self.starts.store(0, Ordering::Relaxed);
    }

    /// Why the last start failed, if it did.
    pub(super) fn failure(&self) -> Option<String> {
        self.lock().as_ref().err().filter(|cause| *cause != CLOSED).cloned()
    }

    /// Why there is no live connection, if there is none.
    pub(super) fn trouble(&self) -> Option<String> {
        match &*self.lock() {
            Ok(client) if client.is_closed() => Some(with_stderr(
                "it has stopped, and the next call will start it again.".to_owned(),
                client,
            )),
            connection => connection.as_ref().err().cloned(),
        }
    }

    pub(super) async fn close(&self) {
        self.closing.cancel();
        self.requests.closed().await;
    }

    /// Has the server stopped, without waiting for it. No call gets through from here on.
    pub(super) fn abandon(&self) {
        self.closing.cancel();
        self.set(Err(CLOSED.to_owned()));
    }

    pub(super) fn live(&self) -> Option<Client> {
        self.lock().as_ref().ok().filter(|client| !client.is_closed()).cloned()
    }

    pub(super) fn set(&self, connection: Result<Client, String>) {
        *self.lock() = connection;
    }

    fn lock(&self) -> MutexGuard<'_, Result<Client, String>> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `text`, and then what the server last wrote to its standard error.
pub(super) fn with_stderr(text: String, client: &Client) -> String {
    let lines = client.stderr_tail();
    if lines.is_empty() {
        return text;
    }
    format!("{text}\nIts last lines on stderr:\n  {}", lines.join("\n  "))
}
