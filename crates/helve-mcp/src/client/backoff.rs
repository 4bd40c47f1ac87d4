//! The pause before a stream is opened again. It grows while the stream keeps ending early.

use std::time::Duration;

use tokio::time::Instant;

pub(crate) struct Backoff {
    pause: Duration,
    opened: Instant,
}

impl Backoff {
    const LEAST: Duration = Duration::from_millis(250);
    const MOST: Duration = Duration::from_secs(30);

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
