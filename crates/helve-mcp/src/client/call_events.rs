//! What a server sends about one call while it runs.
//!
//! The reader never waits for room here: one program's output serves all its calls, so a caller
//! that reads slowly would hold up the others.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

use helve_core::__private::Redactor;
use helve_core::{Event, Keep, Level, text};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::asked::Asked;
use super::server_message::Progress;
use crate::protocol::ClientCapabilities;

/// Unread events beyond this many push out the oldest.
const EVENTS: usize = 1_024;
const EVENT_CHARS: usize = 4_000;
/// Questions that may wait behind the one being answered.
pub(super) const QUESTIONS: usize = 8;

pub(crate) struct CallEvents {
    pub(super) tool: String,
    /// The least level of log to keep. `None` if nobody reads events.
    level: Option<Level>,
    /// For whom the call is made. `None` is nobody else's.
    pub(super) caller: Option<String>,
    takes: ClientCapabilities,
    questions: mpsc::Sender<Asked>,
    redactor: Arc<Redactor>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    left_out: u64,
    /// The requests that the server may have got.
    sent: usize,
    done: Option<f64>,
    advanced: Option<Instant>,
    reader: Option<Waker>,
}

impl CallEvents {
    pub(super) fn new(
        tool: &str,
        level: Option<Level>,
        caller: Option<String>,
        takes: ClientCapabilities,
        redactor: Arc<Redactor>,
    ) -> (Self, mpsc::Receiver<Asked>) {
        let (questions, receiver) = mpsc::channel(QUESTIONS);
        (
            Self {
                tool: tool.to_owned(),
                level,
                caller,
                takes,
                questions,
                redactor,
                state: Mutex::default(),
            },
            receiver,
        )
    }

    pub(super) fn level(&self) -> Option<Level> {
        self.level
    }

    pub(super) fn progress(&self, Progress { done, total, message }: Progress) {
        let mut state = self.state();
        state.advanced = Some(Instant::now());
        if self.level.is_some() && state.done.is_none_or(|before| done > before) {
            state.done = Some(done);
            state.push(Event::progress(done, total, self.clean(&message)));
        }
    }

    /// Progress that comes with no number, as a task's does. It counts as one more than the last.
    pub(super) fn step(&self, message: &str) {
        let done = self.state().done.unwrap_or(0.0) + 1.0;
        self.progress(Progress { done, total: None, message: message.to_owned() });
    }

    pub(super) fn log(&self, level: Level, line: &str) {
        if self.level.is_some_and(|least| level >= least) {
            self.state().push(Event::log(level, self.clean(line)));
        }
    }

    pub(super) fn sending(&self) {
        self.state().sent += 1;
    }

    /// Undoes [`sending`](Self::sending), for a request that never left.
    pub(super) fn withdrawn(&self) {
        self.state().sent -= 1;
    }

    pub(super) fn was_sent(&self) -> bool {
        self.state().sent > 0
    }

    /// Notes a sign of progress that is no event.
    pub(super) fn advance(&self) {
        self.state().advanced = Some(Instant::now());
    }

    pub(super) fn last_advance(&self) -> Option<Instant> {
        self.state().advanced
    }

    /// Gives the request back if this call cannot take it.
    pub(super) fn ask(&self, asked: Asked) -> Option<Asked> {
        if !self.takes.take(asked.request.kind) {
            return Some(asked);
        }
        self.questions.try_send(asked).err().map(mpsc::error::TrySendError::into_inner)
    }

    /// The oldest unread event. If there is none, `reader` is woken for the next.
    pub(super) fn take(&self, reader: &Waker) -> Option<Event> {
        let mut state = self.state();
        // The note waits until there is room, so that a flood cannot yield notes alone.
        if state.left_out > 0 && state.events.len() < EVENTS {
            let count = std::mem::take(&mut state.left_out);
            let note = format!("{count} events were left out, as they were read too slowly.");
            return Some(Event::log(Level::Warning, note));
        }
        let event = state.events.pop_front();
        if event.is_none() {
            state.reader = Some(reader.clone());
        }
        event
    }

    fn clean(&self, message: &str) -> String {
        let mut message = text::sanitize_text(message);
        self.redactor.redact_text(&mut message);
        text::cap(&message, EVENT_CHARS, Keep::Head).into_text()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn push(&mut self, event: Event) {
        if self.events.len() == EVENTS {
            self.events.pop_front();
            self.left_out += 1;
        }
        self.events.push_back(event);
        if let Some(reader) = self.reader.take() {
            reader.wake();
        }
    }
}
