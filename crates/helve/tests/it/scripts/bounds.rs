use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use helve::{Caller, CancellationToken, Policy};
use tokio::sync::{Barrier, Notify};

use super::*;

/// With one slot, each script can run only if the thread of the one before has really ended.
#[tokio::test]
async fn endless_work_is_stopped_and_frees_its_thread() {
    let toolset = builder(|limits| {
        (limits.compute, limits.scripts_at_once) = (Duration::from_millis(100), 1);
    });
    let cases = [
        "for (;;) {}",
        "for (;;) try { for (;;) {} } catch {} finally { continue }",
        "for (;;) await 0",
        "const go = () => Promise.resolve().then(go).catch(go); await go()",
        "for (;;) new Promise(() => { for (;;) {} })",
        "for (;;) (async () => { for (;;) {} })()",
        "/^(a+)+$/.test('a'.repeat(60) + 'b')",
        "return { toJSON() { for (;;) {} } }",
        "await tools.echo({ get a() { for (;;) {} } })",
        "throw { get stack() { for (;;) {} } }",
        "for (;;) console.log('flood')",
        "new Array(2 ** 32 - 1).indexOf(1)",
        "for (;;) 'x'.repeat(1e5)",
        "for (;;) {}",
    ];
    let cases = cases
        .map(|code| (code, "timeout: the script computed for longer than its limit of 100ms."));
    expect(&toolset.build().unwrap(), &cases).await;
}

#[tokio::test]
async fn built_ins_that_cannot_be_interrupted_refuse_huge_work() {
    let cases = [
        "new Array(2 ** 32 - 1).join('')",
        "String(new Array(2 ** 32 - 1))",
        "new Array(2 ** 32 - 1).sort()",
        "[].concat(new Array(2 ** 32 - 2))",
        "[].reverse.call({length: 2 ** 53 - 1})",
        "'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b')",
    ];
    expect(&toolset(), &cases.map(|code| (code, "at line 1: RangeError: too large for"))).await;
}

#[tokio::test]
async fn memory_and_stack_are_bounded() {
    let toolset = builder(|limits| {
        (limits.memory_bytes, limits.compute) = (4 << 20, Duration::from_secs(600))
    });
    expect(
        &toolset.build().unwrap(),
        &[
            ("'x'.repeat(1e9)", "4194304 bytes"),
            ("const a = []; for (;;) a.push('x'.repeat(1e4) + a.length)", "4194304 bytes"),
            ("globalThis.a = []; for (;;) a = [a, {}]", "4194304 bytes"),
            ("new Array(1e7).fill(0)", "4194304 bytes"),
            ("new ArrayBuffer(1e9)", "4194304 bytes"),
            ("return 1n << 10_000_000_000n", "RangeError"),
            ("const s = 'x'.repeat(1e5); for (;;) tools.echo({s})", "4194304 bytes"),
            ("await tools.pad({n: 5e6})", "pad did run, but its result"),
            ("const f = () => f() + 1; f()", "Maximum call stack size exceeded"),
            ("JSON.parse('['.repeat(1e6))", "Maximum call stack size exceeded"),
            ("eval('('.repeat(1e5))", "Maximum call stack size exceeded"),
            (
                "let a = []; for (let i = 0; i < 500; i++) a = [a]; await tools.echo({a})",
                "invalid_input: echo was not run",
            ),
        ],
    )
    .await;
    let deep = "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; return a";
    let toolset =
        builder(|limits| (limits.stack_bytes, limits.compute) = (0, Duration::from_secs(600)));
    expect(&toolset.build().unwrap(), &[(deep, "Maximum call stack size exceeded")]).await;
}

#[tokio::test]
async fn memory_may_run_out_anywhere() {
    let code = "globalThis.keep = [new ArrayBuffer(7e5)];
        for (let i = 0; ; i++) keep.push(await tools.echo({i, s: `${i}`.replace(/\\d/g, 'ab'.repeat(500))}), new Error(), new Map([[i, () => i]]))";
    for step in 0..40 {
        let toolset =
            builder(|limits| limits.memory_bytes = (1 << 20) + step * 211).build().unwrap();
        expect(&toolset, &[(code, "bytes")]).await;
    }
}

