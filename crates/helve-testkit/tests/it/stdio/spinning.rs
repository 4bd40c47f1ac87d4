//! Handlers that compute without yielding. Here they go on until cancelled, so nothing is timed.

use helve_testkit::mcp::{Client, MODERN, text};
use serde_json::json;

use crate::program::program;

#[test]
fn however_many_tools_spin_other_calls_and_cancellations_go_on() {
    for (tool, workers, count) in
        [("spin", 2, 1), ("spin", 2, 2), ("spin", 2, 5), ("spin", 1, 2), ("spin_sync", 2, 5)]
    {
        let mut probe = program("probe");
        probe.env("PROBE_TOOLS", "10").env("TOKIO_WORKER_THREADS", workers.to_string());
        let mut client = Client::serve(&mut probe).open(MODERN);
        // Nothing more is sent until this ends, so its timer must fire with no request to help.
        let sleeping = client.begin_call("slow", json!({ "ms": 150 }));
        let endless = json!({ "after_ms": 20, "ms": u32::MAX });
        let spinners: Vec<_> =
            (0..count).map(|_| client.begin_call(tool, endless.clone())).collect();
        assert_eq!(text(&client.until_answer(sleeping).1["result"]), "done");
        spinners.iter().for_each(|_| drop(client.said("SPINNING")));

        for echo in ["echo", "echo_sync"] {
            assert_eq!(text(&client.call(echo, json!({ "text": "between" }))), "between");
        }
        for id in spinners {
            client.cancel(id);
            client.said("SPIN_ENDED");
        }
        assert!(client.finish().is_empty());
    }
}
