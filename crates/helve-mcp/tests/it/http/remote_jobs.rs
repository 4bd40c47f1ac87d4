//! A gateway in front of a Helve server that has jobs of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use helve_core::{Policy, Ran, ToolError, code};
use helve_mcp::client::{Endpoint, Remote, Remotes};
use helve_testkit::{eventually_async, mcp};
use serde_json::{Value, json};

use super::kiln::{Kiln, job_of, tools};
use super::served::soon;

/// The gateway, and what must live as long as it does. `policy` is its operator's.
async fn gateway(jobs: bool, policy: Policy) -> (Kiln, (Kiln, Remotes)) {
    let kiln = Kiln::serving(jobs).await;
    let remote = Remote::new("far", Endpoint::http(&kiln.served.url)).prefix(true);
    let remotes = Remotes::connect([remote]).await;
    let toolset = policy.background_after(Duration::ZERO).apply(&remotes.handle().current());
    (Kiln::around(toolset.into(), Arc::clone(&kiln.shared)).await, (kiln, remotes))
}

#[tokio::test]
async fn a_slow_remote_call_is_a_task_whether_or_not_its_server_makes_one() {
    for (jobs, policy) in
        [(true, Policy::new()), (false, Policy::new().background("*fire").unwrap())]
    {
        let (gateway, _behind) = gateway(jobs, policy).await;
        let is_heating = |task: &Value| task["statusMessage"].to_string().contains("heating");

        let task = gateway.start("far_fire").await;
        gateway.poll(&task, is_heating).await;
        gateway.ask("tasks/cancel", task.clone()).await;
        gateway.ended().await;
        assert_eq!(gateway.settled(&task).await["status"], "cancelled");

        let task = gateway.start("far_fire").await;
        gateway.shared.gate.add_permits(1);
        assert_eq!(gateway.settled(&task).await["result"]["structuredContent"], json!({"pots": 3}));
        assert_eq!(gateway.started(), 2);
    }
}

#[tokio::test]
async fn a_remote_tasks_question_is_the_question_of_the_gateways_task() {
    let (gateway, _behind) = gateway(true, Policy::new()).await;
    let task = gateway.start("far_glaze").await;
    let asking = gateway.settled(&task).await;
    let key = asking["inputRequests"].as_object().unwrap().keys().next().unwrap();
    gateway.update(&task, json!({key: {"action": "accept", "content": {"colour": "red"}}})).await;
    assert!(mcp::text(&gateway.settled(&task).await["result"]).contains("red"));
    assert_eq!(gateway.started(), 1);
}

#[tokio::test]
async fn a_remote_job_is_read_written_and_stopped_through_the_gateways_one_job_tool() {
    let (gateway, _behind) = gateway(true, Policy::new()).await;
    let listed = gateway.ask("tools/list", json!({})).await;
    let names = listed["result"]["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]);
    let followers: Vec<_> = names.filter(|name| name.as_str().unwrap().ends_with("job")).collect();
    assert_eq!(followers, ["job"]);

    let id = job_of(&gateway.call("far_wheel", json!({})).await).clone();
    let write = json!({"action": "write", "id": id, "input": "clay\n"});
    let mut read = mcp::text(&gateway.call("job", write).await).to_owned();
    let wait = json!({"action": "wait", "id": id});
    soon(async {
        while !read.contains("CLAY") {
            read += mcp::text(&gateway.call("job", wait.clone()).await);
        }
    })
    .await;
    assert!(read.contains("spinning"), "{read}");
    gateway.call("job", json!({"action": "write", "id": id, "close": true})).await;
    gateway.ended().await;
    let ended = gateway.call("job", wait).await;
    assert_eq!(ended["_meta"]["helve/data"], "stopped", "{ended}");

    let id = job_of(&gateway.call("far_wheel", json!({})).await).clone();
    eventually_async(|| gateway.started() == 2).await;
    gateway.call("job", json!({"action": "cancel", "id": id})).await;
    gateway.ended().await;
}

#[tokio::test]
async fn a_remote_job_outlasts_refusals_of_its_waits_and_writes() {
    let shared = Kiln::new().await.shared;
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let flaky = tools(&shared, true).to_builder().middleware(move |context, next| {
        let action = ["wait", "write"].iter().position(|it| context.arguments()["action"] == *it);
        let fails = action.is_some_and(|at| counts[at].fetch_add(1, Ordering::SeqCst) == 0);
        async move {
            if fails {
                return ToolError::new(code::UNAVAILABLE, "down.").with_ran(Ran::No).into();
            }
            next.run().await
        }
    });
    let far = Kiln::around(flaky.build().unwrap().into(), Arc::clone(&shared)).await;
    let remotes =
        Remotes::connect([Remote::new("far", Endpoint::http(&far.served.url)).prefix(true)]).await;
    let gateway = Kiln::around(remotes.handle().clone(), shared).await;

    let id = job_of(&gateway.call("far_wheel", json!({})).await).clone();
    gateway.call("job", json!({"action": "write", "id": id, "close": true, "wait_ms": 0})).await;
    let ended = soon(async {
        loop {
            let result = gateway.call("job", json!({"action": "wait", "id": id})).await;
            if !mcp::text(&result).contains("still running") {
                break result;
            }
        }
    })
    .await;
    assert_eq!(ended["_meta"]["helve/data"], "stopped", "{ended}");
}
