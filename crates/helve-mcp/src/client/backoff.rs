//! The pause before a stream is opened or a request is sent again. It grows with each failure.

use std::time::Duration;

use tokio::time::Instant;

pub(crate) struct Backoff {
    pause: Duration,
    opened: Instant,
}

impl Backoff {
    const LEAST: Duration = Duration::from_millis(250);
    const MOST: Duration = Duration::from_secs(30);

    /// How often a request is sent again, which takes two minutes.
    pub(crate) const RETRIES: usize = 10;

    pub(crate) fn new() -> Self {
        Self { pause: Self::LEAST, opened: Instant::now() }
    }

    pub(crate) async fn wait(&mut self) {
        if self.opened.elapsed() > Self::MOST {
            self.pause = Self::LEAST;
        }
        tokio::time::sleep(self.pause).await;
        *self = Self { pause: (self.pause * 2).min(Self::MOST), opened: Instant::now() };
    }
}
