//! The messages on their way to one HTTP response.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use helve_core::__private::Unread;

use crate::server::outbox::{Outbox, SharedOutbox};

/// With this many bytes unread, progress and logs are held back.
const CONGESTED: usize = 256 * 1024;

#[derive(Default)]
struct State {
    /// Framed as events.
    events: Unread,
    /// Kept apart, since it goes out bare if nothing precedes it.
    answer: Option<Unread>,
    /// Nothing more will be written, or nothing more read.
    closed: bool,
    reader: Option<Waker>,
}

/// Either end. Dropping one closes the pipe.
struct End(Arc<Mutex<State>>);

pub(super) struct Reader(End);

pub(super) enum Read {
    Events(Unread),
    Answer(Unread),
    Closed,
}

pub(super) fn new() -> (SharedOutbox, Reader) {
    let state = Arc::default();
    (Arc::new(End(Arc::clone(&state))), Reader(End(state)))
}

/// Compact JSON has no line breaks, so one `data` line holds it.
pub(super) fn frame(message: &[u8], events: &mut Unread) {
    events.push(b"event: message\ndata: ");
    events.push(message);
    events.push(b"\n\n");
}

impl End {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state();
        if state.closed {
            return;
        }
        change(&mut state);
        let reader = state.reader.take();
        drop(state);
        reader.into_iter().for_each(Waker::wake);
    }
}

impl Outbox for End {
    fn respond(&self, message: Vec<u8>) {
        self.write(|state| (state.answer, state.closed) = (Some(message.into()), true));
    }

    fn notify(&self, message: Vec<u8>) {
        self.write(|state| frame(&message, &mut state.events));
    }

    fn is_congested(&self) -> bool {
        self.state().events.as_ref().len() >= CONGESTED
    }

    fn is_closed(&self) -> bool {
        self.state().closed
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.write(|state| state.closed = true);
    }
}

impl Reader {
    pub(super) fn poll(&self, context: &Context) -> Poll<Read> {
        let mut state = self.0.state();
        if !state.events.as_ref().is_empty() {
            Poll::Ready(Read::Events(mem::take(&mut state.events)))
        } else if state.closed {
            Poll::Ready(state.answer.take().map_or(Read::Closed, Read::Answer))
        } else {
            state.reader = Some(context.waker().clone());
            Poll::Pending
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // The writer may live on for long, and must not find the pipe congested for good.
        *self.0.state() = State { closed: true, ..State::default() };
    }
}
