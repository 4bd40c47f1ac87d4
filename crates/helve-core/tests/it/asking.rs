use std::{
    future::pending,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use helve_core::{
    Answer, Budget, Call, Context, Effect, Policy, Question, Ran, Run, ToolResult, Toolset,
    ToolsetBuilder, Value, Verdict, json, schema,
};
use helve_macros::data;
use tokio::time::sleep;

use crate::fixtures::{call, code, define, only};

type Asked = Arc<Mutex<Vec<Question>>>;

fn answering(call: Call, answer: Answer) -> (Call, Asked) {
    let asked = Asked::default();
    let sink = asked.clone();
    let asker = move |question| {
        sink.lock().unwrap().push(question);
        std::future::ready(Ok(answer.clone()))
    };
    (call.asker(asker), asked)
}

fn yes() -> Answer {
    Answer::Accept(json!({}))
}

/// A destructive tool `t`, and how often it has run.
fn counted(confirm: bool) -> (ToolsetBuilder, Arc<AtomicUsize>) {
    let runs = Arc::new(AtomicUsize::new(0));
    let count = runs.clone();
    let input = schema::object([
        ("path", schema::optional(schema::string())),
        ("n", schema::optional(schema::integer())),
    ]);
    let tool = define("t", Effect::Destructive)
        .confirm(confirm)
        .input(input)
        .blocking(move |_: Value, _| count.fetch_add(1, SeqCst));
    (Toolset::builder("t").tool(tool), runs)
}

#[tokio::test]
async fn a_tool_that_needs_approval_runs_only_on_a_yes() {
    let (builder, runs) = counted(true);
    let toolset = builder.build().unwrap();
    assert_eq!(
        toolset.call(call("t")).await.text(),
        "denied: t was not run; it needs the user's approval, and nobody can be asked."
    );
    for answer in [Answer::Decline, Answer::Cancel] {
        let outcome = toolset.call(answering(call("t"), answer).0).await;
        assert_eq!((code(&outcome), outcome.error().unwrap().ran()), ("denied", Ran::No));
    }
    assert_eq!(runs.load(SeqCst), 0);
    assert_eq!(code(&toolset.call(answering(call("t"), yes()).0).await), "ok");
    assert_eq!(code(&Policy::new().assume_yes(true).apply(&toolset).call(call("t")).await), "ok");
    assert_eq!(runs.load(SeqCst), 2);
}

#[tokio::test]
async fn ask_covers_its_effect_and_above() {
    for (effect, expected) in
        [(Effect::Write, "denied"), (Effect::Destructive, "denied"), (Effect::Exec, "ok")]
    {
        let toolset = Policy::new().ask(effect).apply(&counted(false).0.build().unwrap());
        assert_eq!(code(&toolset.call(call("t")).await), expected);
    }
}

#[tokio::test]
async fn the_prompt_shows_the_repaired_arguments_with_nothing_hidden() {
    let toolset = counted(true).0.build().unwrap();
    let (asking, asked) =
        answering(Call::new("t", json!({"path": "a\n\u{1b}[2K\u{202e}b", "n": "3"})), yes());
    toolset.call(asking).await;
    assert_eq!(
        asked.lock().unwrap()[0].message(),
        "Allow t (destructive) to run?\n  path: \"a\\n\\u001b[2K\\u202eb\"\n  n: 3"
    );

    let (asking, asked) = answering(
        Call::new("t", json!({"path": format!("ls{}; rm -r .", " ".repeat(9_000))})),
        yes(),
    );
    toolset.call(asking).await;
    let message = asked.lock().unwrap()[0].message().to_owned();
    assert!(message.contains("characters not shown") && message.ends_with("; rm -r .\""));
}

#[tokio::test]
async fn nobody_is_asked_about_a_call_that_could_not_run() {
    let toolset = counted(true).0.build().unwrap();
    let spent = Run::with_budget(Budget::new().tool_calls(0));
    for (call, expected) in [
        (Call::new("t", json!({"n": "x"})), "invalid_input"),
        (call("t").in_run(&spent), "budget_exceeded"),
    ] {
        let (asking, asked) = answering(call, yes());
        assert_eq!((code(&toolset.call(asking).await), asked.lock().unwrap().len()), (expected, 0));
    }
}

#[tokio::test]
async fn an_approver_decides_and_the_strictest_wins() {
    let deny = || Verdict::Deny("not on Fridays.".into());
    for (confirm, verdicts, expected, questions) in [
        (true, vec![Verdict::Approve], "ok", 0),
        (true, vec![Verdict::Pass], "ok", 1),
        (false, vec![Verdict::Pass], "ok", 0),
        (false, vec![Verdict::Approve, Verdict::Ask], "ok", 1),
        (false, vec![Verdict::Approve, deny()], "denied", 0),
    ] {
        let add = |builder: ToolsetBuilder, verdict: Verdict| {
            builder.approver(move |_| std::future::ready(verdict.clone()))
        };
        let toolset = verdicts.into_iter().fold(counted(confirm).0, add).build().unwrap();
        let (asking, asked) = answering(call("t"), yes());
        assert_eq!(
            (code(&toolset.call(asking).await), asked.lock().unwrap().len()),
            (expected, questions)
        );
    }
    let refusing = counted(false).0.approver(move |_| async move { deny() }).build().unwrap();
    let outcome = Policy::new().assume_yes(true).apply(&refusing).call(call("t")).await;
    assert_eq!(outcome.text(), "denied: t was not run; it was refused: not on Fridays.");
    let (builder, runs) = counted(false);
    let broken = builder.approver(|_| async { panic!("a broken approver") }).build().unwrap();
    assert_eq!((code(&broken.call(call("t")).await), runs.load(SeqCst)), ("internal", 0));
}

#[data(crate = helve_core)]
struct Sowing {
    crop: String,
    #[arg(range(max = 9))]
    rows: u8,
}

async fn sow((): (), ctx: Context) -> ToolResult<String> {
    Ok(ctx
        .ask::<Sowing>("What?")
        .await?
        .map_or("nothing".to_owned(), |form| format!("{} {}", form.rows, form.crop)))
}

#[tokio::test]
async fn a_reply_is_held_to_its_form() {
    let toolset = only(define("t", Effect::Write).handler(sow));
    for (answer, expected) in [
        (Answer::Accept(json!({"crop": "leek", "rows": "3"})), "3 leek"),
        (Answer::Decline, "nothing"),
        (
            Answer::Accept(json!({"crop": "leek", "rows": 10})),
            "invalid_input: the user's answer to t has 1 problem.\n- rows: must be at most 9.",
        ),
    ] {
        assert_eq!(toolset.call(answering(call("t"), answer).0).await.text(), expected);
    }
    assert_eq!(code(&toolset.call(call("t")).await), "denied");

    let sync = only(
        define("t", Effect::Write)
            .blocking(|(): (), ctx| ctx.ask_blocking::<()>("Sure?").map(|said| said.is_some())),
    );
    assert_eq!(sync.call(answering(call("t"), yes()).0).await.text(), "true");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_the_user_holds_no_slot_and_its_deadline_stands_still() {
    let toolset = Toolset::builder("t")
        .tools([
            define("t", Effect::Write).handler(sow),
            define("quick", Effect::Read).handler(|(): (), _| async {}),
        ])
        .limits(|limits| (limits.running, limits.waiting, limits.parked) = (1, 0, 1))
        .build()
        .unwrap();
    let slow = |_| async {
        sleep(Duration::from_secs(500)).await;
        Ok(Answer::Decline)
    };
    let (waited, (quick, second)) = tokio::join!(toolset.call(call("t").asker(slow)), async {
        sleep(Duration::from_secs(1)).await;
        (toolset.call(call("quick")).await, toolset.call(call("t").asker(slow)).await)
    });
    assert_eq!([code(&waited), code(&quick), code(&second)], ["ok", "ok", "busy"]);
    assert_eq!(
        toolset.call(call("t").asker(|_| pending())).await.text(),
        "timeout: t asked the user, who did not answer within 600 s."
    );
}

#[tokio::test]
async fn a_handler_may_ask_only_so_often() {
    let nagging = define("t", Effect::Write).handler(|(): (), ctx: Context| async move {
        while ctx.ask::<()>("Again?").await?.is_some() {}
        ToolResult::Ok(())
    });
    let (asking, asked) = answering(call("t"), yes());
    assert_eq!(
        only(nagging).call(asking).await.text(),
        "failed: t asked more questions than the limit of 10 rounds."
    );
    assert_eq!(asked.lock().unwrap().len(), 10);
}

#[tokio::test]
async fn only_a_call_that_may_be_made_again_can_be_put_off() {
    let observed = Arc::new(AtomicUsize::new(0));
    let count = observed.clone();
    let outer = define("outer", Effect::Write)
        .handler(|(): (), ctx: Context| async move { ctx.call(call("t")).await });
    let toolset = counted(true)
        .0
        .tools([
            define("again", Effect::Read).handler(sow),
            define("once", Effect::Write).handler(sow),
            outer,
        ])
        .observer(move |_| {
            count.fetch_add(1, SeqCst);
        })
        .build()
        .unwrap();
    let run = Run::new();
    for name in ["t", "again"] {
        let (asking, asked) = answering(call(name).in_run(&run), Answer::Later);
        assert_eq!(code(&toolset.call(asking).await), "input_required");
        assert!(asked.lock().unwrap()[0].is_replayable());
    }
    assert_eq!((observed.load(SeqCst), run.spent().tool_calls), (0, 0));
    for name in ["once", "outer"] {
        let (asking, asked) = answering(call(name), Answer::Later);
        assert_eq!(code(&toolset.call(asking).await), "internal");
        assert!(!asked.lock().unwrap()[0].is_replayable());
    }
}

#[tokio::test]
async fn a_call_cannot_be_made_again_once_a_nested_handler_that_is_not_idempotent_has_run() {
    let outer = define("t", Effect::Read).handler(|(): (), context: Context| async move {
        context.ask::<()>("Before?").await?;
        context.call(call("once")).await;
        context.ask::<()>("After?").await.map(drop)
    });
    let once = define("once", Effect::Write).handler(|(): (), _: Context| async {});
    let toolset = Toolset::builder("nested").tools([outer, once]).build().unwrap();
    let (asking, asked) = answering(call("t"), yes());
    assert!(!toolset.call(asking).await.is_error());
    let replayable: Vec<_> = asked.lock().unwrap().iter().map(Question::is_replayable).collect();
    assert_eq!(replayable, [true, false]);
}

#[tokio::test]
async fn an_asker_that_reaches_nobody_is_the_same_as_none() {
    let (builder, runs) = counted(true);
    let toolset = builder.build().unwrap();
    let outcome = toolset.call(answering(call("t"), Answer::Nobody).0).await;
    assert_eq!(outcome.text(), toolset.call(call("t")).await.text());
    assert_eq!((code(&outcome), runs.load(SeqCst)), ("denied", 0));
}
