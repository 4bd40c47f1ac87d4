//! A connected client.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use helve_core::Outcome;
use serde_json::Value;

use super::builder::Settings;
use super::handshake::ServerInfo;
use super::link::CloseGuard;
use super::session::Session;
use super::{ClientBuilder, ClientError, Definition, Endpoint, Request, ToolRef};

/// A connection to one MCP server. Clones share it, and may call at the same time.
///
/// The connection ends on [`close`](Self::close), or when the last clone is dropped. It is never
/// made again by itself: once [`is_closed`](Self::is_closed), connect anew.
#[derive(Clone)]
pub struct Client(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) session: Arc<Session>,
    pub(super) greeting: ServerInfo,
    pub(super) settings: Settings,
    pub(super) subscribed: Once,
    /// What listings have shown, so that a call by name needs none of its own.
    known: Mutex<HashMap<String, Definition>>,
    _owner: CloseGuard,
}

impl Client {
    /// Connects with the default deadlines and limits.
    ///
    /// # Errors
    /// As [`ClientBuilder::connect`].
    pub async fn connect(endpoint: Endpoint) -> Result<Self, ClientError> {
        Self::builder(endpoint).connect().await
    }

    /// Starts on a client with deadlines or limits of its own.
    pub fn builder(endpoint: Endpoint) -> ClientBuilder {
        ClientBuilder::new(endpoint)
    }

    pub(super) fn new(
        (session, owner): (Session, CloseGuard),
        greeting: ServerInfo,
        settings: Settings,
    ) -> Self {
        let (session, subscribed, known) = (Arc::new(session), Once::new(), Mutex::default());
        Self(Arc::new(Shared { session, greeting, settings, subscribed, known, _owner: owner }))
    }

    /// The name that the server gave, if it gave one.
    pub fn server_name(&self) -> Option<&str> {
        self.0.greeting.server()["name"].as_str()
    }

    /// The version that the server gave for itself, if it gave one.
    pub fn server_version(&self) -> Option<&str> {
        self.0.greeting.server()["version"].as_str()
    }

    /// The revision of MCP in use, such as `2026-07-28`.
    pub fn protocol_version(&self) -> &str {
        &self.0.greeting.version
    }

    /// What the server wants a model to know about its tools.
    pub fn instructions(&self) -> Option<&str> {
        self.0.greeting.result["instructions"].as_str()
    }

    /// Whether the connection is over: it was closed, the program exited, or the session expired.
    pub fn is_closed(&self) -> bool {
        self.0.session.link.router().is_closed()
    }

    /// The last lines that the program wrote to standard error, shortened and free of escapes
    /// and secrets.
    pub fn stderr_tail(&self) -> Vec<String> {
        let router = self.0.session.link.router();
        router.stderr.lines(&router.redaction.current())
    }

    /// Calls a tool by name. `arguments` is an object, or `null` for none.
    ///
    /// # Errors
    /// If the server gave no outcome. A tool that fails gives an outcome that is an error.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<Outcome, ClientError> {
        self.request(name, arguments).send().await
    }

    /// Calls a tool by a definition kept from a listing, even another connection's.
    ///
    /// # Errors
    /// As [`call`](Self::call).
    pub async fn call_tool(
        &self,
        tool: &Definition,
        arguments: Value,
    ) -> Result<Outcome, ClientError> {
        self.request(tool, arguments).send().await
    }

    /// Starts on a call with its own deadline or input handler, or one to stream. `tool` is a name
    /// or a [`Definition`].
    pub fn request(&self, tool: impl Into<ToolRef>, arguments: Value) -> Request {
        Request::new(self.clone(), tool.into(), arguments)
    }

    /// Ends the connection for every clone; calls under way fail. It returns once the program and
    /// its process group are gone, or the HTTP session is ended.
    pub async fn close(&self) {
        self.0.session.link.close().await;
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
