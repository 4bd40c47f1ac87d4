//! A client's deadlines and limits. `ClientBuilder` says what each means.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) timeout: Duration,
    pub(crate) max_timeout: Duration,
    pub(crate) connect_timeout: Option<Duration>,
    pub(crate) probe_timeout: Duration,
    pub(crate) message_bytes: usize,
    pub(crate) max_pages: usize,
    pub(crate) max_tools: usize,
    pub(crate) max_rounds: usize,
}

pub(crate) const DEFAULT: Settings = Settings {
    timeout: Duration::from_secs(120),
    max_timeout: Duration::from_secs(600),
    connect_timeout: None,
    probe_timeout: Duration::from_secs(5),
    message_bytes: 16 << 20,
    max_pages: 1_000,
    max_tools: 10_000,
    max_rounds: 10,
};
