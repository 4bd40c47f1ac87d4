//! One client's state, and the routing of its messages.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use helve_core::__private::grace_period;
use helve_core::{Caller, CancellationToken, Level, Run};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::asking::{Requests, Rounds};
use super::in_flight::InFlight;
use super::methods::{call, changes, check, handshake, listing};
use super::offers::{self, Subscriptions};
use super::outbox::SharedOutbox;
use super::request::RequestContext;
use super::{Server, batch};
use crate::protocol::{
    ClientCapabilities, Id, IdScanner, Message, Meta, Params, Request, Revision, RpcError, frame,
};

/// Unanswered requests may together be as large as this many of the largest message.
pub(super) const MESSAGES_HELD: usize = 8;
/// Beyond a handler's grace period, the time allowed for its answer to be made.
const WIND_DOWN: Duration = Duration::from_secs(1);

/// The rest of the handling of a message, for the transport to run.
pub(super) type Pending = BoxFuture<'static, ()>;

pub(super) struct Session {
    pub(super) server: Arc<Server>,
    /// The transport's name for it, if it has one.
    pub(super) id: Option<String>,
    /// Whether it outlives one request, so that the client can be told of changes.
    pub(super) is_lasting: bool,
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
    legacy: Mutex<Legacy>,
}

/// What a legacy client settles once, and a modern one says in each request.
#[derive(Debug, Clone, Copy)]
pub(super) struct Legacy {
    /// `None` before `initialize`.
    pub(super) revision: Option<Revision>,
    pub(super) log_level: Level,
    pub(super) capabilities: ClientCapabilities,
}

impl Legacy {
    fn of(revision: Option<Revision>) -> Mutex<Self> {
        Mutex::new(Self {
            revision,
            log_level: Level::Info,
            capabilities: ClientCapabilities::default(),
        })
    }
}

impl Session {
    pub(super) fn new(server: Arc<Server>, rounds: Arc<Rounds>) -> Self {
        let message_bytes = server.toolset.current().limits().message_bytes;
        Self {
            run: server.new_run(),
            is_lasting: true,
            id: None,
            server,
            in_flight: InFlight::new(message_bytes.saturating_mul(MESSAGES_HELD)),
            requests: Arc::default(),
            rounds,
            subscriptions: Some(Arc::new(Semaphore::new(changes::SUBSCRIPTIONS))),
            resources: Some(Subscriptions::default()),
            ending: CancellationToken::new(),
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
            is_lasting: false,
            run: run.clone(),
            in_flight: InFlight::new(usize::MAX),
            requests: Arc::default(),
            rounds: Arc::clone(&self.rounds),
            subscriptions: self.subscriptions.clone().filter(|_| legacy.is_none()),
            resources: None,
            ending: self.ending.clone(),
            legacy: Legacy::of(legacy),
        }
    }

    /// Takes one message. Whatever bears on later ones (a handshake, a cancellation, an id being in use) has happened
    /// when this returns; no tool's code has run yet. It must be called within the runtime's context.
    ///
    /// Cancellations and responses go by id alone, so a transport lets no two callers share a session.
    pub(super) fn receive(
        &self,
        bytes: &[u8],
        caller: Option<&Caller>,
        outbox: &SharedOutbox,
    ) -> Option<Pending> {
        match Message::parse(bytes) {
            Ok(message) => self.take(message, bytes.len(), caller, outbox),
            Err(refusal) => {
                self.refuse(*refusal.scanner, &refusal.error, outbox);
                None
            }
        }
    }

    /// As [`Self::receive`], for a message of `bytes` that the transport has parsed.
    pub(super) fn take(
        &self,
        message: Message,
        bytes: usize,
        caller: Option<&Caller>,
        outbox: &SharedOutbox,
    ) -> Option<Pending> {
        let (id, error) = match message {
            Message::Request(request) => match self.route(&request, bytes, caller, outbox) {
                Ok(pending) => return pending,
                Err(error) => (Some(request.id), error),
            },
            Message::Batch(json) => match batch::start(self, json, caller, outbox) {
                Ok(pending) => return pending,
                Err(error) => (None, error),
            },
            Message::Notification { method, params } => {
                if method == "notifications/cancelled" {
                    self.cancel(params);
                }
                return None;
            }
            Message::Response { id, response } => {
                self.requests.resolve(&id?, response, self.server.toolset.current().limits());
                return None;
            }
        };
        outbox.respond(frame::failure(id.as_ref(), &error));
        None
    }

    /// Deals with a message that could not be read. If it was a response, whatever awaits it is told instead.
    pub(super) fn refuse(&self, scanner: IdScanner, error: &RpcError, outbox: &SharedOutbox) {
        if !scanner.answered_id().is_some_and(|id| self.requests.fail(id, &error.message)) {
            outbox.respond(frame::failure(scanner.id().as_ref(), error));
        }
    }

    fn route(
        &self,
        request: &Request,
        bytes: usize,
        caller: Option<&Caller>,
        outbox: &SharedOutbox,
    ) -> Result<Option<Pending>, RpcError> {
        let context = RequestContext { session: self, request, bytes, caller, outbox };
        let result = match &*request.method {
            "tools/call" => return call::start(context).map(Some),
            "helve/check" => return check::start(context).map(Some),
            "initialize" | "server/discover" => {
                return handshake::start(context);
            }
            "subscriptions/listen" => {
                return changes::listen(context).map(Some);
            }
            method if offers::handles(method) => {
                return offers::start(context);
            }
            _ => self
                .in_flight
                .check_unused(&request.id)
                .and_then(|()| self.answer(request, caller))?,
        };
        outbox.respond(frame::success(&request.id, &result));
        Ok(None)
    }

    /// The result of a request that needs no waiting.
    fn answer(&self, request: &Request, caller: Option<&Caller>) -> Result<Value, RpcError> {
        let negotiated = self.legacy().revision;
        let revision = |fallback| Meta::of(request.params)?.revision(fallback);
        match &*request.method {
            "tools/list" => {
                listing::page(&self.server, caller, request.params, revision(negotiated)?)
            }
            // A legacy client may ping before it initializes.
            "ping" if !revision(Some(Revision::NEWEST_LEGACY))?.is_modern() => Ok(json!({})),
            "logging/setLevel" if !revision(negotiated)?.is_modern() => {
                #[derive(Deserialize)]
                struct SetLevel {
                    level: Level,
                }
                let SetLevel { level } = request.params.read("params")?;
                self.legacy().log_level = level;
                Ok(json!({}))
            }
            method => Err(RpcError::method_not_found(method)),
        }
    }

    fn cancel(&self, params: Params) {
        #[derive(Deserialize)]
        struct Cancelled<'a> {
            #[serde(borrow, rename = "requestId")]
            id: &'a RawValue,
        }
        if let Some(id) =
            params.read::<Cancelled>("params").ok().and_then(|cancelled| Id::new(cancelled.id))
        {
            self.in_flight.cancel(&id);
        }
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
