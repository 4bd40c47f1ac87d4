use std::sync::{Arc, Mutex};
use std::time::Duration;

use helve::{Answer, AuditLog, Budget, Caller, Policy, Run};

use super::*;

fn listed(toolset: &Toolset) -> Vec<&str> {
    toolset.listing(None).map(Tool::name).collect()
}

#[tokio::test]
async fn the_tool_follows_merges_and_policy() {
    let inner = toolset().namespaced("x").unwrap();
    let merged = Toolset::builder("outer")
        .tool(echo(tool("wipe", Effect::Destructive)))
        .merge(&inner)
        .build()
        .unwrap();
    assert_eq!(merged.get("run_code").unwrap().effect(), Effect::Destructive);
    assert!(merged.get("run_code").unwrap().description().contains("wipe"));
    assert_eq!(
        run(&merged, "await tools.wipe(); return (await tools.x_pad({n: 2})).text").await,
        "xx"
    );

    let narrow = Policy::new().read_only(true).deny("x_pad").unwrap().apply(&merged);
    assert_eq!(listed(&narrow), ["x_echo", "run_code", "job"]);
    let tool = narrow.get("run_code").unwrap();
    assert_eq!(tool.effect(), Effect::Read);
    assert!(!tool.is_idempotent());
    assert!(!tool.description().contains("wipe") && !tool.description().contains("x_pad"));
    expect(
        &narrow,
        &[("await tools.wipe()", "unknown_tool"), ("await tools.x_pad({n: 1})", "unknown_tool")],
    )
    .await;

    assert!(Policy::new().deny("run_code").unwrap().apply(&merged).get("run_code").is_none());
    let clash = builder(|_| {}).tool(echo(super::tool("run_code", Effect::Read))).build().unwrap();
    assert!(listed(&clash).contains(&"run_code_2"));
    let deny = Policy::new().deny("run_code_2").unwrap();
    assert!(deny.unmatched(&clash).is_empty());
    assert!(deny.apply(&clash).script_tool(None).is_none());
}

#[tokio::test]
async fn a_script_has_only_its_callers_tools() {
    let toolset =
        builder(|_| {}).allow_if(|tool, caller| tool.effect() == Effect::Read || caller.is_some());
    let (toolset, ada) = (toolset.build().unwrap(), Caller::new("ada"));
    assert_eq!(toolset.script_tool(None).unwrap().effect(), Effect::Read);
    assert_eq!(toolset.script_tool(Some(&ada)).unwrap().effect(), Effect::Write);
    assert!(!toolset.script_tool(None).unwrap().description().contains("save.it-now"));
    let code = "return (await tools['save.it-now']()).text";
    expect(&toolset, &[(code, "unknown_tool"), ("return 'hang' in tools", "false")]).await;
    assert_eq!(toolset.call(script(code).caller(ada)).await.text(), "{}");
}

#[tokio::test]
async fn search_gives_what_the_description_has_no_room_for() {
    assert!(!listed(&toolset()).contains(&"tool_search"));
    let many = (0..30).map(|n| echo(tool(&format!("more_{n}"), Effect::Read)));
    let toolset = builder(|_| {}).tools(many).build().unwrap();
    assert!(listed(&toolset).ends_with(&["run_code", "job", "tool_search"]));
    let description = toolset.get("run_code").unwrap().description();
    assert!(description.ends_with("from tool_search."), "{description}");
    let found = toolset.call(Call::new("tool_search", json!({"query": "pad"}))).await;
    assert!(!found.is_error() && found.text().contains("pad"), "{}", found.text());
    let none = toolset.call(Call::new("tool_search", json!({"query": "zebra"}))).await;
    assert!(none.text().starts_with("No tool matches"), "{}", none.text());

    let deferred = Policy::new().defer("more_*").unwrap().apply(&toolset);
    let description = deferred.get("run_code").unwrap().description();
    assert!(description.contains("pad") && !description.contains("more_1"), "{description}");
    assert_eq!(run(&deferred, "return (await tools.more_1()).text").await, "{}");
}

