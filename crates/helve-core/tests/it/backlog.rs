use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use helve_core::{Content, Effect};

use crate::fixtures::{call, define, only};

#[tokio::test(start_paused = true)]
async fn few_calls_run_at_once_of_a_tool_whose_results_prove_large() {
    let counts = Arc::new([0, 0].map(AtomicUsize::new));
    let seen = Arc::clone(&counts);
    let toolset = only(define("t", Effect::Read).handler(move |(): (), _| {
        let counts = Arc::clone(&counts);
        async move {
            let [running, most] = &*counts;
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::time::sleep(Duration::from_millis(100)).await;
            running.fetch_sub(1, SeqCst);
            Content::image([], "image/png").with("data", "A".repeat(5 << 20))
        }
    }));
    let calls = (0..150).map(|_| async { toolset.call(call("t")).await.has_media() });
    assert_eq!(join_all(calls).await, [true; 150]);
    assert_eq!(seen[1].load(SeqCst), 16);
}