#[tokio::test]
async fn a_flood_of_calls_or_logs_is_cut() {
    let toolset = builder(|limits| (limits.calls, limits.output_chars) = (5, 8)).build().unwrap();
    expect(
        &toolset,
        &[
            ("for (;;) await tools.echo()", "undone: echo (ok) x5."),
            (
                "for (;;) tools.echo()",
                "at most 5 calls\n  1 | for (;;) tools.echo()\nNo call had started.",
            ),
            (
                "for (let i = 0; i < 99; i++) console.log(i); return 'end'",
                "0\n1\n2\n3\n[The log was cut at its limit of 8 characters.]\nend",
            ),
        ],
    )
    .await;
}

#[tokio::test]
async fn only_the_last_result_is_cut_and_its_value_outlasts_its_log() {
    let toolset = Policy::new().result_limit(500).apply(&toolset());
    let text = run(
        &toolset,
        "const {text} = await tools.pad({n: 1e5}); console.log(text); return text.length",
    )
    .await;
    assert!(text.ends_with("\n100000") && text.len() <= 500, "{text}");
}

#[tokio::test]
async fn calls_run_at_once_up_to_the_limit() {
    let state = Arc::new((Barrier::new(3), AtomicUsize::new(0)));
    let meet = tool("meet", Effect::Read).handler(move |_: Value, _| {
        let state = state.clone();
        async move {
            let running = state.1.fetch_add(1, SeqCst) + 1;
            state.0.wait().await;
            state.1.fetch_sub(1, SeqCst);
            running
        }
    });
    let toolset = builder(|limits| limits.calls_at_once = 3).limits(|limits| limits.running = 4);
    let code = "const all = await Promise.all(Array.from({length: 9}, () => tools.meet()));
        return Math.max(...all.map(it => +it.text))";
    assert_eq!(run(&toolset.tool(meet).build().unwrap(), code).await, "3");
}

#[tokio::test]
async fn time_in_tools_is_not_the_scripts() {
    let slow = tool("slow", Effect::Read).timeout(Duration::ZERO).handler(|_: Value, _| async {
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(600)).await;
        tokio::time::resume();
        "done"
    });
    let toolset = Policy::new()
        .timeout(Duration::from_secs(30))
        .apply(&builder(|_| {}).tool(slow).build().unwrap());
    assert_eq!(run(&toolset, "return (await tools.slow()).text").await, "done");
}

#[tokio::test]
async fn no_call_outlives_its_script() {
    let ended = Arc::new(AtomicUsize::new(0));
    let count = ended.clone();
    let toolset = builder(|_| {}).observer(move |record| {
        count.fetch_add(usize::from(record.name() == "hang"), SeqCst);
    });
    let text = run(
        &toolset.build().unwrap(),
        "tools.hang(); await tools.echo(); tools.pad({n: 1}); return 1",
    )
    .await;
    assert!(
        text.starts_with(
            "1\n[The script ended without awaiting these calls, and cancelled any under way: hang ("
        ),
        "{text}"
    );
    assert!(text.ends_with(", aborted), pad (not run).]"), "{text}");
    assert_eq!(ended.load(SeqCst), 1);
}

#[tokio::test]
async fn cancellation_stops_a_spinning_script_and_another_waits_for_its_slot() {
    let begun = Arc::new(Notify::new());
    let signal = begun.clone();
    let toolset = builder(|limits| (limits.compute, limits.scripts_at_once) = (Duration::MAX, 1))
        .observer(move |_| signal.notify_one())
        .build()
        .unwrap();
    let token = CancellationToken::new();
    let spinning =
        toolset.call(script("await tools.echo(); for (;;) {}").cancellation(token.clone()));
    let others = async {
        begun.notified().await;
        let hasty = Policy::new().timeout(Duration::from_millis(20)).apply(&toolset);
        let refused = run(&hasty, "return 1").await;
        token.cancel();
        (refused, run(&toolset, "return 2").await)
    };
    let (stopped, (refused, next)) = tokio::join!(spinning, others);
    assert_eq!(stopped.error().unwrap().code(), "aborted");
    assert!(stopped.text().contains("echo (ok)"), "{}", stopped.text());
    assert!(refused.starts_with("busy: run_code was not run; the limit of 1 scripts"), "{refused}");
    assert_eq!(next, "2");
}

