use std::{
    future::pending,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
    time::Duration,
};

use helve_core::{
    Call, CancellationToken, Context, Effect, Event, Level, Next, Outcome, Ran, Run, ToolError,
    ToolResult, Toolset, json,
};
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use crate::fixtures::{call, code, define, only};

fn ran(outcome: &Outcome) -> (&str, Ran) {
    (code(outcome), outcome.error().unwrap().ran())
}

fn boom() -> String {
    panic!("internal detail")
}

#[tokio::test]
async fn a_panic_is_answered_without_its_message() {
    for effect in [Effect::Read, Effect::Write] {
        for tool in [
            define("t", effect).handler(|(): (), _| async { boom() }),
            define("t", effect).blocking(|(): (), _| boom()),
        ] {
            let toolset = Toolset::builder("t")
                .tool(tool)
                .limits(|limits| (limits.running, limits.waiting) = (1, 0))
                .build()
                .unwrap();
            for _ in 0..2 {
                let outcome = toolset.call(call("t")).await;
                assert_eq!(ran(&outcome), ("internal", Ran::Maybe));
                assert!(!json!(outcome).to_string().contains("internal detail"));
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_tool_is_dropped_at_its_deadline_and_others_get_a_grace_period() {
    for (effect, seconds) in [(Effect::Read, 120), (Effect::Write, 125)] {
        let began = Instant::now();
        let outcome =
            only(define("t", effect).handler(|(): (), _| pending::<()>())).call(call("t")).await;
        assert_eq!(outcome.text(), "timeout: t did not finish within its deadline of 120 s.");
        assert_eq!((ran(&outcome).1, began.elapsed().as_secs()), (Ran::Maybe, seconds));
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_is_committing_is_awaited_past_the_grace_period_but_not_for_ever() {
    for (seconds, text) in [(150, "made"), (200, "timeout: t did not finish")] {
        let tool = define("t", Effect::Write).handler(move |(): (), ctx: Context| async move {
            ctx.__begin_commit();
            sleep(Duration::from_secs(seconds)).await;
            "made"
        });
        assert!(only(tool).call(call("t")).await.text().starts_with(text));
    }
}

#[tokio::test(start_paused = true)]
async fn the_calls_deadline_beats_the_tools_which_beats_the_default() {
    let toolset = only(
        define("t", Effect::Read)
            .timeout(Duration::from_secs(500))
            .handler(|(): (), _| sleep(Duration::from_secs(400))),
    );
    assert_eq!(code(&toolset.call(call("t")).await), "ok");
    assert!(
        toolset
            .call(call("t").timeout(Duration::from_millis(250)))
            .await
            .text()
            .ends_with("250 ms.")
    );
    for none in [Duration::ZERO, Duration::MAX] {
        assert_eq!(code(&toolset.call(call("t").timeout(none)).await), "ok");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stopped_handler_is_heard_out() {
    let stopping = |result: ToolResult<&'static str>| {
        only(define("t", Effect::Write).handler(move |(): (), ctx: Context| {
            let result = result.clone();
            async move {
                ctx.cancelled().await;
                result
            }
        }))
    };
    let partial = stopping(Err(ToolError::new("killed", "so far: a").with_detail("stdout", "a")))
        .call(call("t"))
        .await;
    assert_eq!(
        partial.text(),
        "timeout: t did not finish within its deadline of 120 s.\nso far: a"
    );
    assert_eq!(partial.error().unwrap().details()["stdout"], "a");
    assert_eq!(stopping(Ok("done after all")).call(call("t")).await.text(), "done after all");
}

#[tokio::test(start_paused = true)]
async fn a_token_or_a_run_cancels_a_call() {
    let toolset = only(define("t", Effect::Read).handler(|(): (), _| pending::<()>()));
    let (token, run) = (CancellationToken::new(), Run::new());
    let stop = async {
        sleep(Duration::from_secs(1)).await;
        token.cancel();
        run.cancel();
    };
    let (a, b, ()) = tokio::join!(
        toolset.call(call("t").cancellation(token.clone())),
        toolset.call(call("t").in_run(&run)),
        stop
    );
    assert_eq!([ran(&a), ran(&b)], [("aborted", Ran::Maybe); 2]);
    assert_eq!(ran(&toolset.call(call("t").in_run(&run)).await), ("aborted", Ran::No));
}

#[tokio::test(start_paused = true)]
async fn dropping_a_call_signals_a_writer_and_lets_it_finish() {
    let done = Arc::new(Notify::new());
    let tell = done.clone();
    let toolset = only(define("t", Effect::Write).handler(move |(): (), ctx: Context| {
        let tell = tell.clone();
        async move {
            ctx.cancelled().await;
            sleep(Duration::from_secs(1)).await;
            tell.notify_one();
        }
    }));
    assert!(tokio::time::timeout(Duration::from_secs(1), toolset.call(call("t"))).await.is_err());
    tokio::time::timeout(Duration::from_secs(10), done.notified()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn calls_past_the_running_and_waiting_limits_are_busy() {
    let tool = define("t", Effect::Read).handler(|(): (), _| sleep(Duration::from_secs(1)));
    let toolset = Toolset::builder("t")
        .tool(tool)
        .limits(|limits| (limits.running, limits.waiting) = (2, 1))
        .build()
        .unwrap();
    let one = || toolset.call(call("t"));
    let (a, b, c, d) = tokio::join!(one(), one(), one(), one());
    assert_eq!([code(&a), code(&b), code(&c)], ["ok"; 3]);
    assert_eq!(
        d.text(),
        "busy: t was not run; the limits of 2 running and 1 waiting calls are reached. Try again later."
    );
}

#[tokio::test]
async fn a_sync_handler_keeps_its_slot_until_it_returns() {
    let (release, gate) = mpsc::channel::<()>();
    let (gate, started) = (Mutex::new(gate), Arc::new(Notify::new()));
    let tell = started.clone();
    let stuck = define("stuck", Effect::Read).blocking(move |(): (), _| {
        tell.notify_one();
        gate.lock().unwrap().recv().is_ok()
    });
    let quick = define("quick", Effect::Read).handler(|(): (), _| async {});
    let toolset = Toolset::builder("t")
        .tools([stuck, quick])
        .limits(|limits| limits.running = 1)
        .build()
        .unwrap();
    let token = CancellationToken::new();
    let (outcome, ()) =
        tokio::join!(toolset.call(call("stuck").cancellation(token.clone())), async {
            started.notified().await;
            token.cancel();
        });
    assert_eq!(code(&outcome), "aborted");
    assert_eq!(code(&toolset.call(call("quick").timeout(Duration::from_millis(20))).await), "busy");
    release.send(()).unwrap();
    assert_eq!(code(&toolset.call(call("quick")).await), "ok");
}

#[tokio::test]
async fn a_nested_call_shares_the_slot_and_the_session() {
    let inner = define("inner", Effect::Write)
        .blocking(|(): (), ctx| ctx.session_id().map(str::to_owned).unwrap_or_default());
    let by_context = define("a", Effect::Read)
        .handler(|(): (), ctx: Context| async move { ctx.call(call("inner")).await });
    let by_toolset = define("b", Effect::Read)
        .handler(|(): (), ctx: Context| async move { ctx.toolset().call(call("a")).await });
    let failing = define("c", Effect::Write).handler(|(): (), ctx: Context| async move {
        ctx.call(call("nope")).await.as_result().map(drop)
    });
    let toolset = Toolset::builder("t")
        .tools([inner, by_context, by_toolset, failing])
        .limits(|limits| (limits.running, limits.waiting) = (1, 0))
        .build()
        .unwrap();
    assert_eq!(toolset.call(call("b").session_id("s1")).await.text(), "s1");
    assert_eq!(ran(&toolset.call(call("c")).await).1, Ran::Yes);
}

#[tokio::test]
async fn calls_that_nest_without_end_are_stopped() {
    let again = define("t", Effect::Read)
        .handler(|(): (), ctx: Context| async move { ctx.call(call("t")).await });
    assert!(only(again).call(call("t")).await.text().contains("nest"));
}

#[tokio::test]
async fn progress_rises_and_nothing_trails_the_outcome() {
    let (events, kept) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(None)));
    let (sink, keep) = (events.clone(), kept.clone());
    let toolset = only(define("t", Effect::Read).blocking(move |(): (), ctx| {
        [1.0, 1.0, 0.5, f64::NAN, 2.0]
            .into_iter()
            .for_each(|done| ctx.progress(done, Some(2.0), "\u{1b}[1mgo"));
        ctx.log(Level::Warning, "dry");
        *keep.lock().unwrap() = Some(ctx);
    }));
    toolset.call(call("t").on_event(move |event| sink.lock().unwrap().push(event))).await;
    kept.lock().unwrap().take().unwrap().log(Level::Error, "late");
    let step = |done| Event::progress(done, Some(2.0), "go");
    assert_eq!(*events.lock().unwrap(), [step(1.0), step(2.0), Event::log(Level::Warning, "dry")]);
}

#[tokio::test]
async fn middleware_wraps_in_order_and_may_answer_by_itself() {
    let wrap = |label: &'static str| {
        move |_: Context, next: Next| async move { format!("{label}({})", next.run().await.text()) }
    };
    let inner = Toolset::builder("inner")
        .tool(define("t", Effect::Read).handler(|(): (), _| async { "t" }))
        .middleware(wrap("c"))
        .build()
        .unwrap();
    let outer = Toolset::builder("outer")
        .middleware(wrap("a"))
        .merge(&inner)
        .middleware(wrap("b"))
        .build()
        .unwrap();
    assert_eq!(outer.call(call("t")).await.text(), "a(b(c(t)))");

    let refuse =
        |_: Context, _: Next| async { Outcome::from(ToolError::new("closed", "come back later")) };
    let closed = Toolset::builder("closed").middleware(refuse).merge(&inner).build().unwrap();
    assert_eq!(ran(&closed.call(call("t")).await), ("closed", Ran::No));
}

#[tokio::test]
async fn observers_see_refused_calls_and_cannot_break_one() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = seen.clone();
    let toolset = Toolset::builder("t")
        .tool(define("t", Effect::Read).handler(|(): (), _| async {}))
        .observer(|_| panic!("a broken observer"))
        .observer(move |record| {
            sink.lock().unwrap().push(format!(
                "{} {} {}",
                record.name(),
                record.arguments(),
                code(record.outcome())
            ))
        })
        .build()
        .unwrap();
    for one in [call("t"), Call::new("t", json!({"x": 1})), call("no\npe")] {
        toolset.call(one).await;
    }
    assert_eq!(
        *seen.lock().unwrap(),
        ["t {} ok", "t {\"x\":1} invalid_input", "no pe null unknown_tool"]
    );
}

#[tokio::test]
async fn lazy_state_is_made_once_on_need_and_tried_again_after_a_failure() {
    let tries = Arc::new(AtomicUsize::new(0));
    let count = tries.clone();
    let toolset = Toolset::builder("t")
        .tool(
            define("t", Effect::Read)
                .needs::<usize>()
                .blocking(|(): (), ctx| ctx.state::<usize>().map(|n| *n)),
        )
        .lazy_state(move || {
            std::future::ready(
                Some(count.fetch_add(1, SeqCst)).filter(|n| *n > 0).ok_or("no database"),
            )
        })
        .build()
        .unwrap();
    toolset.check(call("t")).unwrap();
    assert_eq!(tries.load(SeqCst), 0);
    assert_eq!(
        toolset.call(call("t")).await.text(),
        "unavailable: t was not run; what it needs could not be set up: no database"
    );
    for _ in 0..2 {
        assert_eq!(toolset.call(call("t")).await.text(), "1");
    }
}

#[tokio::test]
async fn closing_a_run_cleans_up_after_its_tools() {
    let cleaned = Arc::new(AtomicBool::new(false));
    let flag = cleaned.clone();
    let toolset = only(define("t", Effect::Exec).blocking(move |(): (), ctx| {
        let flag = flag.clone();
        ctx.on_close(async move { flag.store(true, SeqCst) })
    }));
    let run = Run::new();
    assert_eq!(toolset.call(call("t")).await.text(), "false");
    assert_eq!(toolset.call(call("t").in_run(&run)).await.text(), "true");
    assert!(!cleaned.load(SeqCst));
    run.close().await;
    assert!(cleaned.load(SeqCst));
}

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn each_call_has_a_span_with_its_tool_id_and_code() {
    let captured = Captured::default();
    let writer = captured.clone();
    let spans = tracing_subscriber::fmt::format::FmtSpan::CLOSE;
    // Global, because tracing caches a call site's interest for all threads.
    let subscriber = tracing_subscriber::fmt()
        .with_writer(move || writer.clone())
        .with_span_events(spans)
        .finish();
    tracing::subscriber::set_global_default(subscriber).unwrap();
    only(define("traced", Effect::Read).handler(|(): (), _| async { tracing::info!("inside") }))
        .call(call("traced").id("c7"))
        .await;
    let log = String::from_utf8_lossy(&captured.0.lock().unwrap()).into_owned();
    let lines: Vec<_> = log
        .lines()
        .filter(|line| line.contains(r#"execute_tool{otel.name="execute_tool traced""#))
        .filter(|line| line.contains(r#"gen_ai.tool.name="traced" gen_ai.tool.call.id="c7""#))
        .collect();
    assert!(lines[0].ends_with("inside") && lines[1].contains(r#"helve.code="ok""#), "{lines:?}");
}
