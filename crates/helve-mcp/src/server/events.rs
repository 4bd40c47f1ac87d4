//! A call's progress and logs as notifications: in order, throttled, and never after its result.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use helve_core::{CancellationToken, Event, Level};
use serde::Serialize;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::in_flight::InFlightGuard;
use super::outbox::SharedOutbox;
use crate::protocol::{Id, frame};

/// This many reports of progress go out as they come, so a tool with a few quick steps shows them all.
const UNTHROTTLED: u32 = 16;
/// After that, only the latest goes out, this often.
const INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Events {
    progress_token: Option<Id>,
    log_level: Option<Level>,
    tool: Box<str>,
    cancelled: CancellationToken,
    state: Mutex<State>,
    holding: Notify,
}

#[derive(Default)]
struct State {
    /// Taken when the call ends, since a handler may outlive it.
    outbox: Option<SharedOutbox>,
    held: Option<Progress>,
    reports: u32,
    last_report: Option<Instant>,
    logs_left_out: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Progress {
    progress_token: Id,
    progress: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<f64>,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
}

impl Events {
    /// `None` if the request wants neither progress nor logs.
    pub(super) fn wanted(
        progress_token: Option<Id>,
        log_level: Option<Level>,
        tool: &str,
        guard: &InFlightGuard,
    ) -> Option<Arc<Self>> {
        (progress_token.is_some() || log_level.is_some()).then(|| {
            Arc::new(Self {
                progress_token,
                log_level,
                tool: tool.into(),
                cancelled: guard.cancelled.clone(),
                state: Mutex::new(State {
                    outbox: Some(Arc::clone(&guard.outbox)),
                    ..State::default()
                }),
                holding: Notify::new(),
            })
        })
    }

    pub(super) fn forward(&self, event: Event) {
        match (event, &self.progress_token) {
            (Event::Progress { done, total, message, .. }, Some(token)) => {
                let mut state = self.state();
                let report =
                    Progress { progress_token: token.clone(), progress: done, total, message };
                let was_holding = state.held.replace(report).is_some();
                let due = state.reports < UNTHROTTLED
                    || state.last_report.is_none_or(|at| at.elapsed() >= INTERVAL);
                if due && !state.is_congested() {
                    self.release_progress(&mut state);
                } else if !was_holding {
                    self.holding.notify_one();
                }
            }
            (Event::Log { level, message, .. }, _) if self.wants(level) => {
                let mut state = self.state();
                if state.is_congested() {
                    state.logs_left_out += 1;
                } else {
                    self.release_progress(&mut state);
                    self.log(&state, level, &message);
                }
            }
            _ => {}
        }
    }

    /// Awaits the call, meanwhile sending progress that was held back. Nothing is sent once this returns.
    pub(super) async fn during<T>(&self, call: impl Future<Output = T>) -> T {
        let output = tokio::select! {
            biased;
            output = call => output,
            never = self.release_in_time() => match never {},
        };
        let mut state = self.state();
        self.release_progress(&mut state);
        if state.logs_left_out > 0 {
            let level = self.log_level.map_or(Level::Warning, |least| least.max(Level::Warning));
            let count = state.logs_left_out;
            self.log(
                &state,
                level,
                &format!("{count} log messages were left out, as they were read too slowly."),
            );
        }
        state.outbox = None;
        output
    }

    async fn release_in_time(&self) -> std::convert::Infallible {
        loop {
            self.holding.notified().await;
            loop {
                tokio::time::sleep(INTERVAL).await;
                let mut state = self.state();
                if state.held.is_none() {
                    break;
                }
                if !state.is_congested()
                    && state.last_report.is_none_or(|at| at.elapsed() >= INTERVAL)
                {
                    self.release_progress(&mut state);
                    break;
                }
            }
        }
    }

    fn wants(&self, level: Level) -> bool {
        self.log_level.is_some_and(|least| level >= least)
    }

    fn release_progress(&self, state: &mut State) {
        if let Some(report) = state.held.take() {
            state.reports = state.reports.saturating_add(1);
            state.last_report = Some(Instant::now());
            self.send(state, "notifications/progress", &report);
        }
    }

    fn log(&self, state: &State, level: Level, message: &str) {
        self.send(
            state,
            "notifications/message",
            &json!({ "level": level, "logger": self.tool, "data": message }),
        );
    }

    /// Takes the locked state, which is what keeps notifications from several threads in order.
    fn send(&self, state: &State, method: &'static str, params: &impl Serialize) {
        if let Some(outbox) = state.outbox.as_ref().filter(|_| !self.cancelled.is_cancelled()) {
            outbox.notify(frame::notification(method, params));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn is_congested(&self) -> bool {
        self.outbox.as_ref().is_some_and(|outbox| outbox.is_congested())
    }
}
