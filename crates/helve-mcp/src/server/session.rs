//! One client's state.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use helve_core::__private::{ContentCapabilities, ContentSource, grace_period};
use helve_core::{CancellationToken, Level, Run};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::Server;
use super::asking::{Requests, Rounds};
use super::in_flight::InFlight;
use super::subscriptions::Subscriptions;
use crate::protocol::{ClientCapabilities, Quirks, Revision, ServerCapabilities};

/// Unanswered requests may together be as large as this many of the largest message.
pub(super) const MESSAGES_HELD: usize = 8;
/// How many subscriptions one session may hold open.
pub(super) const SUBSCRIPTIONS: usize = 64;
/// Beyond a handler's grace period, the time allowed for its answer to be made.
const WIND_DOWN: Duration = Duration::from_secs(1);

/// The rest of the handling of a message, for the transport to run.
pub(super) type Pending = BoxFuture<'static, ()>;

/// A clone is the same session.
#[derive(Clone)]
pub(super) struct Session {
    pub(super) server: Arc<Server>,
    /// The transport's name for it, if it has one.
    pub(super) id: Option<String>,
    /// Whether it stands for all the clients that have no session of their own.
    pub(super) is_shared: bool,
    pub(super) run: Run,
    pub(super) in_flight: Arc<InFlight>,
    pub(super) requests: Arc<Requests>,
    pub(super) rounds: Arc<Rounds>,
    /// `None` where only legacy requests belong.
    pub(super) subscriptions: Option<Arc<Semaphore>>,
    /// What a legacy client has subscribed to. `None` where nothing can reach it between requests.
    pub(super) resources: Option<Subscriptions>,
    /// Fires when the client has no more to say.
    pub(super) ending: CancellationToken,
    /// Written to while a handshake is being answered, so that nothing overtakes its answer.
    pub(super) handshake: Arc<tokio::sync::RwLock<()>>,
    legacy: Arc<Mutex<Legacy>>,
}

/// What a legacy client settles once, and a modern one says in each request.
#[derive(Debug, Clone, Copy)]
pub(super) struct Legacy {
    /// `None` before `initialize`.
    pub(super) revision: Option<Revision>,
    pub(super) log_level: Level,
    pub(super) capabilities: ClientCapabilities,
    pub(super) quirks: Quirks,
}

impl Legacy {
    fn of(revision: Option<Revision>) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self {
            revision,
            log_level: Level::Info,
            capabilities: ClientCapabilities::default(),
            quirks: Quirks::default(),
        }))
    }
}

impl Session {
    pub(super) fn new(server: Arc<Server>, rounds: Arc<Rounds>) -> Self {
        let message_bytes = server.toolset.current().limits().message_bytes;
        Self {
            run: server.new_run(),
            id: None,
            is_shared: false,
            server,
            in_flight: InFlight::new(message_bytes.saturating_mul(MESSAGES_HELD)),
            requests: Arc::default(),
            rounds,
            subscriptions: Some(Arc::new(Semaphore::new(SUBSCRIPTIONS))),
            resources: Some(Subscriptions::default()),
            ending: CancellationToken::new(),
            handshake: Arc::default(),
            legacy: Legacy::of(None),
        }
    }

    /// A session for one request, with ids of its own. A `legacy` one has had no handshake, so its client is taken to
    /// have no capabilities.
    #[cfg(feature = "http")]
    pub(super) fn fork(&self, legacy: Option<Revision>, run: &Run) -> Self {
        Self {
            server: Arc::clone(&self.server),
            id: None,
            is_shared: true,
            run: run.clone(),
            in_flight: InFlight::new(usize::MAX),
            requests: Arc::default(),
            rounds: Arc::clone(&self.rounds),
            subscriptions: self.subscriptions.clone().filter(|_| legacy.is_none()),
            resources: None,
            ending: self.ending.clone(),
            handshake: Arc::default(),
            legacy: Legacy::of(legacy),
        }
    }

    /// What a client with these `sources` is offered.
    pub(super) fn capabilities(
        &self,
        sources: &[Arc<dyn ContentSource>],
        revision: Revision,
    ) -> ServerCapabilities {
        let each = sources.iter().map(|source| source.capabilities());
        let mut content = each.fold(ContentCapabilities::default(), ContentCapabilities::or);
        // A legacy client hears of changes only if there is a way to it between its requests.
        let hears = revision.is_modern() || self.resources.is_some();
        content.resources_change &= hears;
        content.prompts_change &= hears;
        content.subscribe &= hears;
        ServerCapabilities { tools_change: hears, tasks: false, content }
    }

    pub(super) fn legacy(&self) -> MutexGuard<'_, Legacy> {
        self.legacy.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends subscriptions, lets calls go on until `patience` resolves, cancels the rest, and closes the run.
    /// Each wait has a limit, so no tool can keep the session open.
    pub(super) async fn close(&self, patience: impl Future<Output = ()>) {
        self.ending.cancel();
        self.requests.close();
        tokio::select! {
            () = self.in_flight.idle() => {}
            () = patience => {}
        }
        wind_down(&self.server, &self.run, self.in_flight.idle()).await;
    }
}

/// Cancels `run`, gives its calls their grace period to be `answered`, and closes it.
pub(super) async fn wind_down(server: &Server, run: &Run, answered: impl Future<Output = ()>) {
    run.cancel();
    let grace = server.toolset.current().limits().grace.saturating_add(WIND_DOWN);
    tokio::select! {
        () = answered => {}
        () = grace_period(grace) => tracing::warn!("some calls did not stop when cancelled"),
    }
    if timeout(grace, run.close()).await.is_err() {
        tracing::warn!("the run's clean-up did not finish in time");
    }
}
