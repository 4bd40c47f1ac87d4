//! Takes each of a session's messages to where it belongs.

use helve_core::__private::trace::{self, TraceContext};
use helve_core::{Caller, Level};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tracing::Instrument;

use super::methods::{call, changes, check, content, handshake, listing, tasks};
use super::outbox::SharedOutbox;
use super::request::RequestContext;
use super::session::{Pending, Session};
use super::{batch, early, traced};
use crate::protocol::{Id, IdScanner, Message, Meta, Params, Request, Revision, RpcError, frame};
use crate::span::UNTRACED;

/// Those that neither `tasks` nor `content` lists. A span names any other method `_OTHER`.
const METHODS: [&str; 7] = [
    "tools/call",
    "tools/list",
    "helve/check",
    "initialize",
    "server/discover",
    "ping",
    "logging/setLevel",
];

impl Session {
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
        self.read(bytes, caller, None, outbox)
    }

    fn read(
        &self,
        bytes: &[u8],
        caller: Option<&Caller>,
        header: Option<&TraceContext>,
        outbox: &SharedOutbox,
    ) -> Option<Pending> {
        match Message::parse(bytes) {
            Ok(message) => self.take(message, bytes.len(), caller, header, outbox),
            Err(refusal) => {
                self.refuse(*refusal.scanner, &refusal.error, outbox);
                None
            }
        }
    }

    /// As [`Self::receive`], for a message of `bytes` that the transport has parsed. `header` is the trace context
    /// of the HTTP request that brought it.
    pub(super) fn take(
        &self,
        message: Message,
        bytes: usize,
        caller: Option<&Caller>,
        header: Option<&TraceContext>,
        outbox: &SharedOutbox,
    ) -> Option<Pending> {
        if let Some(link) = &self.server.host {
            link.hear(&self.requests, &message);
        }
        let error = match message {
            Message::Request(request) if trace::is_wanted() && request.method != UNTRACED => {
                let mut known = METHODS.iter().chain(&tasks::METHODS).chain(&content::METHODS);
                let method = known.find(|known| **known == request.method).unwrap_or(&"_OTHER");
                let (span, outbox) = traced::start(self, method, &request, header, outbox);
                let pending = span.in_scope(|| self.route(&request, bytes, caller, &outbox))?;
                return Some(Box::pin(pending.instrument(span)));
            }
            Message::Request(request) => return self.route(&request, bytes, caller, outbox),
            Message::Batch(json) => match self.batch(json, caller, header, outbox) {
                Ok(pending) => return pending,
                Err(error) => error,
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
        outbox.respond(frame::failure(None, &error));
        None
    }

    /// Deals with a message that could not be read. If it was a response, whatever awaits it is told instead.
    pub(super) fn refuse(&self, scanner: IdScanner, error: &RpcError, outbox: &SharedOutbox) {
        if !scanner.answered_id().is_some_and(|id| self.requests.fail(id, &error.message)) {
            outbox.respond(frame::failure(scanner.id().as_ref(), error));
        }
    }

    fn batch(
        &self,
        json: &str,
        caller: Option<&Caller>,
        header: Option<&TraceContext>,
        outbox: &SharedOutbox,
    ) -> Result<Option<Pending>, RpcError> {
        let revision = self.legacy().revision;
        batch::start(json, revision, outbox, &|message, outbox| {
            self.read(message, caller, header, outbox)
        })
    }

    fn route(
        &self,
        request: &Request,
        bytes: usize,
        caller: Option<&Caller>,
        outbox: &SharedOutbox,
    ) -> Option<Pending> {
        let context = RequestContext { session: self, request, bytes, caller, outbox };
        let routed = match early::arrival(request, &self.server.toolset.current()) {
            Some(arrival) => early::postpone(context, arrival, Self::start).map(Some),
            None => Self::start(context),
        };
        routed.unwrap_or_else(|error| {
            outbox.respond(frame::failure(Some(&request.id), &error));
            None
        })
    }

    fn start(context: RequestContext) -> Result<Option<Pending>, RpcError> {
        let RequestContext { session, request, caller, outbox, .. } = context;
        let result = match &*request.method {
            "tools/call" => return call::start(context).map(Some),
            "helve/check" => return check::start(context).map(Some),
            "initialize" | "server/discover" => return handshake::start(context),
            "subscriptions/listen" => return changes::listen(context).map(Some),
            method if tasks::METHODS.contains(&method) => return tasks::start(context).map(Some),
            method if content::METHODS.contains(&method) => return content::start(context),
            _ => session
                .in_flight
                .check_unused(&request.id)
                .and_then(|()| session.answer(request, caller))?,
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
                // Only a session's: a modern listing may be cached for other clients.
                let quirks = self.legacy().quirks;
                listing::page(&self.server, caller, request.params, revision(negotiated)?, quirks)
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
}
