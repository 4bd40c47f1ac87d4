//! Reads a request's body, within the limit for one message and the limit for all of them together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use helve_core::text::quote;

use super::rejection::Rejection;
use crate::server::session::MESSAGES_HELD;

/// So much of each body is not counted. Large uploads then can't keep out a small call or a cancellation.
const FREE: usize = 64 * 1024;

/// The bytes of all requests that are being read or answered.
#[derive(Default)]
pub(super) struct Held(AtomicUsize);

/// One request's part of them.
pub(super) struct Share {
    all: Arc<Held>,
    bytes: usize,
}

pub(super) async fn read(
    body: Body,
    limit: usize,
    held: &Arc<Held>,
) -> Result<(Vec<u8>, Option<Share>), Rejection> {
    let too_large = || {
        let why = format_args!("it is over the limit of {limit} bytes for one message");
        Rejection::invalid(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut message, mut share) = (body.into_data_stream(), Vec::new(), None);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| {
            let why = format!("its body could not be read: {}", quote(&error.to_string()));
            Rejection::invalid(StatusCode::BAD_REQUEST, why)
        })?;
        let length = message.len() + chunk.len();
        if length > limit {
            return Err(too_large());
        }
        if length > FREE {
            let share = share.get_or_insert_with(|| Share { all: Arc::clone(held), bytes: 0 });
            share.grow_to(length - FREE, limit.saturating_mul(MESSAGES_HELD))?;
        }
        message.extend_from_slice(&chunk);
    }
    Ok((message, share))
}

impl Share {
    fn grow_to(&mut self, bytes: usize, limit: usize) -> Result<(), Rejection> {
        let more = bytes - std::mem::replace(&mut self.bytes, bytes);
        if self.all.0.fetch_add(more, Ordering::Relaxed) + more <= limit {
            return Ok(());
        }
        let message = format!(
            "Unanswered requests are at their limit of {limit} bytes. Wait for some to finish."
        );
        Err(Rejection::overloaded(StatusCode::SERVICE_UNAVAILABLE, message))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.all.0.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
