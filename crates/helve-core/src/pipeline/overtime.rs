//! A handler that is committing a change is waited for past its grace period. Only it knows whether
//! the change was made, and a process that left now would leave half of it.

use std::{sync::LazyLock, time::Duration};

use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

/// Far more than any commit takes, so that only a file system that hangs reaches it.
const MAX_OVERTIME: Duration = Duration::from_secs(60);
/// The time for an outcome to become an answer.
const ANSWER: Duration = Duration::from_secs(1);

/// Each call of the process that is in overtime holds a receiver.
static CALLS: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

pub(super) async fn wait<T>(work: impl Future<Output = T>) -> Option<T> {
    let _counted = CALLS.subscribe();
    timeout(MAX_OVERTIME, work).await.ok()
}

/// Ends after `grace`, or later if a call is still committing. A host that has cancelled its calls
/// waits this long for their answers.
pub async fn grace_period(grace: Duration) {
    sleep(grace).await;
    if !CALLS.is_closed() {
        let _ = timeout(MAX_OVERTIME, CALLS.closed()).await;
        sleep(ANSWER).await;
    }
}