#[tokio::test]
async fn each_guarded_call_asks_in_turn_and_runs_once() {
    let (seen, asked) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(Vec::new())));
    let record = seen.clone();
    let toolset = builder(|_| {}).observer(move |it| {
        record.lock().unwrap().push((it.name().to_owned(), it.outcome().is_error()))
    });
    let toolset = Policy::new().ask(Effect::Write).apply(&toolset.build().unwrap());
    let (questions, floor) = (asked.clone(), Arc::new(tokio::sync::Mutex::new(())));
    let code =
        "const save = n => tools['save.it-now']({n}).then(it => it.data.n, error => error.code);
        return Promise.all([1, 2, 3].map(save))";
    let call = script(code).asker(move |question| {
        let (questions, floor) = (questions.clone(), floor.clone());
        async move {
            let _alone = floor.try_lock().expect("two questions at once");
            tokio::task::yield_now().await;
            assert!(!question.is_replayable());
            questions.lock().unwrap().push(question.message().to_owned());
            Ok(if question.message().contains("n: 2") {
                Answer::Decline
            } else {
                Answer::Accept(json!({}))
            })
        }
    });
    assert_eq!(toolset.call(call).await.text(), r#"[1,"denied",3]"#);
    assert_eq!(asked.lock().unwrap().len(), 3);
    let mut seen = seen.lock().unwrap().clone();
    seen.sort();
    let wanted = [
        ("run_code", false),
        ("save.it-now", false),
        ("save.it-now", false),
        ("save.it-now", true),
    ];
    assert_eq!(seen, wanted.map(|(name, failed)| (name.to_owned(), failed)));
}

#[tokio::test]
async fn a_script_gets_no_secret_and_no_more_than_the_budget() {
    let leak = tool("leak", Effect::Read)
        .secret("KEY")
        .handler(|_: Value, _| async { "key: hunter2hunter2" });
    let toolset = builder(|_| {})
        .tool(leak)
        .secret_provider(|_, _| async { Ok::<_, ToolError>(Some("hunter2hunter2".to_owned())) })
        .build()
        .unwrap();
    assert_eq!(run(&toolset, "return (await tools.leak()).text.includes('hunter')").await, "false");
    let budget = Run::with_budget(Budget::default().tool_calls(3));
    let text =
        toolset.call(script("for (;;) await tools.echo()").in_run(&budget)).await.text().to_owned();
    assert!(text.contains("echo (ok) x2, echo (not run, budget_exceeded)"), "{text}");
}

#[tokio::test]
async fn a_slow_script_goes_on_as_a_job() {
    let toolset = Policy::new().background_after(Duration::ZERO).apply(&toolset());
    let started = toolset.call(script("return (await tools.pad({n: 3})).text").jobs(true)).await;
    let wait = json!({"action": "wait", "id": started.job().unwrap(), "wait_ms": 600_000});
    assert_eq!(toolset.call(Call::new("job", wait)).await.text(), "xxx");
}

#[tokio::test]
async fn a_script_cannot_start_a_lasting_job() {
    let serve = tool("serve", Effect::Exec).handler(|_: Value, context: Context| async move {
        context.__start_lasting_job(100).await
    });
    let text = run(&builder(|_| {}).tool(serve).build().unwrap(), "await tools.serve()").await;
    assert!(text.contains("Call it directly.") && text.contains("serve (not run"), "{text}");
}

#[tokio::test]
async fn a_slow_approval_does_not_use_up_the_wait_of_the_calls_behind_it() {
    use helve_core::__private::{Access, Order};
    let on_file = |name, effect, access| {
        echo(tool(name, effect).extension(Order::new(access, |_| vec!["a".into()])))
    };
    let tools = [
        on_file("edit", Effect::Write, Access::Write),
        on_file("read", Effect::Read, Access::Read),
    ];
    let toolset = builder(|limits| limits.compute = Duration::MAX).tools(tools).build().unwrap();
    let toolset = Policy::new().ask(Effect::Write).apply(&toolset);
    let code = "return (await Promise.all([tools.edit(), tools.read()])).length";
    let call = script(code).asker(|_| async {
        tokio::time::pause();
        tokio::time::sleep(Duration::from_secs(200)).await;
        tokio::time::resume();
        Ok(Answer::Accept(json!({})))
    });
    assert_eq!(toolset.call(call).await.text(), "2");
}

#[tokio::test]
async fn the_audit_log_has_each_call_under_its_own_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("audit.jsonl");
    let toolset = builder(|_| {}).audit(AuditLog::open(&path).unwrap()).build().unwrap();
    run(&toolset, "await tools.echo(); await tools['save.it-now'](); await tools.pad()").await;
    let log = std::fs::read_to_string(path).unwrap();
    let names: Vec<_> =
        log.lines().map(|line| line.parse::<Value>().unwrap()["tool"].clone()).collect();
    assert_eq!(names, ["echo", "save.it-now", "pad", "run_code"], "{log}");
}
