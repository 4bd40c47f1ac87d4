//! A connected client.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use super::connection::{CloseGuard, Connection};
use super::server_message::ServerInfo;
use super::settings::Settings;
use super::subscribed::Subscribed;
use super::{ClientError, Definition, ErrorKind};

/// A connection to one MCP server. Clones share it, and may call at the same time.
///
/// The connection ends on [`close`](Self::close), or when the last clone is dropped. It is never
/// made again by itself: once [`is_closed`](Self::is_closed), connect anew.
#[derive(Clone)]
pub struct Client(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) connection: Connection,
    pub(super) server: ServerInfo,
    pub(super) settings: Settings,
    pub(super) subscribed: Once,
    pub(super) resources: Arc<tokio::sync::Mutex<Subscribed>>,
    /// What listings have shown, so that a call by name needs none of its own.
    known: Mutex<HashMap<String, Definition>>,
    _guard: CloseGuard,
}

impl Client {
    pub(super) fn new(guard: CloseGuard, server: ServerInfo, settings: Settings) -> Self {
        let (connection, subscribed, known) = (guard.0.clone(), Once::new(), Mutex::default());
        Self(Arc::new(Shared {
            connection,
            server,
            settings,
            subscribed,
            resources: Arc::default(),
            known,
            _guard: guard,
        }))
    }

    /// The name that the server gave, if it gave one.
    pub fn server_name(&self) -> Option<&str> {
        self.0.server.name.as_deref()
    }

    /// The version that the server gave for itself, if it gave one.
    pub fn server_version(&self) -> Option<&str> {
        self.0.server.version.as_deref()
    }

    /// The revision of MCP in use, such as `2026-07-28`.
    pub fn protocol_version(&self) -> &str {
        self.0.connection.revision.name()
    }

    /// What the server wants a model to know about its tools.
    pub fn instructions(&self) -> Option<&str> {
        self.0.server.instructions.as_deref()
    }

    /// Whether the connection is over: it was closed, the program exited, or the session expired.
    pub fn is_closed(&self) -> bool {
        self.0.connection.router.is_closed()
    }

    /// The last lines that the program wrote to standard error, shortened and free of escapes
    /// and secrets.
    pub fn stderr_tail(&self) -> Vec<String> {
        let router = &self.0.connection.router;
        router.stderr.lines(&router.redaction.current())
    }

    /// What finds the endpoint's secrets, and the latest tokens that it was sent.
    pub(crate) fn secrets(&self) -> std::sync::Arc<helve_core::__private::Redactor> {
        self.0.connection.router.redaction.current()
    }

    /// `text`, and then what the program last printed beside its messages.
    pub(crate) fn with_output(&self, text: String) -> String {
        self.0.connection.router.explain(ClientError::new(ErrorKind::Closed, text)).to_string()
    }

    /// Ends the connection for every clone; calls under way fail. It returns once the program and
    /// its process group are gone, or the HTTP session is ended.
    pub async fn close(&self) {
        self.0.connection.close().await;
    }

    pub(super) fn known(&self) -> MutexGuard<'_, HashMap<String, Definition>> {
        self.0.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("server_name", &self.server_name())
            .field("protocol_version", &self.protocol_version())
            .field("is_closed", &self.is_closed())
            .finish_non_exhaustive()
    }
}
