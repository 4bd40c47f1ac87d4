//! Async handlers that compute without yielding. They go on until stopped, so nothing is timed.

use std::{sync::mpsc, time::Duration};

use helve_core::{Call, CancellationToken, Context, Effect, Next, Toolset, Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::fixtures::{call, code, define};

/// Only a runtime that has stalled takes this long.
const STALLED: Duration = Duration::from_secs(60);

tokio::task_local! {
    static TENANT: &'static str;
}

/// The tool `t` waits for a timer. Then it says that it spins and does, if asked to.
fn toolset(spinning: mpsc::Sender<()>) -> Toolset {
    let tool = define("t", Effect::Read)
        .input(helve_core::schema::raw(json!({"type": "object", "additionalProperties": {}})));
    let tool = tool.handler(move |arguments: Value, _| {
        let spinning = spinning.clone();
        async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            if arguments["spin"] == true {
                spinning.send(()).unwrap();
                while !Context::current().unwrap().is_cancelled() {}
            }
            TENANT.get()
        }
    });
    let in_tenant = |_, next: Next| TENANT.scope("ann", next.run());
    Toolset::builder("test").tool(tool).middleware(in_tenant).build().unwrap()
}

/// Makes the call on a worker, and gives its code and text.
fn begin(runtime: &Runtime, toolset: &Toolset, call: Call) -> impl FnOnce() -> [String; 2] + use<> {
    let (toolset, (send, ended)) = (toolset.clone(), mpsc::channel());
    runtime.spawn(async move { send.send(toolset.call(call).await) });
    move || {
        let outcome = ended.recv_timeout(STALLED).unwrap();
        [code(&outcome), outcome.text()].map(str::to_owned)
    }
}

#[test]
fn a_tool_that_was_always_brief_stalls_nothing_when_it_spins_on_every_worker() {
    for workers in [1, 2, 3] {
        let runtime =
            Builder::new_multi_thread().worker_threads(workers).enable_time().build().unwrap();
        let (says, spinning) = mpsc::channel();
        let (toolset, stop) = (toolset(says), CancellationToken::new());
        let _stop_on_failure = stop.clone().drop_guard();
        let begin = |call| begin(&runtime, &toolset, call);
        let spin = || Call::new("t", json!({"spin": true})).cancellation(stop.clone());
        for _ in 0..40 {
            assert_eq!(begin(call("t"))(), ["ok", "ann"]);
        }
        let spinners: Vec<_> = (0..workers).map(|_| begin(spin())).collect();
        spinners.iter().for_each(|_| spinning.recv_timeout(STALLED).unwrap());

        assert_eq!(begin(call("t"))(), ["ok", "ann"]);
        assert_eq!(begin(spin().timeout(Duration::from_millis(20)))()[0], "timeout");
        stop.cancel();
        spinners.into_iter().for_each(|ended| drop(ended()));
    }
}

#[tokio::test]
async fn a_handler_that_holds_its_own_task_still_sees_its_deadline() {
    let (says, _spinning) = mpsc::channel();
    let spin = Call::new("t", json!({"spin": true})).timeout(Duration::from_millis(20));
    assert_eq!(code(&toolset(says).call(spin).await), "timeout");
}
