//! Single requests to a server: their ids, their `_meta` and their cancellation.

use std::sync::Arc;
use std::time::Duration;

use helve_core::__private::trace::TraceContext;
use helve_core::{CancellationToken, Ran};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::call_events::CallEvents;
use super::echo::Echo;
use super::endpoint::Target;
use super::error::seconds;
use super::oauth::Credentials;
use super::router::{Reply, Router};
use super::transport::http::Http;
use super::transport::stdio::Child;
use super::transport::{Headers, Outgoing, Transport};
use super::unclaimed::answer_unclaimed;
use super::{ClientError, Endpoint, ErrorKind, traced};
use crate::protocol::{
    ClientCapabilities, InputKind, Revision, frame, header, meta, param_headers,
};

#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) router: Arc<Router>,
    /// The revision that requests are written in. The handshake sets it.
    pub(crate) revision: Revision,
    credentials: Option<Arc<Credentials>>,
    /// The server's host and port, over HTTP.
    address: Option<Arc<(String, u16)>>,
}

/// Ends the connection when dropped. Background tasks hold the connection, but never this.
pub(crate) struct CloseGuard(pub(crate) Connection);

impl Drop for CloseGuard {
    fn drop(&mut self) {
        self.0.start_closing();
    }
}

/// What a request has when it is part of a call.
#[derive(Default)]
pub(crate) struct RequestOptions {
    pub(crate) events: Option<Arc<CallEvents>>,
    pub(crate) param_headers: Headers,
    /// The kinds of input that a modern server may ask for.
    pub(crate) takes: ClientCapabilities,
}

/// Gives up on a request that is dropped unanswered.
struct PendingRequest<'a> {
    connection: &'a Connection,
    id: u64,
    /// Whether the server is then sent a cancellation.
    notifies: bool,
    events: Option<Arc<CallEvents>>,
}

impl Drop for PendingRequest<'_> {
    fn drop(&mut self) {
        let is_unanswered = self.connection.router.forget(self.id);
        if self.connection.transport.withdraw(self.id) {
            self.events.iter().for_each(|events| events.withdrawn());
        } else if is_unanswered && self.notifies {
            let params = json!({"requestId": self.id, "reason": "The client stopped waiting."});
            let cancellation = frame::notification("notifications/cancelled", &params);
            self.connection.transport.send_detached(cancellation.into());
        }
    }
}

impl Connection {
    pub(crate) fn open(
        endpoint: &Endpoint,
        message_bytes: usize,
    ) -> Result<CloseGuard, ClientError> {
        let echo = endpoint.output.clone().map(Echo::new);
        let (router, credentials, transport): (_, _, Arc<dyn Transport>) = match &endpoint.target {
            Target::Stdio(program) => {
                let child = Child::start(program, message_bytes, echo)?;
                (Arc::clone(&child.router), None, Arc::new(child))
            }
            Target::Http(address) => {
                let http = Http::new(address, message_bytes)?;
                let _ = echo.map(|echo| http.router.echo.set(echo));
                (Arc::clone(&http.router), http.credentials.clone(), Arc::new(http))
            }
        };
        let unclaimed = router.handle_with(endpoint.handlers.clone());
        if let Some(responder) = endpoint.handlers.responder.clone() {
            let answering = answer_unclaimed(unclaimed, responder, Arc::clone(&transport));
            tokio::spawn(router.closed.clone().run_until_cancelled_owned(answering));
        }
        let address = match &endpoint.target {
            Target::Stdio(_) => None,
            Target::Http(address) => reqwest::Url::parse(&address.url).ok().and_then(|url| {
                Some(Arc::new((url.host_str()?.to_owned(), url.port_or_known_default()?)))
            }),
        };
        Ok(CloseGuard(Self { transport, router, revision: Revision::NEWEST, credentials, address }))
    }

    /// Whether requests repeat parts of themselves in headers, and are cancelled by closing their
    /// streams.
    pub(crate) fn is_modern_http(&self) -> bool {
        self.revision.is_modern() && self.transport.has_request_streams()
    }

    /// Sends a request, with no deadline of its own. Dropping the future cancels it.
    pub(crate) async fn request(
        &self,
        method: &'static str,
        params: Value,
        options: RequestOptions,
    ) -> Reply {
        let result = self.exchange(method, params, options, !self.is_modern_http()).await?;
        if result.is_object() {
            return Ok(result);
        }
        let message = format!("the server's result for {method} is not an object.");
        Err(ClientError::midway(ErrorKind::Protocol, message))
    }

    /// Sends a request of the handshake, for which no cancellation may be sent.
    pub(crate) async fn introduce(&self, method: &'static str, params: Value) -> Reply {
        let takes = ClientCapabilities::of([InputKind::Form]);
        let options = RequestOptions { takes, ..RequestOptions::default() };
        self.exchange(method, params, options, false).await
    }

