//! Waiting, for as long as a loaded machine may need.

use std::time::{Duration, Instant};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(10);

/// The first thing that `attempt` finds. This is for what no event announces.
#[track_caller]
pub fn until<T>(attempt: impl FnMut() -> Option<T>) -> T {
    until_within(PATIENCE, attempt)
}

#[track_caller]
pub fn until_within<T>(patience: Duration, mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(began.elapsed() < patience, "it never happened");
        std::thread::sleep(POLL);
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    until(|| holds().then_some(()));
}

/// As [`eventually`], while the runtime's other tasks go on.
pub async fn eventually_async(mut holds: impl FnMut() -> bool) {
    soon(async {
        while !holds() {
            tokio::time::sleep(POLL).await;
        }
    })
    .await;
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("it never happened")
}
