//! Streamable HTTP.
//!
//! rmcp's own transport reads every message into its types, which loses unknown fields and fails a
//! whole listing for one bad tool, and it does not say which request a message came with.

mod bearer;
mod body;
mod setup;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

use helve_core::CancellationToken;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::client::endpoint::Address;
use crate::client::link::Mirrored;
use crate::client::methods::changes::Backoff;
use crate::client::methods::param_headers;
use crate::client::oauth::Credentials;
use crate::client::router::Router;
use crate::client::transport::sse::Events;
use crate::client::{ClientError, ErrorKind};

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
const EVENT_STREAM: &str = "text/event-stream";
/// How many messages that nobody waits for may be on their way, and for how long.
const ERRANDS: usize = 256;
const ERRAND_TIME: Duration = Duration::from_secs(30);
/// How long closing waits for those, and then for the end of the session.
const FAREWELL: Duration = Duration::from_secs(1);
/// How long a call waits for the stream of questions. Some servers send no head until an event.
const LISTEN_WAIT: Duration = Duration::from_millis(500);

pub(crate) struct Http {
    pub(crate) router: Arc<Router>,
    /// Fires when closing is done.
    pub(crate) gone: CancellationToken,
    pub(crate) credentials: Option<Credentials>,
    client: reqwest::Client,
    url: Url,
    /// The address as errors show it.
    shown: String,
    headers: HeaderMap,
    message_bytes: usize,
    /// What `initialize` settled. A modern server has neither.
    session: OnceLock<HeaderValue>,
    version: OnceLock<HeaderValue>,
    runtime: Handle,
    errands: Mutex<JoinSet<()>>,
    listening: Once,
    /// Fires when the standalone stream is open, or no longer worth waiting for.
    listened: CancellationToken,
    ending: Once,
}

impl Http {
    pub(crate) fn new(address: &Address, message_bytes: usize) -> Result<Self, ClientError> {
        let url = setup::url(address)?;
        Ok(Self {
            router: Arc::new(Router::new(address.secrets(), Vec::new())),
            gone: CancellationToken::new(),
            client: setup::client(&url)?,
            credentials: bearer::credentials(address, &url),
            shown: address.shown(),
            headers: setup::headers(address)?,
            url,
            message_bytes,
            session: OnceLock::new(),
            version: OnceLock::new(),
            runtime: Handle::current(),
            errands: Mutex::default(),
            listening: Once::new(),
            listened: CancellationToken::new(),
            ending: Once::new(),
        })
    }

    pub(crate) fn set_version(&self, version: &str) {
        if let Ok(version) = version.parse() {
            let _ = self.version.set(version);
        }
    }

    /// Every request leaves through here.
    async fn send(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        request.send().await.map_err(|error| self.failure(error))
    }

    fn request(&self, method: Method, ours: HeaderMap) -> RequestBuilder {
        let mut headers = self.headers.clone();
        for (name, value) in [(SESSION, &self.session), (VERSION, &self.version)] {
            if let Some(value) = value.get() {
                headers.insert(name, value.clone());
            }
        }
        headers.extend(ours);
        self.client.request(method, self.url.clone()).headers(headers)
    }

    /// Posts a message. For request `id`, this reads on until it is answered.
    pub(crate) async fn post(
        self: &Arc<Self>,
        message: &Value,
        id: Option<u64>,
        mirrored: &Mirrored,
    ) -> Result<(), ClientError> {
        let request = self.request(Method::POST, post_headers(message, mirrored)?);
        let response = self.send_as_user(request.body(message.to_string()), id.is_some()).await?;
        if !response.status().is_success() {
            return Err(self.refusal(response, id).await);
        }
        if message["method"] == "initialize"
            && let Some(session) = response.headers().get(SESSION)
        {
            let _ = self.session.set(session.clone());
        }
        match id {
            Some(id) => self.read_reply(response, id).await,
            None => {
                self.drain(response);
                Ok(())
            }
        }
    }

    pub(crate) fn tell(self: &Arc<Self>, message: Value) {
        let mut errands = self.errands();
        while errands.try_join_next().is_some() {}
        if errands.len() < ERRANDS && !self.router.is_closed() {
            let this = Arc::clone(self);
            let errand = async move {
                let _ = timeout(ERRAND_TIME, this.post(&message, None, &Vec::new())).await;
            };
            errands.spawn_on(errand, &self.runtime);
        }
    }

