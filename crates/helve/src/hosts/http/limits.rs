//! The bounds of the serving loop.

use std::time::Duration;

use helve_core::text::quote;

/// The bounds of [`Http::serve`](super::Http::serve). The size of one request is the toolset's
/// [`message_bytes`](crate::Limits::message_bytes).
///
/// An author sets them with [`Http::limits`](super::Http::limits). An operator overrides each with
/// the variable named here. A timeout of zero means none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HttpLimits {
    /// How many connections are open at once: 2,048, `HELVE_HTTP_CONNECTION_LIMIT`.
    pub connections: usize,
    /// The bodies of all unanswered requests together, beyond the first 64 KiB of each: 256 MiB,
    /// `HELVE_HTTP_IN_FLIGHT_BYTE_LIMIT`. It is never less than one message.
    pub in_flight_bytes: usize,
    /// The time to send a request's headers: 10 s, `HELVE_HTTP_HEADER_TIMEOUT_MS`.
    pub header_timeout: Duration,
    /// The time to send a request's body: 60 s, `HELVE_HTTP_BODY_TIMEOUT_MS`.
    pub body_timeout: Duration,
    /// How long a connection stays open between requests: 75 s, `HELVE_HTTP_IDLE_TIMEOUT_MS`. That
    /// is above the 60 s of nginx, so that the proxy is the one to close.
    pub idle_timeout: Duration,
    /// How long a client may take none of its answer: 30 s, `HELVE_HTTP_WRITE_TIMEOUT_MS`.
    pub write_timeout: Duration,
    /// How long connections are still accepted once `/health` has gone unready, for a balancer
    /// that polls it: 0, `HELVE_HTTP_DRAIN_DELAY_MS`.
    pub drain_delay: Duration,
    /// How long running calls have after that, before they are cancelled: 120 s,
    /// `HELVE_HTTP_DRAIN_TIMEOUT_MS`.
    pub drain_timeout: Duration,
}

impl HttpLimits {
    /// Applies the variables, or says which is not usable.
    pub(super) fn with_environment(mut self) -> Result<Self, String> {
        for (name, count) in [
            ("HELVE_HTTP_CONNECTION_LIMIT", &mut self.connections),
            ("HELVE_HTTP_IN_FLIGHT_BYTE_LIMIT", &mut self.in_flight_bytes),
        ] {
            *count = variable(name)?.unwrap_or(*count);
        }
        for (name, time) in [
            ("HELVE_HTTP_HEADER_TIMEOUT_MS", &mut self.header_timeout),
            ("HELVE_HTTP_BODY_TIMEOUT_MS", &mut self.body_timeout),
            ("HELVE_HTTP_IDLE_TIMEOUT_MS", &mut self.idle_timeout),
            ("HELVE_HTTP_WRITE_TIMEOUT_MS", &mut self.write_timeout),
            ("HELVE_HTTP_DRAIN_DELAY_MS", &mut self.drain_delay),
            ("HELVE_HTTP_DRAIN_TIMEOUT_MS", &mut self.drain_timeout),
        ] {
            *time = variable(name)?.map_or(*time, |ms| Duration::from_millis(ms as u64));
        }
        if self.connections == 0 {
            return Err(
                "the limit on connections (HELVE_HTTP_CONNECTION_LIMIT) must be at least 1.".into(),
            );
        }
        Ok(self)
    }
}

fn variable(name: &str) -> Result<Option<usize>, String> {
    match std::env::var_os(name).unwrap_or_default().to_string_lossy().trim() {
        "" => Ok(None),
        value => (value.parse().map(Some))
            .map_err(|_| format!("{name} must be a whole number, not {}.", quote(value))),
    }
}

impl Default for HttpLimits {
    fn default() -> Self {
        Self {
            connections: 2048,
            in_flight_bytes: 256 << 20,
            header_timeout: Duration::from_secs(10),
            body_timeout: Duration::from_secs(60),
            idle_timeout: Duration::from_secs(75),
            write_timeout: Duration::from_secs(30),
            drain_delay: Duration::ZERO,
            drain_timeout: Duration::from_secs(120),
        }
    }
}
