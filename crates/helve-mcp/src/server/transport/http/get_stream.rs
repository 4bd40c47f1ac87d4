//! A legacy session's GET stream, for what belongs to no request.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::response::Response;

use super::{pipe, reply};
use crate::server::outbox::{Outbox, SharedOutbox};
use crate::server::subscriptions::MOST_URIS;

/// How many different notifications are kept for a client that has no stream open.
/// There is room for one about each resource that it may subscribe to.
const MISSED: usize = 64 + MOST_URIS;

#[derive(Default)]
pub(super) struct GetStream(Mutex<State>);

#[derive(Default)]
struct State {
    stream: Option<SharedOutbox>,
    missed: Vec<Vec<u8>>,
    ended: bool,
}

impl GetStream {
    /// Replaces any earlier stream, whose connection may be dead without our knowing. `held` lasts as long as this one.
    pub(super) fn open(&self, keep_alive: Duration, held: impl Send + 'static) -> Response {
        let (outbox, reader) = pipe::new();
        let mut state = self.state();
        state.missed.drain(..).for_each(|message| outbox.notify(message));
        state.stream = (!state.ended).then_some(outbox);
        drop(state);
        reply::events(None, reader, keep_alive, held)
    }

    pub(super) fn end(&self) {
        *self.state() = State { ended: true, ..State::default() };
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Outbox for GetStream {
    /// No request comes in this way, so there is nothing to answer.
    fn respond(&self, _: Vec<u8>) {}

    fn notify(&self, message: Vec<u8>) {
        let State { stream, missed, .. } = &mut *self.state();
        match stream.as_ref().filter(|stream| !stream.is_closed()) {
            Some(stream) => stream.notify(message),
            None if missed.len() < MISSED && !missed.contains(&message) => missed.push(message),
            None => {}
        }
    }

    fn is_congested(&self) -> bool {
        self.state().stream.as_ref().is_some_and(|stream| stream.is_congested())
    }
}
