//! One POST: from its body to the session that takes it, and from there to the response.

use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use helve_core::__private::trace::{self, TraceContext};
use helve_core::Caller;

use super::pipe::{self, Read, Reader};
use super::rejection::Rejection;
use super::reply::{self, Work};
use super::{StreamableHttp, body, media, routing};
use crate::protocol::header::SESSION_ID;
use crate::protocol::{Id, Message, ParseError, RpcError, frame};
use crate::server::early;
use crate::server::in_flight::InFlight;
use crate::server::session::{self, Pending, Session};

/// A message that a session has taken.
struct Exchange {
    reader: Reader,
    work: Work,
    /// Set for a modern request, which lasts only as long as its client listens.
    modern: Option<CancelOnClose>,
    /// The session that it opened.
    opened: Option<String>,
}

struct CancelOnClose {
    in_flight: Arc<InFlight>,
    id: Id,
}

impl Drop for CancelOnClose {
    fn drop(&mut self) {
        self.in_flight.cancel(&self.id);
    }
}

impl StreamableHttp {
    pub(super) async fn post(
        &self,
        stateless: &Session,
        head: &Parts,
        body: Body,
    ) -> Result<Response, Rejection> {
        media::check_post(&head.headers)?;
        let limit = self.shared.server.toolset.current().limits().message_bytes;
        let (bytes, share) = body::read(body, limit, &self.shared.bodies).await?;
        let message = Message::parse(&bytes).map_err(|unread| self.unreadable(head, unread))?;
        let id = match &message {
            Message::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        // Outside a session the wait comes first, so that the headers are checked against the tool.
        if let Message::Request(request) = &message
            && !head.headers.contains_key(SESSION_ID)
            && let Some(arrival) = early::arrival(request, &self.shared.server.toolset.current())
        {
            arrival.await;
        }
        let exchange = self.dispatch(stateless, head, message, bytes.len(), share);
        let exchange = exchange.map_err(|rejection| rejection.answering(id.clone()))?;
        drop(bytes);

        let Exchange { reader, work, modern, opened } = exchange;
        let is_owed = id.is_some() || work.0.is_some();
        let mut response = match work.until(&reader, self.keep_alive).await {
            Some(Read::Answer(answer)) => {
                reply::json(status(answer.as_ref(), id.as_ref(), modern.is_some()), answer)
            }
            Some(Read::Closed) if !is_owed => StatusCode::ACCEPTED.into_response(),
            // Also a request that was cancelled: its stream ends with nothing in it.
            first => reply::events(first, reader, self.keep_alive, modern),
        };
        if let Some(id) = opened.and_then(|id| HeaderValue::try_from(id).ok()) {
            response.headers_mut().insert(SESSION_ID, id);
        }
        Ok(response)
    }

    fn dispatch(
        &self,
        stateless: &Session,
        head: &Parts,
        message: Message,
        bytes: usize,
        share: Option<body::Share>,
    ) -> Result<Exchange, Rejection> {
        let caller = head.extensions.get::<Caller>();
        let (legacy, request) = match &message {
            Message::Request(request) => {
                let toolset = self.shared.server.toolset.current();
                (routing::place(request, &head.headers, &toolset, caller)?, Some(request))
            }
            _ => (routing::legacy_revision(&head.headers)?, None),
        };
        let is = |method| request.is_some_and(|request| request.method == method);
        let header = trace::tracer().and_then(|_| {
            TraceContext::read(|name| Some(head.headers.get(name)?.to_str().ok()?.into()))
        });
        let (outbox, reader) = pipe::new();
        let (mut modern, mut opened) = (None, None);

        let work = if legacy.is_some() && !self.sessionless {
            let opens = is("initialize");
            let visit = match &message {
                _ if opens => {
                    self.shared.sessions.open(stateless, self.caps, self.session_idle, caller)?
                }
                Message::Request(_) | Message::Batch(_) => self.visit(head)?.while_open()?,
                _ => self.visit(head)?,
            };
            let pending = visit.session.take(message, bytes, caller, header.as_ref(), &outbox);
            if opens && visit.session.legacy().revision.is_none() {
                self.shared.sessions.end(&visit);
            } else if opens {
                opened = Some(visit.id.clone());
            }
            holding(pending, (visit, share))
        } else {
            let place = (legacy.is_none() && is("subscriptions/listen"))
                .then(|| self.shared.subscriptions.take(caller, self.caps, "subscriptions"))
                .transpose()?;
            // Taken before the look at `draining`, so that a drain waits for all who use the shared run.
            let tracked = self.shared.requests.token();
            let late_run = self.late_run();
            let session = stateless.fork(legacy, late_run.as_ref().unwrap_or(&stateless.run));
            modern = request.filter(|_| legacy.is_none()).map(|request| CancelOnClose {
                in_flight: Arc::clone(&session.in_flight),
                id: request.id.clone(),
            });
            let pending = session.take(message, bytes, caller, header.as_ref(), &outbox);
            match late_run {
                None => holding(pending, (tracked, place, share)),
                Some(_) => holding(pending.map(|it| then_close(it, session)), (place, share)),
            }
        };
        Ok(Exchange { reader, work, modern, opened })
    }

    /// If it was the response to a question, the call that asked hears of it too.
    fn unreadable(&self, head: &Parts, unread: ParseError) -> Rejection {
        if let (Some(id), Ok(visit)) = (unread.scanner.answered_id(), self.visit(head)) {
            visit.session.requests.fail(id, &unread.error.message);
        }
        Rejection::bad(unread.error).answering(unread.scanner.id())
    }
}

fn holding(pending: Option<Pending>, held: impl Send + 'static) -> Work {
    Work(pending.map(|pending| -> Pending {
        Box::pin(async move {
            pending.await;
            drop(held);
        })
    }))
}

fn then_close(pending: Pending, session: Session) -> Pending {
    Box::pin(async move {
        pending.await;
        session::wind_down(&session.server, &session.run, async {}).await;
    })
}

/// A legacy client takes 404 for the end of its session, and reads every error of a request from a 200.
fn status(answer: &[u8], id: Option<&Id>, is_modern: bool) -> StatusCode {
    match frame::error_code(answer, id) {
        Some(_) if id.is_none() => StatusCode::BAD_REQUEST,
        Some(RpcError::METHOD_NOT_FOUND) if is_modern => StatusCode::NOT_FOUND,
        Some(RpcError::MISSING_CAPABILITY) if is_modern => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}
