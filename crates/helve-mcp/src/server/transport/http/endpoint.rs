//! The endpoint's settings, and what its requests share.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use helve_core::{Caller, CancellationToken, Run};
use tokio::sync::Semaphore;
use tokio_util::sync::DropGuard;
use tokio_util::task::TaskTracker;

use super::body;
use super::quota::{Caps, Quota};
use super::rejection::Rejection;
use super::sessions::{Sessions, Visit};
use crate::server::Server;
use crate::server::session::{self, Session};

/// Serves a [`Server`] at `/mcp`, to clients of 2026-07-28 and of the revisions before it. Clones share their sessions.
///
/// It checks neither `Host`, `Origin` nor credentials: `helve::http::Http` adds those. A [`Caller`] in a request's
/// extensions is taken as who sent it.
///
/// ```
/// use helve_core::Toolset;
/// use helve_mcp::{Server, StreamableHttp};
///
/// let mcp = StreamableHttp::new(Server::new(Toolset::default())).max_sessions(100);
/// let application = axum::Router::new().nest("/agents", mcp.router());
/// ```
#[derive(Clone)]
pub struct StreamableHttp {
    pub(super) shared: Arc<Shared>,
    pub(super) sessionless: bool,
    pub(super) caps: Caps,
    pub(super) session_idle: Duration,
    pub(super) keep_alive: Duration,
}

pub(super) struct Shared {
    pub(super) server: Arc<Server>,
    /// What each request outside a session gets a fork of, or why nothing can be served.
    pub(super) stateless: Result<Session, String>,
    /// Those of its requests that began before the drain.
    pub(super) requests: TaskTracker,
    pub(super) sessions: Arc<Sessions>,
    pub(super) subscriptions: Arc<Quota>,
    pub(super) bodies: Arc<body::Held>,
    draining: CancellationToken,
    _drain_when_dropped: DropGuard,
}

impl StreamableHttp {
    /// The endpoint for `server`.
    pub fn new(server: Server) -> Self {
        let server = Arc::new(server);
        let draining = CancellationToken::new();
        let stateless = server.prepare().map(|rounds| {
            let mut session = Session::new(Arc::clone(&server), rounds);
            session.ending = draining.clone();
            // They are counted by caller instead.
            session.subscriptions = Some(Arc::new(Semaphore::new(Semaphore::MAX_PERMITS)));
            session
        });
        let shared = Shared {
            server,
            stateless: stateless.map_err(|error| error.to_string()),
            requests: TaskTracker::new(),
            sessions: Arc::default(),
            subscriptions: Arc::default(),
            bodies: Arc::default(),
            _drain_when_dropped: draining.clone().drop_guard(),
            draining,
        };
        Self {
            shared: Arc::new(shared),
            sessionless: false,
            caps: Caps { total: 10_000, per_caller: 1_000 },
            session_idle: Duration::from_secs(60 * 60),
            keep_alive: Duration::from_secs(15),
        }
    }

    /// Gives legacy clients no session, so that any replica can take any request. They then can't be asked anything,
    /// can't cancel a call or set a log level, and hear of no changes.
    #[must_use]
    pub fn sessionless(mut self, sessionless: bool) -> Self {
        self.sessionless = sessionless;
        self
    }

    /// How many legacy sessions there may be, and as many subscriptions. The default is 10,000.
    ///
    /// At the limit, a new session replaces the one that its caller has left idle for longest, or else is refused.
    #[must_use]
    pub fn max_sessions(mut self, sessions: usize) -> Self {
        self.caps.total = sessions;
        self
    }

    /// The same limit for one caller; those who are not authenticated count as one. The default is 1,000.
    #[must_use]
    pub fn max_sessions_per_caller(mut self, sessions: usize) -> Self {
        self.caps.per_caller = sessions;
        self
    }

    /// How long a session lasts with no request running and no stream open. The default is an hour.
    #[must_use]
    pub fn session_idle(mut self, idle: Duration) -> Self {
        self.session_idle = idle;
        self
    }

    /// How long a reply may be silent before a comment is sent, so that no proxy gives up on it. The default is 15
    /// seconds, and the least 10 milliseconds.
    #[must_use]
    pub fn keep_alive(mut self, interval: Duration) -> Self {
        self.keep_alive = interval.max(Duration::from_millis(10));
        self
    }

    /// Finds, before any client does, what would make every request fail.
    ///
    /// # Errors
    ///
    /// If a [state key](Server::state_key) is too short.
    pub fn check(&self) -> io::Result<()> {
        let invalid = |why: &String| io::Error::new(io::ErrorKind::InvalidInput, why.clone());
        self.shared.stateless.as_ref().map(drop).map_err(invalid)
    }

    /// Ends subscriptions and sessions, waits for running calls, and closes their runs. The server's
    /// [shutdown](Server::shutdown_on) token cuts the wait short by cancelling the calls.
    ///
    /// Call it when the listener stops accepting: open streams would hold up a graceful shutdown. A request that still
    /// arrives and needs no session is served, in a run of its own.
    pub async fn drain(&self) {
        let Shared { server, stateless, requests, sessions, draining, .. } = &*self.shared;
        draining.cancel();
        requests.close();
        let stateless = async {
            let Ok(Session { run, .. }) = stateless else { return };
            server.shutdown.run_until_cancelled(requests.wait()).await;
            session::wind_down(server, run, requests.wait()).await;
        };
        tokio::join!(stateless, sessions.closed());
    }

    pub(super) fn visit(&self, head: &Parts) -> Result<Visit, Rejection> {
        self.shared.sessions.visit(&head.headers, head.extensions.get::<Caller>())
    }

    /// A run for one request that comes after the shared one has begun to close.
    pub(super) fn late_run(&self) -> Option<Run> {
        self.shared.draining.is_cancelled().then(|| self.shared.server.new_run())
    }
}

impl std::fmt::Debug for StreamableHttp {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("StreamableHttp")
            .field("server", &self.shared.server)
            .field("sessionless", &self.sessionless)
            .finish_non_exhaustive()
    }
}
