//! What a connection is waiting for, and so which deadline holds.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::hosts::http::HttpLimits;

pub(super) struct Activity(Mutex<State>);

struct State {
    phase: Phase,
    /// Since when the client has taken nothing of what we have for it.
    stalled: Option<Instant>,
}

#[derive(Clone, Copy)]
enum Phase {
    /// No byte has come since the connection was made.
    New(Instant),
    /// No byte has come since the last answer.
    Idle(Instant),
    /// A request's headers are coming.
    Head(Instant),
    /// A request is being answered. Its body and its call have deadlines of their own.
    Busy,
}

impl Activity {
    pub(super) fn new() -> Self {
        Self(Mutex::new(State { phase: Phase::New(Instant::now()), stalled: None }))
    }

    pub(super) fn bytes_came(&self) {
        let mut state = self.state();
        match state.phase {
            Phase::New(since) => state.phase = Phase::Head(since),
            Phase::Idle(_) => state.phase = Phase::Head(Instant::now()),
            Phase::Head(_) | Phase::Busy => {}
        }
    }

    pub(super) fn request_came(&self) {
        self.state().phase = Phase::Busy;
    }

    pub(super) fn answered(&self) {
        self.state().phase = Phase::Idle(Instant::now());
    }

    pub(super) fn write_stalled(&self) {
        self.state().stalled.get_or_insert_with(Instant::now);
    }

    pub(super) fn bytes_went(&self) {
        let mut state = self.state();
        // The end of a long answer leaves after we are done with it.
        if state.stalled.take().is_some()
            && let Phase::Idle(since) | Phase::Head(since) = &mut state.phase
        {
            *since = Instant::now();
        }
    }

    /// When to give the connection up, if nothing happens. `closed` is when the server began to close.
    pub(super) fn deadline(&self, limits: &HttpLimits, closed: Option<Instant>) -> Option<Instant> {
        let state = self.state();
        if let Some(since) = state.stalled {
            return after(since, limits.write_timeout);
        }
        match (state.phase, closed) {
            (Phase::Busy, _) => None,
            (Phase::New(since) | Phase::Idle(since), Some(closed)) => {
                after(since.max(closed), super::shared::IDLE_GRACE)
            }
            (Phase::New(since) | Phase::Head(since), _) => after(since, limits.header_timeout),
            (Phase::Idle(since), None) => after(since, limits.idle_timeout),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `None` for a limit of zero, or one too long to count.
fn after(start: Instant, limit: Duration) -> Option<Instant> {
    start.checked_add(limit).filter(|_| !limit.is_zero())
}
