use std::sync::{Arc, Mutex};

use helve_core::{Budget, Caller, CancellationToken, Content, Policy, Run, ToolsetHandle, schema};

use super::*;
use crate::fixtures::{code, only};

fn names(toolset: &Toolset) -> Vec<&str> {
    toolset.listing(None).map(Tool::name).collect()
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_runs_once_and_is_charged_and_recorded_once() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let toolset = Toolset::builder("t").tool(slow()).observer(move |record| {
        if record.name() == "slow" {
            log.lock().unwrap().push(record.outcome().text().to_owned());
        }
    });
    let (toolset, run) = (toolset.build().unwrap(), Run::with_budget(Budget::new().tool_calls(1)));
    let (token, events) = (CancellationToken::new(), Arc::new(()));
    let held = events.clone();
    let first = call("slow").in_run(&run).cancellation(token.clone());
    let handed = toolset.call(first.on_event(move |_| drop(held.clone()))).await;
    let id = handed.job().unwrap();
    assert_eq!(handed.data(), Some(&json!({"job": id})));
    assert!(handed.text().contains(&format!(r#"call job with {{"action":"wait","id":"{id}"}}"#)));
    assert_eq!(Arc::strong_count(&events), 1, "the job keeps the host's listener");
    token.cancel();
    let running = toolset.call(job("wait", id).in_run(&run)).await;
    assert_eq!(running.text(), "[slow is still running (1 of 2: half). Wait again for more.]");
    assert_eq!(running.job(), None);
    for _ in 0..2 {
        assert_eq!(toolset.call(finish(id).in_run(&run)).await.text(), "done");
    }
    assert_eq!((&*seen.lock().unwrap(), run.spent().tool_calls), (&vec!["done".to_owned()], 1));
}

#[tokio::test(start_paused = true)]
async fn the_outcome_is_that_of_the_direct_call() {
    let tool = define("t", Effect::Write).background(true).handler(|(): (), _| async {
        sleep(secs(30)).await;
        let blocks = [Content::text("a"), Content::image(b"png", "image/png")];
        let error = ToolError::new("jammed", "It stuck.").with_detail("at", 3);
        Outcome::from_content(blocks).with_data(json!({"job": "mine"})).with_error(error)
    });
    let toolset = only(tool);
    let direct = toolset.call(call("t").jobs(false)).await;
    assert_eq!((code(&direct), direct.job()), ("jammed", None));
    assert_eq!(toolset.call(finish(&start(&toolset, call("t")).await)).await, direct);
}

#[tokio::test(start_paused = true)]
async fn a_host_that_waits_and_a_nested_call_get_the_outcome() {
    let outer = define("outer", Effect::Write)
        .timeout(Duration::ZERO)
        .handler(|(): (), ctx: Context| async move { ctx.call(call("slow")).await });
    let toolset = Toolset::builder("t").tools([slow(), outer]).build().unwrap();
    assert_eq!(toolset.call(call("slow").jobs(false)).await.text(), "done");
    assert_eq!(toolset.call(call("outer")).await.text(), "done");
    assert_eq!(toolset.call(list()).await.text(), "There are no jobs.");
}

#[tokio::test(start_paused = true)]
async fn the_host_cancels_until_the_hand_over() {
    let (toolset, token) = (only(slow()), CancellationToken::new());
    let cancel = async {
        sleep(secs(1)).await;
        token.cancel();
    };
    let (outcome, ()) =
        tokio::join!(toolset.call(call("slow").cancellation(token.clone())), cancel);
    assert_eq!(code(&outcome), "aborted");
    assert!(tokio::time::timeout(secs(1), toolset.call(call("slow"))).await.is_err());
    sleep(secs(60)).await;
    assert_eq!(toolset.call(list()).await.text(), "There are no jobs.");
}

#[tokio::test(start_paused = true)]
async fn a_job_ends_with_cancel_its_run_or_the_server() {
    let (toolset, run) = (only(slow()), Run::new());
    let cancelled = start(&toolset, call("slow")).await;
    let in_run = start(&toolset, call("slow").in_run(&run)).await;
    let last = start(&toolset, call("slow")).await;
    let outcome = toolset.call(job("cancel", &cancelled)).await;
    assert_eq!(outcome.text(), "aborted: slow was cancelled.\nStopped.");
    run.close().await;
    let lines = format!("{cancelled} slow cancelled\n{in_run} slow failed\n{last} slow working");
    assert_eq!(toolset.call(list()).await.text(), lines);
    toolset.close_jobs().await;
    assert_eq!(field(&toolset.call(list()).await, "jobs")[2]["status"], "failed");
}

#[tokio::test(start_paused = true)]
async fn only_its_owner_finds_a_job() {
    let toolset = only(slow());
    let owners: [fn(Call) -> Call; 5] = [
        |call| call.caller(Caller::new("ann")),
        |call| call.caller(Caller::new("bob")),
        |call| call.session_id("ann"),
        |call| call.session_id("bob"),
        |call| call,
    ];
    for (place, owner) in owners.iter().enumerate() {
        let id = start(&toolset, owner(call("slow"))).await;
        let unknown = only(slow()).call(job("wait", &id)).await;
        assert_eq!(code(&unknown), "not_found");
        for (_, other) in owners.iter().enumerate().filter(|(other, _)| *other != place) {
            assert_eq!(toolset.call(other(job("wait", &id))).await, unknown);
            assert_eq!(toolset.call(other(job("cancel", &id))).await, unknown);
        }
        assert_eq!(toolset.call(owner(list())).await.text(), format!("{id} slow working"));
    }
    assert_eq!(field(&toolset.call(list().unlisted_jobs()).await, "jobs"), &json!([]));
}

#[tokio::test(start_paused = true)]
async fn job_is_listed_only_where_one_can_start() {
    let plain = |name| define(name, Effect::Read).handler(|(): (), _| async {});
    let toolset = only(plain("look"));
    assert_eq!(
        (names(&toolset), code(&toolset.call(list()).await)),
        (vec!["look"], "unknown_tool")
    );
    let policy = Policy::new().read_only(true).allow("look").unwrap().background("l*").unwrap();
    assert_eq!(names(&policy.apply(&toolset)), ["look", "job"]);
    assert_eq!(names(&policy.apply(&only(slow()))), [""; 0]);
    let clash = Toolset::builder("t").tools([slow(), plain("job")]).build().unwrap();
    assert_eq!(names(&clash), ["slow", "job", "job_2"]);
    assert!(clash.call(call("slow")).await.text().contains("call job_2 with"));
}

#[tokio::test(start_paused = true)]
async fn a_job_outlives_its_toolset() {
    let source = ToolsetHandle::new(only(slow()));
    let handle = source.map(|toolset| Policy::new().apply(&toolset));
    let id = start(&handle.current(), call("slow")).await;
    let merged = Toolset::builder("more").merge(&handle.current()).build().unwrap();
    source.replace(Toolset::builder("new").limits(|limits| limits.running = 1).build().unwrap());
    for toolset in [handle.current(), merged] {
        assert_eq!(toolset.call(finish(&id)).await.text(), "done");
    }
}

#[tokio::test(start_paused = true)]
async fn the_listed_schema_allows_the_hand_over_and_no_other_change() {
    let own = json!({
        "type": "object",
        "properties": {"n": {"type": "integer"}, "next": {"$ref": "#"}},
        "required": ["n"],
    });
    let tool = define("t", Effect::Read).background_after(Duration::ZERO);
    let tool = tool.output(schema::imported(own));
    let toolset =
        only(tool.handler(|(): (), _| async { Outcome::default().with_data(json!({"job": "x"})) }));
    let listed = &toolset.get("t").unwrap().definition()["outputSchema"];
    let handed = toolset.call(call("t")).await;
    assert_eq!(listed["type"], "object");
    assert!(jsonschema::is_valid(listed, handed.data().unwrap()));
    assert!(jsonschema::is_valid(listed, &json!({"n": 1, "next": {"n": 2}})));
    assert!(!jsonschema::is_valid(listed, &json!({"n": 1, "next": {"job": "x"}})));
    assert_eq!(code(&toolset.call(finish(handed.job().unwrap())).await), "invalid_output");
}

#[tokio::test(start_paused = true)]
async fn output_is_given_once_and_input_has_an_end() {
    let toolset = only(echo());
    let id = start(&toolset, call("echo")).await;
    for line in ["one\n", "two\n"] {
        assert_eq!(field(&toolset.call(write(&id, line)).await, "output"), line);
    }
    let close = || Call::new("job", json!({"action": "write", "id": id, "close": true}));
    assert_eq!(toolset.call(close()).await.text(), "closed");
    assert!(toolset.call(close()).await.text().contains("the job has ended"));
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_redacted_wherever_the_output_is_split() {
    const TEXT: &str = "é open \u{1b}[1msesame, open%20sesame, open door\r\n";
    let tool = define("t", Effect::Read).background_after(Duration::ZERO).secret("WORD");
    let tool = tool.input(schema::object([("size", schema::integer())]));
    let tool = tool.handler(|args: Value, ctx: Context| async move {
        let chars: Vec<_> = TEXT.chars().collect();
        for piece in chars.chunks(args["size"].as_u64().unwrap() as usize) {
            ctx.output(&String::from_iter(piece));
        }
        ctx.cancelled().await;
    });
    let toolset = Toolset::builder("t").tool(tool).limits(|limits| limits.jobs = 99);
    let word = |_, _| async { Ok::<_, ToolError>(Some("open sesame".to_owned())) };
    let toolset = toolset.secret_provider(word).build().unwrap();
    for size in 1..TEXT.len() {
        let id = start(&toolset, Call::new("t", json!({"size": size}))).await;
        let waited = toolset.call(job("wait", &id)).await;
        assert_eq!(field(&waited, "output"), "é [redacted], [redacted], open door\n", "{size}");
    }
}
