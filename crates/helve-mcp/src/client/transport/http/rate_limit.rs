//! Sending a request again when a server that is rate limited says to.

use std::collections::HashMap;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::{RequestBuilder, Response, StatusCode};

use super::Http;
use crate::client::backoff::Backoff;
use crate::client::error::seconds;
use crate::client::{ClientError, ErrorKind};

/// How long one request waits in all. Most limits are by the minute, and of a longer one the caller
/// had better hear at once.
const PATIENCE: Duration = Duration::from_secs(60);

impl Http {
    /// Every request leaves through here. Repeating is safe, as 429 turns a request away. The
    /// caller's deadline ends the wait by withdrawing the request `id`, which then has not run.
    pub(super) async fn execute(
        &self,
        mut request: RequestBuilder,
        id: Option<u64>,
    ) -> Result<Response, ClientError> {
        let (mut waited, mut backoff) = (Duration::ZERO, Backoff::new());
        loop {
            let copy = request.try_clone();
            let response = request.send().await.map_err(|error| self.failure(error))?;
            let pause = retry_after(&response).filter(|&it| waited.saturating_add(it) <= PATIENCE);
            let (Some(pause), Some(copy)) = (pause, copy) else { return Ok(response) };
            self.set_paused(id, true)?;
            // For the error, should the deadline pass meanwhile.
            let said = format!("{}; try again in {}", response.status(), seconds(pause));
            self.router.stray.write_line(said.as_bytes());
            self.drain(response);
            let began = tokio::time::Instant::now();
            tokio::join!(tokio::time::sleep(pause), backoff.wait());
            self.set_paused(id, false)?;
            (request, waited) = (copy, waited + began.elapsed());
        }
    }

    /// Fails for a request that was withdrawn, which must not be sent again.
    fn set_paused(&self, id: Option<u64>, is_paused: bool) -> Result<(), ClientError> {
        let Some(id) = id else { return Ok(()) };
        let known = self.paused().get_mut(&id).map(|state| *state = is_paused);
        known.ok_or_else(|| ClientError::new(ErrorKind::Closed, "the request was given up."))
    }

    pub(super) fn paused(&self) -> MutexGuard<'_, HashMap<u64, bool>> {
        self.paused.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The pause that a 429 asks for.
pub(super) fn retry_after(response: &Response) -> Option<Duration> {
    helve_io::fetch::retry_after(response)
        .filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS)
}
