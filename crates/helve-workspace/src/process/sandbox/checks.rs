//! When a command's guards look at the protected paths.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::guard::Guard;

/// How long a job is guarded as a call is. After that, a change is more likely the user's, and
/// later calls must not compare with so old a record.
const AS_A_CALL: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct Checks {
    /// Shared with the calls that overlap this one.
    call: Option<Arc<Guard>>,
    job: Guard,
    started: Instant,
    checked: Instant,
}

impl Checks {
    pub(super) fn new(call: Arc<Guard>) -> Self {
        let now = Instant::now();
        Self { job: call.for_job(), call: Some(call), started: now, checked: now }
    }

    /// To be called often while processes run that no call waits for.
    pub(crate) fn tick(&mut self) {
        if self.checked.elapsed() >= INTERVAL {
            match self.started.elapsed() >= AS_A_CALL {
                true => self.undo(),
                false => self.job.undo(),
            }
            self.checked = Instant::now();
        }
    }

    /// Undoes what must be, once the command has ended. From here on it is guarded as a job.
    pub(crate) fn undo(&mut self) {
        self.call.take().as_deref().unwrap_or(&self.job).undo();
    }
}
