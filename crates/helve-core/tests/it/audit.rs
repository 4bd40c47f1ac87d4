use std::path::Path;

use helve_core::{AuditLog, Call, Caller, Cost, Effect, Toolset, Value, json, schema, serde_json};

use crate::fixtures::{call, define};

fn audited(log: AuditLog) -> Toolset {
    let echo = define("echo", Effect::Read)
        .cost(Cost::Bytes(99))
        .input(schema::object([("text", schema::string())]));
    let guarded = define("burn", Effect::Destructive).confirm(true).handler(|(): (), _| async {});
    Toolset::builder("t")
        .tools([echo.handler(|_: Value, _| async { "four" }), guarded])
        .audit(log)
        .build()
        .unwrap()
}

fn lines(path: &Path) -> Vec<Value> {
    std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap_or_default())
        .collect()
}

#[tokio::test]
async fn every_call_gets_a_line_of_format_one() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    let toolset = audited(AuditLog::open(&path).unwrap());
    let first = Call::new("echo", json!({"text": "private"}))
        .id("c1")
        .caller(Caller::new("ci"))
        .session_id("s1");
    for one in [first, call("echo"), call("burn"), call("ec\nho")] {
        toolset.call(one).await;
    }
    let mut lines = lines(&path);
    let outcomes: Vec<_> = lines
        .iter()
        .map(|line| format!("{} {} {}", line["tool"], line["code"], line["ran"]).replace('"', ""))
        .collect();
    assert_eq!(
        outcomes,
        ["echo ok yes", "echo invalid_input no", "burn denied no", "ec ho unknown_tool no"]
    );
    let time = lines[0]["time"].take();
    let shape = time.as_str().unwrap().replace(|c: char| c.is_ascii_digit(), "0");
    assert_eq!(shape, "0000-00-00T00:00:00.000Z");
    assert!(lines[0]["duration_ms"].take().is_number());
    let cost = json!({"tool_calls": 1, "bytes": 4, "compute_ms": 0});
    assert_eq!(
        lines[0],
        json!({"version": 1, "time": null, "caller": "ci", "tool": "echo", "code": "ok", "ran": "yes", "duration_ms": null, "cost": cost, "call_id": "c1", "session_id": "s1"})
    );
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
}

#[tokio::test(flavor = "multi_thread")]
async fn writers_append_whole_lines_even_after_a_torn_one() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    std::fs::write(&path, "{\"old\":1}\n{\"torn").unwrap();
    let text = "a\u{2028}\u{9b}".repeat(2_000);
    let open = || audited(AuditLog::open(&path).unwrap().arguments(true));
    open().call(Call::new("echo", json!({"text": text}))).await;
    let (writers, mut calls) = ([open(), open()], tokio::task::JoinSet::new());
    for toolset in writers.iter().cycle().take(50) {
        let (toolset, call) = (toolset.clone(), Call::new("echo", json!({"text": text})));
        calls.spawn(async move { toolset.call(call).await });
    }
    calls.join_all().await;
    let lines = lines(&path);
    assert_eq!((lines.len(), &lines[0]), (53, &json!({"old": 1})));
    assert!(lines[2..].iter().all(|line| line["arguments"]["text"] == text));
    assert!(std::fs::read(&path).unwrap().is_ascii());
}

#[test]
fn a_log_that_cannot_be_opened_is_named() {
    let error = AuditLog::open("/no/such/folder/audit.jsonl").unwrap_err();
    assert!(
        error.to_string().starts_with("the audit log /no/such/folder/audit.jsonl cannot be opened")
    );
}

/// A toolset whose tool `act` does `effect`, and how often it has.
#[cfg(unix)]
fn acting<F: Fn() + Send + Sync + 'static>(
    log: &Path,
    effect: F,
) -> (Toolset, impl Fn() -> usize + use<F>) {
    use std::sync::atomic::{AtomicUsize, Ordering};
    let runs = std::sync::Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let act = define("act", Effect::Write).blocking(move |(): (), _| {
        counted.fetch_add(1, Ordering::SeqCst);
        effect();
        "the result"
    });
    let toolset = Toolset::builder("t").tool(act).audit(AuditLog::open(log).unwrap());
    (toolset.build().unwrap(), move || runs.load(Ordering::SeqCst))
}

// Only Linux has `/dev/full`.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_call_is_not_run_if_its_log_is_full_or_has_lost_its_reader() {
    let (reader, writer) = std::io::pipe().unwrap();
    let pipe = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&writer));
    let logs = ["/dev/full", &pipe].map(|log| acting(Path::new(log), || {}));
    drop(reader);
    for (toolset, runs) in logs {
        let outcome = toolset.call(call("act")).await;
        let start = "unavailable: act was not run; the audit log cannot be written: ";
        assert!(outcome.text().starts_with(start), "{}", outcome.text());
        assert_eq!((outcome.error().unwrap().ran(), runs()), (helve_core::Ran::No, 0));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_call_that_ran_unrecorded_says_so_and_is_recorded_before_the_next_runs() {
    let dir = tempfile::tempdir().unwrap();
    let (folder, once) = (dir.path().join("logs"), std::sync::Once::new());
    let (path, removed) = (folder.join("audit.jsonl"), folder.clone());
    std::fs::create_dir(&folder).unwrap();
    let (toolset, runs) =
        acting(&path, move || once.call_once(|| std::fs::remove_dir_all(&removed).unwrap()));

    let outcome = toolset.call(call("act").id("first")).await;
    let start = "internal: act ran and succeeded, but its result is withheld, as the audit log";
    assert!(outcome.text().starts_with(start), "{}", outcome.text());
    assert_eq!(outcome.error().unwrap().ran(), helve_core::Ran::Yes);
    assert!(toolset.call(call("act")).await.text().starts_with("unavailable: act was not run"));
    assert_eq!(runs(), 1);

    std::fs::create_dir(&folder).unwrap();
    assert_eq!(toolset.call(call("act").id("last")).await.text(), "the result");
    let ids: Vec<_> = lines(&path).iter().map(|line| line["call_id"].clone()).collect();
    assert_eq!(ids, ["first", "last"]);
}

#[tokio::test]
async fn a_log_of_version_1_is_continued_in_lines_with_all_its_fields() {
    let stored = include_str!("../../../../stored/v1/audit.jsonl");
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    std::fs::write(&path, stored).unwrap();
    let call =
        Call::new("echo", json!({"text": "a"})).session_id("s1").in_run(&helve_core::Run::new());
    audited(AuditLog::open(&path).unwrap().arguments(true)).call(call).await;

    assert!(std::fs::read_to_string(&path).unwrap().starts_with(stored));
    let [old @ .., new] = &lines(&path)[..] else { panic!("the log is empty") };
    assert_eq!(old.len(), stored.lines().count());
    for (key, field) in old.iter().flat_map(|line| line.as_object().unwrap()) {
        assert_eq!(
            new.get(key).map(std::mem::discriminant),
            Some(std::mem::discriminant(field)),
            "{key}"
        );
    }
}
