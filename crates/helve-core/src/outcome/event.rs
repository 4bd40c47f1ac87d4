use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

pub(crate) type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// What a handler reports while it runs. Its text is sanitised, redacted and bounded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A step forward. Within one call, `done` always rises.
    #[non_exhaustive]
    Progress {
        /// How much is done.
        done: f64,
        /// How much there is, if that is known.
        total: Option<f64>,
        /// What is going on; may be empty.
        message: String,
    },
    /// A log line.
    #[non_exhaustive]
    Log {
        /// Its severity.
        level: Level,
        /// Its text.
        message: String,
    },
}

impl Event {
    /// A progress event, for a source that relays another's.
    pub fn progress(done: f64, total: Option<f64>, message: impl Into<String>) -> Self {
        Self::Progress { done, total, message: message.into() }
    }

    /// A log event, for a source that relays another's.
    pub fn log(level: Level, message: impl Into<String>) -> Self {
        Self::Log { level, message: message.into() }
    }
}

/// The severities of syslog and MCP, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Detail for finding faults.
    Debug,
    /// Ordinary news.
    Info,
    /// Normal, but worth a look.
    Notice,
    /// Something may be wrong.
    Warning,
    /// Something failed.
    Error,
    /// A component failed.
    Critical,
    /// Someone must act now.
    Alert,
    /// The system is unusable.
    Emergency,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
