//! The HTTP response: JSON when the answer is all there is to say, and otherwise an event stream.

use std::convert::Infallible;
use std::future::poll_fn;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use helve_core::__private::Unread;
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::pipe::{self, Read, Reader};
use crate::server::session::Pending;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";
const COMMENT: &[u8] = b": keep-alive\n\n";

/// The handling of a request. It runs on its connection's task, which spares most calls a task of their own, and gets
/// one if it is dropped unfinished. So neither a slow reader nor one that has gone can stall a handler.
pub(super) struct Work(pub(super) Option<Pending>);

impl Work {
    /// Runs until there is something to read, which is `None` after `patience`.
    pub(super) async fn until(mut self, reader: &Reader, patience: Duration) -> Option<Read> {
        let first = poll_fn(|context| {
            // Out of `self` while it runs, so that one which panics is not polled again.
            if let Some(mut pending) = self.0.take() {
                self.0 = pending.as_mut().poll(context).is_pending().then_some(pending);
            }
            reader.poll(context)
        });
        timeout(patience, first).await.ok()
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if let Some(pending) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(pending);
        }
    }
}

pub(super) fn json(status: StatusCode, message: impl Into<Unread>) -> Response {
    let mut response = Response::new(Body::from(Bytes::from_owner(message.into())));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

/// Streams `first` and whatever else comes. `held` is dropped when the stream ends or the client closes it.
pub(super) fn events(
    first: Option<Read>,
    reader: Reader,
    keep_alive: Duration,
    held: impl Send + 'static,
) -> Response {
    let rest = stream::unfold((reader, held), move |(reader, held)| async move {
        let read = timeout(keep_alive, poll_fn(|context| reader.poll(context))).await.ok();
        Some((chunk(read)?, (reader, held)))
    });
    let chunks =
        stream::iter(chunk(first)).chain(rest).map(Bytes::from_owner).map(Ok::<_, Infallible>);
    let mut response = Response::new(Body::from_stream(chunks));
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(EVENTS));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, no-transform"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

fn chunk(read: Option<Read>) -> Option<Unread> {
    match read {
        None => Some(COMMENT.to_vec().into()),
        Some(Read::Events(events)) => Some(events),
        Some(Read::Answer(message)) => {
            let mut event = Unread::default();
            pipe::frame(message.as_ref(), &mut event);
            Some(event)
        }
        Some(Read::Closed) => None,
    }
}
