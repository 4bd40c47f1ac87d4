use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use helve_core::{
    Budget, Call, CancellationToken, Context, Cost, Effect, Ran, Run, Tool, Toolset, Usage, Value,
    json, schema,
};
use proptest::prelude::*;
use tokio::time::{sleep, timeout};

use crate::fixtures::{call, code, define, only, seeded};

/// Sleeps for `ms`, then panics or gives `bytes` bytes.
fn worker(name: &str, effect: Effect, cost: Option<Cost>, starts: Arc<AtomicU64>) -> Tool {
    let number = || schema::integer().default(0);
    let builder = define(name, effect).input(schema::object([
        ("ms", number()),
        ("bytes", number()),
        ("panic", schema::boolean().default(false)),
    ]));
    cost.into_iter().fold(builder, |builder, cost| builder.cost(cost)).handler(
        move |args: Value, _: Context| {
            starts.fetch_add(1, SeqCst);
            async move {
                sleep(Duration::from_millis(args["ms"].as_u64().unwrap())).await;
                if args["panic"] == true {
                    // Unwinds without the hook, which would print for each of a thousand cases.
                    std::panic::resume_unwind(Box::new(()));
                }
                "x".repeat(args["bytes"].as_u64().unwrap() as usize)
            }
        },
    )
}

fn costing(cost: Option<Cost>) -> Toolset {
    only(worker("t", Effect::Read, cost, Arc::default()))
}

fn units(usage: Usage) -> [u64; 3] {
    [usage.tool_calls, usage.bytes, usage.compute_ms]
}

#[tokio::test(start_paused = true)]
async fn a_declared_maximum_is_enforced_with_or_without_a_run() {
    let bytes = costing(Some(Cost::Bytes(8)));
    assert_eq!(code(&bytes.call(Call::new("t", json!({"bytes": 8}))).await), "ok");
    let over = bytes.call(Call::new("t", json!({"bytes": 9}))).await;
    assert_eq!(
        over.text(),
        "budget_exceeded: t ran, but its result of 9 bytes is over its declared maximum of 8."
    );
    assert_eq!(over.error().unwrap().ran(), Ran::Yes);

    let time = costing(Some(Cost::ComputeMs(50)));
    assert_eq!(code(&time.call(Call::new("t", json!({"ms": 40}))).await), "ok");
    assert_eq!(
        time.call(Call::new("t", json!({"ms": 60}))).await.text(),
        "budget_exceeded: t took longer than its declared maximum of 50 compute_ms."
    );
}

#[tokio::test(start_paused = true)]
async fn the_maximum_is_reserved_before_a_call_and_the_use_is_charged_after_it() {
    let (toolset, run) =
        (costing(Some(Cost::Bytes(60))), Run::with_budget(Budget::new().bytes(100)));
    let one = || toolset.call(Call::new("t", json!({"ms": 5, "bytes": 30})).in_run(&run));
    let (first, second) = tokio::join!(one(), one());
    assert_eq!(code(&first), "ok");
    assert_eq!(
        second.text(),
        "budget_exceeded: t was not run; it may cost 60 bytes, and 40 of the run's budget of 100 is left."
    );
    assert_eq!((code(&one().await), code(&one().await)), ("ok", "budget_exceeded"));
    assert_eq!((units(run.spent()), units(run.reserved())), ([2, 60, 0], [0; 3]));
}

#[tokio::test(start_paused = true)]
async fn a_tool_with_no_declared_cost_is_charged_one_call_and_a_refused_call_nothing() {
    let (toolset, run) =
        (costing(None), Run::with_budget(Budget::new().tool_calls(1).bytes(0).compute_ms(0)));
    assert_eq!(
        code(&toolset.call(Call::new("t", json!({"ms": "soon"})).in_run(&run)).await),
        "invalid_input"
    );
    assert_eq!(
        code(&toolset.call(Call::new("t", json!({"ms": 5, "bytes": 5})).in_run(&run)).await),
        "ok"
    );
    assert_eq!(
        code(&toolset.call(call("t").in_run(&run.child("session"))).await),
        "budget_exceeded"
    );
    assert_eq!(units(run.spent()), [1, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_half_way_is_still_charged() {
    let (toolset, run) = (costing(Some(Cost::ComputeMs(50))), Run::new());
    let slow = toolset.call(Call::new("t", json!({"ms": 40})).in_run(&run));
    assert!(timeout(Duration::from_millis(10), slow).await.is_err());
    assert_eq!((units(run.spent()), units(run.reserved())), ([1, 0, 10], [0; 3]));
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Returns,
    Panics,
    Cancelled,
    Dropped,
    TimesOut,
}

fn step() -> impl Strategy<Value = (usize, Ending, u64, u64)> {
    use Ending::*;
    (
        0..6_usize,
        prop::sample::select(vec![Returns, Returns, Panics, Cancelled, Dropped, TimesOut]),
        0..4_u64,
        0..14_u64,
    )
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn concurrent_calls_never_overspend_or_leak(limits in [0..30_u64, 0..80, 0..30], steps in prop::collection::vec(step(), 1..40)) {
        let starts = Arc::new(AtomicU64::new(0));
        let costs = [None, Some(Cost::Bytes(10)), Some(Cost::ComputeMs(3))];
        let tools = (0..6).map(|n| worker(&format!("t{n}"), [Effect::Read, Effect::Write][n / 3], costs[n % 3], starts.clone()));
        let toolset = Toolset::builder("t").tools(tools).limits(|limits| limits.running = 4).build().unwrap();
        let run = Run::with_budget(Budget::new().tool_calls(limits[0]).bytes(limits[1]).compute_ms(limits[2]));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_time().build().unwrap();
        let tasks: Vec<_> = steps.into_iter().map(|(tool, ending, ms, bytes)| {
            let (toolset, run) = (toolset.clone(), run.clone());
            runtime.spawn(async move {
                let (token, moment) = (CancellationToken::new(), Duration::from_millis(1));
                let arguments = json!({"ms": ms, "bytes": bytes, "panic": matches!(ending, Ending::Panics)});
                let call = Call::new(format!("t{tool}"), arguments).in_run(&run).cancellation(token.clone());
                let outcome = match ending {
                    Ending::Dropped => timeout(moment, toolset.call(call)).await.unwrap_or_default(),
                    Ending::TimesOut => toolset.call(call.timeout(moment)).await,
                    Ending::Cancelled => tokio::join!(toolset.call(call), async { sleep(moment).await; token.cancel() }).0,
                    _ => toolset.call(call).await,
                };
                // What a metered tool really handed out, counted apart from the run's own books.
                if tool % 3 == 1 && !outcome.is_error() { outcome.text().len() as u64 } else { 0 }
            })
        }).collect();
        let delivered: u64 = tasks.into_iter().map(|task| runtime.block_on(task).unwrap()).sum();
        runtime.block_on(run.close());

        prop_assert_eq!(units(run.reserved()), [0; 3]);
        let spent = units(run.spent());
        prop_assert!(spent.iter().zip(limits).all(|(spent, limit)| *spent <= limit), "{spent:?} of {limits:?}");
        prop_assert_eq!(spent[0], starts.load(SeqCst));
        prop_assert!(delivered <= spent[1]);
    }
}
