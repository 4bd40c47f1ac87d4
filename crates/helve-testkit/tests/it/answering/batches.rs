//! The order in which a batch runs, on a paused clock, and what its calls can be given.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use helve::prelude::*;
use helve::providers::Reply;
use helve::{Answer, Budget, Policy, Run, ToolsetBuilder, Value};
use tokio::time::{Instant, sleep};

use super::wire::call;
use super::{garden, provider};

/// Take some seconds, and say in which the call started.
#[tool(effect = read)]
async fn look(zero: State<Instant>, seconds: u64) -> u64 {
    let start = zero.elapsed().as_secs();
    sleep(Duration::from_secs(seconds)).await;
    start
}

fn timed() -> ToolsetBuilder {
    let change = look_tool().edit(|tool| tool.name("change").effect(Effect::Write));
    Toolset::builder("timed").state(Instant::now()).tools([look_tool(), change])
}

/// The second in which each call started.
async fn starts(toolset: &Toolset, calls: &[(&str, Value)]) -> String {
    let calls = calls.iter().map(|(name, arguments)| call("openai", "1", name, arguments));
    let provider = provider("openai", toolset);
    let calls = calls.collect();
    // Spawned, as a server would: the future must be `Send`.
    let results = tokio::spawn(async move { provider.answer(calls).await }).await.unwrap();
    let outputs = results.as_array().unwrap().iter().map(|one| one["output"].as_str().unwrap());
    outputs.collect::<Vec<_>>().join(" ")
}

fn taking(seconds: u64) -> Value {
    json!({"seconds": seconds})
}

#[tokio::test(start_paused = true)]
async fn consecutive_reads_run_together_and_other_calls_alone() {
    let calls = [("look", 3), ("look", 1), ("change", 2), ("change", 1), ("look", 2), ("look", 1)];
    let calls = calls.map(|(name, seconds)| (name, taking(seconds)));
    assert_eq!(starts(&timed().build().unwrap(), &calls).await, "0 0 3 5 6 6");
}

#[tokio::test(start_paused = true)]
async fn sixteen_reads_run_at_once_and_a_slow_one_holds_up_no_other() {
    let mut calls = vec![("look", taking(1)); 32];
    calls[0].1 = taking(9);
    let expected = format!("{}{}2", "0 ".repeat(16), "1 ".repeat(15));
    assert_eq!(starts(&timed().build().unwrap(), &calls).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_batch_does_not_make_itself_busy() {
    let narrow = timed().limits(|limits| (limits.running, limits.waiting) = (2, 0));
    assert_eq!(starts(&narrow.build().unwrap(), &vec![("look", taking(1)); 4]).await, "0 0 1 1");
}

#[tokio::test(start_paused = true)]
async fn a_deferred_tool_runs_by_its_own_effect() {
    let toolset = Policy::new().defer("*").unwrap().apply(&timed().build().unwrap());
    let calls = ["look", "look", "change", "look"]
        .map(|name| ("tool_call", json!({"name": name, "arguments": taking(1)})));
    assert_eq!(starts(&toolset, &calls).await, "0 0 1 2");
}

#[tokio::test]
async fn each_call_can_be_given_a_run_an_asker_and_a_listener() {
    let (run, heard) =
        (Run::with_budget(Budget::new().tool_calls(3)), Arc::new(Mutex::new(vec![])));
    let calls = [
        ("fell", json!({"tree": "ash"})),
        ("count", json!({"steps": 2})),
        ("forecast", json!({})),
        ("plant", json!({"tree": "elm"})),
    ]
    .map(|(name, arguments)| call("anthropic", "1", name, &arguments));
    let prepare = |index, call: Call| {
        let heard = Arc::clone(&heard);
        call.in_run(&run)
            .asker(|_| async { Ok(Answer::Accept(json!({}))) })
            .on_event(move |_| heard.lock().unwrap().push(index))
    };
    let replies = garden("anthropic").answer_each(&calls, prepare).await;
    let outcomes: Vec<_> = replies.iter().map(Reply::outcome).collect();
    assert_eq!((outcomes[0].text(), outcomes[1].text()), ("felled ash", "counted 2"));
    assert_eq!(outcomes[2].data(), Some(&json!({"celsius": -2})));
    assert_eq!(outcomes[3].error().unwrap().code(), "budget_exceeded");
    assert_eq!(*heard.lock().unwrap(), [1, 1]);
}
