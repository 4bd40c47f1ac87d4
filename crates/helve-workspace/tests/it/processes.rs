//! What becomes of a command's processes.

use std::{process::Command, time::Duration};

use helve_core::{Call, CancellationToken, Run, Toolset, json};
use helve_testkit::{
    eventually,
    platform::{DETACH, working_in},
};

use crate::{bash::sh, fixture::Fixture};

/// Leaves a plain job, an orphan that has left the process group, and one that ignores SIGTERM and has no
/// variables. It goes on once all three are in place.
fn brood() -> String {
    format!(
        r#"
    sleep 600 &
    ({DETACH} sh -c 'touch a; exec sleep 600' >/dev/null 2>&1 &)
    (env -i {DETACH} sh -c 'trap "" TERM; touch b; exec sleep 600' &)
    until [ -e a ] && [ -e b ]; do sleep 0.02; done
"#
    )
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

#[test]
fn a_timeout_returns_the_output_so_far_though_children_hold_the_pipes() {
    let fixture = Fixture::new();
    // On a crowded machine, the shell may not get as far as `echo` in the shortest time.
    let attempts = [300, 3000, 20_000].into_iter().map(|ms| {
        let args = json!({"command": "echo begun; sleep 40 | cat", "timeout_ms": ms});
        let outcome = fixture.call("bash", args);
        assert_eq!(working_in(&fixture.root), 0);
        assert_eq!(outcome.error().unwrap().details()["timeout_ms"], ms);
        outcome
    });
    let outcome = { attempts }.find(|outcome| outcome.text().ends_with("\nbegun")).unwrap();
    let error = outcome.error().unwrap();
    assert_eq!((error.code(), &error.details()["stdout"]), ("timeout", &json!("begun\n")));
    let data = outcome.data().unwrap();
    assert_eq!((&data["timed_out"], &data["signal"]), (&json!(true), &json!("SIGTERM")));
}

#[test]
fn an_excessive_timeout_is_clamped_and_endless_output_does_not_outlast_it() {
    let fixture = Fixture::with(|builder| {
        let most = Duration::from_millis(200);
        builder
            .bash_timeout(most)
            .bash_timeout_max(most)
            .max_output_bytes(1024)
            .max_spill_bytes(1024)
    });
    let error = fixture.error("bash", json!({"command": "yes", "timeout_ms": u64::MAX}), "timeout");
    assert_eq!(error["details"]["timeout_ms"], 200);
    assert!(error["message"].as_str().unwrap().len() < 1000);
}

#[test]
fn a_cancel_runs_traps_then_kills_every_descendant_and_no_stranger() {
    let fixture = Fixture::new();
    let mut stranger = Command::new("sleep").arg("600").spawn().unwrap();
    let token = CancellationToken::new();
    let command = format!("trap 'echo tidied; exit' TERM; {} echo ready; wait", brood());
    let call = Call::new("bash", json!({"command": command})).cancellation(token.clone());
    let outcome = fixture.run(call.on_event(move |_| token.cancel()));
    let (left, spared) = (working_in(&fixture.root), stranger.try_wait().unwrap().is_none());
    stranger.kill().and_then(|()| stranger.wait()).unwrap();
    assert_eq!((left, spared), (0, true));
    let error = outcome.error().unwrap();
    assert_eq!((error.code(), &error.details()["stdout"]), ("aborted", &json!("ready\ntidied\n")));
}

#[test]
fn dropping_a_call_stops_its_command() {
    let fixture = Fixture::new();
    let token = CancellationToken::new();
    let call = Call::new("bash", json!({"command": "echo ready; sleep 600"}));
    let (runtime, ready) = (runtime(), token.clone());
    let call = fixture.tools.call(call.on_event(move |_| ready.cancel()));
    assert!(runtime.block_on(token.run_until_cancelled(call)).is_none());
    eventually(|| working_in(&fixture.root) == 0);
}

#[test]
fn a_background_job_may_go_on_writing_after_the_call() {
    let fixture = Fixture::new();
    let job = "(until [ -e go ]; do sleep 0.02; done; seq 200000 && touch finished) & seq 9000";
    assert!(sh(&fixture, job)["stdout"].as_str().unwrap().ends_with("\n9000\n"));
    fixture.write("go", "");
    eventually(|| fixture.root.join("finished").exists());
}

#[test]
fn closing_a_run_stops_its_jobs_and_no_others() {
    let fixture = Fixture::new();
    fixture.write("other/file", "");
    sh(&fixture, "cd other; sleep 600 &");
    let run = Run::new();
    assert!(!fixture.run(Call::new("bash", json!({"command": brood()})).in_run(&run)).is_error());
    assert!(working_in(&fixture.root) >= 3);
    runtime().block_on(run.close());
    assert_eq!((working_in(&fixture.root), working_in(&fixture.root.join("other"))), (0, 1));
}

#[test]
fn dropping_the_workspace_stops_its_jobs() {
    let mut fixture = Fixture::new();
    sh(&fixture, &brood());
    assert!(working_in(&fixture.root) >= 3);
    fixture.tools = Toolset::builder("none").build().unwrap();
    eventually(|| working_in(&fixture.root) == 0);
}

#[test]
fn commands_at_once_keep_their_own_output() {
    let fixture = &Fixture::new();
    std::thread::scope(|scope| {
        for n in 0..24 {
            scope.spawn(move || {
                assert_eq!(sh(fixture, &format!("printf {n}"))["stdout"], n.to_string())
            });
        }
    });
}