#[tokio::test]
async fn a_scripts_calls_keep_to_the_limit_on_running_calls() {
    let running = Arc::new(AtomicUsize::new(0));
    let count = tool("count", Effect::Read).handler(move |_: Value, context: Context| {
        let running = running.clone();
        async move {
            let at_once = running.fetch_add(1, SeqCst) + 1;
            tokio::task::yield_now().await;
            assert!(!context.call(Call::new("echo", json!({}))).await.is_error());
            running.fetch_sub(1, SeqCst);
            at_once
        }
    });
    let toolset = builder(|limits| limits.scripts_at_once = 1).limits(|limits| limits.running = 1);
    let toolset = toolset.tool(count).build().unwrap();
    let code = "const all = await Promise.all(Array.from({length: 16}, () => tools.count()));
        return Math.max(...all.map(it => +it.text))";
    let (first, second) = tokio::join!(run(&toolset, code), run(&toolset, code));
    assert_eq!([first, second], ["1", "1"]);
}

#[tokio::test]
async fn one_caller_cannot_take_every_place() {
    let begun = Arc::new(Notify::new());
    let signal = begun.clone();
    let toolset = builder(|limits| (limits.scripts_at_once, limits.caller_scripts) = (2, 1));
    let toolset = toolset.observer(move |_| signal.notify_one()).build().unwrap();
    let (token, of) = (CancellationToken::new(), |who, code| script(code).caller(Caller::new(who)));
    let first = of("ada", "await tools.echo(); await tools.hang()").cancellation(token.clone());
    let others = async {
        begun.notified().await;
        let hasty = Policy::new().timeout(Duration::from_millis(20)).apply(&toolset);
        let refused = hasty.call(of("ada", "return 1")).await;
        assert!(refused.text().contains("1 scripts at once for one caller"), "{}", refused.text());
        assert_eq!(toolset.call(of("bob", "return 2")).await.text(), "2");
        token.cancel();
    };
    tokio::join!(toolset.call(first), others);
}

#[tokio::test]
async fn a_cancelled_script_that_only_reads_gives_its_calls_and_its_log() {
    let token = CancellationToken::new();
    let cancel = token.clone();
    let stop = tool("stop", Effect::Read).handler(move |_: Value, _| {
        cancel.cancel();
        std::future::pending::<String>()
    });
    let toolset = Policy::new().read_only(true).apply(&builder(|_| {}).tool(stop).build().unwrap());
    let code = "console.log('begun'); await tools.echo(); await tools.stop()";
    let outcome = toolset.call(script(code).cancellation(token)).await;
    let text = outcome.text();
    assert!(text.contains("echo (ok), stop (") && text.ends_with("begun"), "{text}");
}

/// A toolset whose gate calls `asked` on a script's thread, where the script lists its tools.
fn gated(builder: ToolsetBuilder, asked: impl Fn(&Tool) + Send + Sync + 'static) -> Toolset {
    let builder = builder.allow_if(move |tool, _| {
        if std::thread::current().name() == Some("helve-script") {
            asked(tool);
        }
        true
    });
    builder.build().unwrap()
}

#[tokio::test]
async fn the_tools_are_listed_once() {
    let lists = Arc::new(AtomicUsize::new(0));
    let count = lists.clone();
    let toolset = gated(builder(|_| {}), move |tool| {
        count.fetch_add(usize::from(tool.name() == "echo"), SeqCst);
    });
    assert_eq!(run(&toolset, "return 'pad' in tools").await, "true");
    let for_one_list = lists.swap(0, SeqCst);
    assert_ne!(for_one_list, 0);
    assert_eq!(run(&toolset, "return Object.keys(tools).every(it => it in tools)").await, "true");
    assert_eq!(lists.load(SeqCst), for_one_list);
}

#[cfg(unix)]
#[tokio::test]
async fn time_off_the_processor_is_not_the_scripts() {
    let once = std::sync::Once::new();
    let toolset = gated(builder(|limits| limits.compute = Duration::from_secs(1)), move |_| {
        once.call_once(|| std::thread::sleep(Duration::from_millis(1100)));
    });
    assert_eq!(run(&toolset, "'pad' in tools; await tools.echo(); return 1").await, "1");
}
