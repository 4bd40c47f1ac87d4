//! One request and its answer: the deadline of the body that comes, and the memory that it holds
//! until the answer has gone.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use axum::BoxError;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use helve_core::code;
use hyper::body::{Frame, Incoming, SizeHint};
use tokio::time::Sleep;

use super::activity::Activity;
use super::shared::Shared;
use crate::hosts::http::plain::answer::RequestError;

/// This much of each body is not counted, so that large requests cannot shut out ordinary ones.
/// The limit on connections bounds the sum.
const FREE_BYTES: usize = 64 << 10;

/// What one request holds of the server's limits.
pub(super) struct Claim {
    shared: Arc<Shared>,
    bytes: AtomicUsize,
    fault: OnceLock<Fault>,
}

#[derive(Clone, Copy)]
enum Fault {
    Late,
    NoRoom { limit: usize },
}

impl Claim {
    pub(super) fn new(shared: Arc<Shared>) -> Arc<Self> {
        Arc::new(Self { shared, bytes: AtomicUsize::new(0), fault: OnceLock::new() })
    }

    /// The answer that is due if the body was cut off here. The route only saw a failed read.
    pub(super) fn refusal(&self) -> Option<RequestError> {
        Some(match self.fault.get()? {
            Fault::Late => {
                let ms = self.shared.limits.body_timeout.as_millis();
                let reason = format!(
                    "the request's body did not arrive within {ms} ms (HELVE_HTTP_BODY_TIMEOUT_MS)."
                );
                RequestError::new(StatusCode::REQUEST_TIMEOUT, code::TIMEOUT, reason)
            }
            Fault::NoRoom { limit } => RequestError::busy(format!(
                "the requests under way hold the limit of {limit} bytes \
                 (HELVE_HTTP_IN_FLIGHT_BYTE_LIMIT). Try again shortly."
            )),
        })
    }

    /// Refuses rather than waits: bodies that each wait for the others' room would never finish.
    fn grow(&self, bytes: usize) -> Result<(), Fault> {
        let before = self.bytes.fetch_add(bytes, Ordering::Relaxed);
        let more = counted(before + bytes) - counted(before);
        if more == 0 {
            return Ok(());
        }
        let Shared { bytes_in_flight, limits, toolset, .. } = &*self.shared;
        let all = bytes_in_flight.fetch_add(more, Ordering::Relaxed) + more;
        let limit = limits.in_flight_bytes.max(toolset.current().limits().message_bytes);
        if all > limit { Err(Fault::NoRoom { limit }) } else { Ok(()) }
    }

    fn fail(&self, fault: Fault) -> BoxError {
        self.fault.get_or_init(|| fault);
        "it went over a limit of the server's".into()
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let held = counted(*self.bytes.get_mut());
        if held > 0 {
            self.shared.bytes_in_flight.fetch_sub(held, Ordering::Relaxed);
        }
    }
}

fn counted(bytes: usize) -> usize {
    bytes.saturating_sub(FREE_BYTES)
}

pub(super) struct RequestBody {
    body: Incoming,
    claim: Arc<Claim>,
    /// Started by the first wait.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl RequestBody {
    pub(super) fn new(body: Incoming, claim: Arc<Claim>) -> Self {
        Self { body, claim, deadline: None }
    }
}

impl HttpBody for RequestBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Self { body, claim, deadline } = self.get_mut();
        if let Poll::Ready(frame) = Pin::new(body).poll_frame(cx) {
            return Poll::Ready(frame.map(|frame| {
                let frame = frame?;
                let bytes = frame.data_ref().map_or(0, Bytes::len);
                claim.grow(bytes).map_err(|fault| claim.fail(fault))?;
                Ok(frame)
            }));
        }
        let allowed = claim.shared.limits.body_timeout;
        if allowed.is_zero() {
            return Poll::Pending;
        }
        let deadline = deadline.get_or_insert_with(|| Box::pin(tokio::time::sleep(allowed)));
        ready!(deadline.as_mut().poll(cx));
        Poll::Ready(Some(Err(claim.fail(Fault::Late))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// An answer's body. When it is dropped the request is over, and its claim with it.
pub(super) struct AnswerBody {
    body: Body,
    activity: Arc<Activity>,
    _claim: Arc<Claim>,
}

impl AnswerBody {
    pub(super) fn new(body: Body, activity: Arc<Activity>, claim: Arc<Claim>) -> Self {
        Self { body, activity, _claim: claim }
    }
}

impl HttpBody for AnswerBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for AnswerBody {
    fn drop(&mut self) {
        self.activity.answered();
    }
}