    /// Sends a request that runs no tool.
    pub(crate) async fn query(
        &self,
        method: &'static str,
        params: Value,
        limit: Duration,
    ) -> Reply {
        let reply = self.within(limit, self.request(method, params, RequestOptions::default()));
        let reply = reply.await.unwrap_or_else(|| {
            let message = format!("the server did not answer {method} within {}.", seconds(limit));
            Err(ClientError::new(ErrorKind::Timeout, message))
        });
        reply.map_err(|error| error.with_ran(Ran::No))
    }

    /// Sends a request whose answer does not matter, without waiting.
    pub(crate) fn request_detached(&self, method: &'static str, params: Value) {
        let request =
            self.write(self.router.next_id(), method, params, RequestOptions::default(), None);
        self.transport.send_detached(Outgoing { id: None, ..request });
    }

    async fn exchange(
        &self,
        method: &'static str,
        params: Value,
        options: RequestOptions,
        notifies: bool,
    ) -> Reply {
        let (id, reply) = self.router.expect(options.events.clone())?;
        let events = options.events.clone();
        let _pending = PendingRequest { connection: self, id, notifies, events };
        let span = traced::start(id, method, &params, self.revision, self.address.as_deref());
        let trace = span.as_ref().and_then(|span| span.operation.context());
        let sending = async {
            options.events.iter().for_each(|events| events.sending());
            if let Err(error) =
                self.transport.send(self.write(id, method, params, options, trace)).await
            {
                self.router.settle(id, Err(error));
            }
            std::future::pending().await
        };
        let reply = tokio::select! {
            biased;
            reply = reply => reply.unwrap_or_else(|_| {
                Err(ClientError::midway(ErrorKind::Closed, "the request was given up."))
            }),
            never = sending => never,
        };
        if let Some(mut span) = span {
            traced::end(&mut span, &reply);
        }
        reply
    }

    fn write(
        &self,
        id: u64,
        method: &'static str,
        mut params: Value,
        options: RequestOptions,
        trace: Option<TraceContext>,
    ) -> Outgoing {
        let mut meta = self.meta(id, &options);
        let parts = trace.iter().flat_map(TraceContext::parts);
        meta.extend(parts.map(|(name, value)| (name.to_owned(), value.into())));
        if !meta.is_empty() {
            params["_meta"] = meta.into();
        }
        let mut headers = options.param_headers;
        if self.is_modern_http() {
            headers.push((header::PROTOCOL_VERSION.into(), self.revision.name().into()));
            headers.push((header::METHOD.into(), method.into()));
            if let Some(subject) =
                ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str())
            {
                headers.push((header::NAME.into(), param_headers::encode(subject)));
            }
        }
        let json = frame::request(&Value::from(id).into(), method, &params);
        Outgoing { json, id: Some(id), headers, opens_session: method == "initialize" }
    }

    fn meta(&self, id: u64, options: &RequestOptions) -> Map<String, Value> {
        let mut fields = Map::new();
        if self.revision.is_modern() {
            let mut offered = options.takes.to_json();
            offered.insert("extensions".into(), json!({meta::TASKS_EXTENSION: {}}));
            fields.insert(meta::PROTOCOL_VERSION.into(), self.revision.name().into());
            fields.insert(meta::CLIENT_INFO.into(), client_info());
            fields.insert(meta::CLIENT_CAPABILITIES.into(), offered.into());
            if let Some(level) = options.events.as_ref().and_then(|events| events.level()) {
                fields.insert(meta::LOG_LEVEL.into(), level.to_string().into());
            }
        }
        if options.events.is_some() {
            fields.insert(meta::PROGRESS_TOKEN.into(), id.into());
        }
        fields
    }

    /// Waits out a login that is under way. Then gives `start`, or the end of a later login: a
    /// deadline runs from there.
    pub(crate) async fn after_login(&self, start: Instant) -> Instant {
        match &self.credentials {
            Some(credentials) => credentials.last_login().await.map_or(start, |end| end.max(start)),
            None => start,
        }
    }

    /// `work`, unless `limit` passes first without a login.
    pub(crate) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let time_up = async {
            let mut start = Instant::now();
            loop {
                tokio::time::sleep(limit.saturating_sub(start.elapsed())).await;
                let moved = self.after_login(start).await;
                if std::mem::replace(&mut start, moved) == moved {
                    return;
                }
            }
        };
        tokio::select! {
            biased;
            done = work => Some(done),
            () = time_up => None,
        }
    }

    /// Adds what the program printed to a failure, unless the server itself said what was wrong.
    pub(crate) fn explain(&self, error: ClientError) -> ClientError {
        match error.kind() {
            ErrorKind::Closed | ErrorKind::Timeout | ErrorKind::Protocol => {
                self.router.explain(error)
            }
            _ => error,
        }
    }

    pub(crate) async fn close(&self) {
        self.start_closing().cancelled().await;
    }

    fn start_closing(&self) -> &CancellationToken {
        self.router.close("the connection to the server was closed.");
        self.transport.close()
    }
}

pub(crate) fn client_info() -> Value {
    json!({"name": "helve", "version": env!("CARGO_PKG_VERSION")})
}