    /// Opens a legacy server's stream: its standalone one, or the one that `events` broke off.
    async fn get(&self, events: &mut Events) -> Result<Response, ClientError> {
        events.restart();
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        if let Some(Ok(id)) = events.last_id.as_deref().map(HeaderValue::from_bytes) {
            headers.insert("last-event-id", id);
        }
        self.send_as_user(self.request(Method::GET, headers), false).await
    }

    /// Keeps a legacy server's standalone stream open from now on, if it offers one.
    pub(crate) fn listen(self: &Arc<Self>) {
        self.listening.call_once(|| {
            let (this, closed) = (Arc::clone(self), self.router.closed.clone());
            self.runtime.spawn(closed.run_until_cancelled_owned(this.keep_listening()));
        });
    }

    /// Some servers put a call's questions on the standalone stream, and drop them if it is not open.
    pub(crate) async fn listen_for_questions(self: &Arc<Self>) {
        if self.session.get().is_some() {
            self.listen();
            let _ = timeout(LISTEN_WAIT, self.listened.cancelled()).await;
            self.listened.cancel();
        }
    }

    async fn keep_listening(self: Arc<Self>) {
        let (mut events, mut backoff) = (Events::new(self.message_bytes), Backoff::new());
        loop {
            let opened = self.get(&mut events).await;
            let was_open = self.listened.is_cancelled();
            self.listened.cancel();
            match opened {
                Ok(mut response) if body::is_event_stream(&response) => {
                    self.router.listening();
                    if self.read_events(&mut response, &mut events, None).await.is_err() {
                        // Resuming would bring the same oversized event again.
                        events.last_id = None;
                    }
                }
                Ok(response) if was_open && response.status() == StatusCode::NOT_FOUND => {
                    return drop(self.refusal(response, None).await);
                }
                Ok(response) if !response.status().is_server_error() => return,
                Ok(_) | Err(_) => {}
            }
            self.router.may_be_stale.store(true, Ordering::Relaxed);
            tokio::join!(backoff.wait(), tokio::time::sleep(events.retry.unwrap_or_default()));
        }
    }

    /// Lets the last messages out, then tells a legacy server that its session is over.
    pub(crate) fn end_session(self: &Arc<Self>) {
        self.ending.call_once(|| {
            let (this, gone) = (Arc::clone(self), self.gone.clone().drop_guard());
            let mut errands = std::mem::take(&mut *self.errands());
            self.runtime.spawn(async move {
                let _gone = gone;
                let sent = async { while errands.join_next().await.is_some() {} };
                let _ = timeout(FAREWELL, sent).await;
                if this.session.get().is_some() {
                    let request = this.request(Method::DELETE, HeaderMap::new());
                    let _ = timeout(FAREWELL, this.send_as_user(request, false)).await;
                }
            });
        });
    }

    fn failure(&self, error: reqwest::Error) -> ClientError {
        let (was_sent, error) = (!error.is_connect() && !error.is_builder(), error.without_url());
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        let (shown, cause) = (&self.shown, helve_core::text::sanitize_line(&cause));
        if was_sent {
            let message = format!("the connection to {shown} broke: {cause}.");
            ClientError::midway(ErrorKind::Closed, message)
        } else {
            ClientError::new(ErrorKind::Unreachable, format!("cannot reach {shown}: {cause}."))
        }
    }

    fn errands(&self) -> MutexGuard<'_, JoinSet<()>> {
        self.errands.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A modern request repeats its version, its method and its subject in headers, for routers.
fn post_headers(message: &Value, mirrored: &Mirrored) -> Result<HeaderMap, ClientError> {
    let mut headers = HeaderMap::new();
    headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let params = &message["params"];
    if let Some(version) = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str() {
        let subject =
            params["name"].as_str().or(params["taskId"].as_str()).map(param_headers::encode);
        let routing = [
            (VERSION, Some(version)),
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", subject.as_deref()),
        ];
        let routing = routing.into_iter().filter_map(|(name, value)| Some((name, value?)));
        for (name, value) in routing.chain(mirrored.iter().map(|(n, v)| (&**n, &**v))) {
            setup::insert(&mut headers, name, value)?;
        }
    }
    Ok(headers)
}
