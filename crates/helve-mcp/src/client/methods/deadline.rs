//! A call's deadline, which progress extends up to a ceiling.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::call_events::CallEvents;
use crate::client::connection::Connection;
use crate::client::error::seconds;
use crate::client::{ClientError, ErrorKind};

/// Stands for any longer time, which would overflow an instant.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

pub(crate) struct Deadline {
    connection: Connection,
    timeout: Duration,
    ceiling: Duration,
    /// The start, moved on by the time spent waiting for the user.
    started: Instant,
    resumed: Instant,
}

impl Deadline {
    pub(crate) fn start(connection: Connection, timeout: Duration, ceiling: Duration) -> Self {
        let (timeout, now) = (timeout.min(FOREVER), Instant::now());
        Self {
            connection,
            timeout,
            ceiling: ceiling.clamp(timeout, FOREVER),
            started: now,
            resumed: now,
        }
    }

    /// Leaves out the time since `paused`.
    pub(crate) fn resume(&mut self, paused: Instant) {
        self.resumed = Instant::now();
        self.started += self.resumed - paused;
    }

    /// Resolves when the deadline has passed.
    pub(crate) async fn passed(&self, events: &CallEvents) -> ClientError {
        let message = loop {
            let started = self.connection.after_login(self.started).await;
            let (ceiling, resumed) = (started + self.ceiling, self.resumed.max(started));
            let heard = events.last_advance().map_or(resumed, |at| at.max(resumed));
            let (due, now) = (heard + self.timeout, Instant::now());
            if due <= now {
                let timeout = seconds(self.timeout);
                break format!("the server gave no result and no progress for {timeout}.");
            } else if ceiling <= now {
                let ceiling = seconds(self.ceiling);
                break format!("the server gave no result within the ceiling of {ceiling}.");
            }
            tokio::time::sleep_until(due.min(ceiling)).await;
        };
        ClientError::midway(ErrorKind::Timeout, message)
    }
}
