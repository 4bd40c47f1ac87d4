//! Approval without a terminal, budgets, the audit log, `prompt`, `test`, panics and media.

use std::path::Path;

use helve::{Value, json};
use helve_testkit::mcp::{Client, LEGACY, MODERN, text};
use helve_testkit::{Ended, ended, finish};
use tempfile::TempDir;

use crate::program::{command, program, run};

fn wood(line: &str) -> Ended {
    run("governed_fixture", line)
}

fn serve(options: &str, revision: &'static str) -> Client {
    Client::serve(program("governed_fixture").args(options.split_whitespace())).open(revision)
}

fn lines(log: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(log).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn calls(log: &Path) -> Vec<String> {
    let call = |line: &Value| format!("{} {}", line["tool"], line["code"]).replace('"', "");
    lines(log).iter().map(call).collect()
}

#[test]
fn without_a_terminal_the_denial_is_the_cores_and_a_hint_follows_it() {
    let denial = "denied: fell was not run; it needs the user's approval, and nobody can be asked.";
    let hint = "hint: run this in a terminal, or put --yes before the command to approve it.\n";
    let piped = finish(&mut command("governed_fixture", &["fell", "oak"]), b"y\n");
    assert_eq!(piped.failure(1), format!("{denial}\n{hint}"));
    let ended = wood("fell oak --json");
    assert_eq!((&ended.json()["text"], ended.stderr.as_str()), (&json!(denial), hint));
    assert!(wood("--yes order").failure(1).contains("answers no question"));
}

#[test]
fn ask_covers_an_effect_and_those_above_and_yes_approves() {
    for (line, status) in [
        ("--ask write plant", 1),
        ("--ask read plant", 1),
        ("--ask destructive plant", 0),
        ("--ask write rings 1", 0),
        ("--ask write --yes plant", 0),
        ("--yes fell oak", 0),
    ] {
        let ended = wood(line);
        assert_eq!(
            (ended.status, ended.stderr.contains("handler")),
            (status, status == 0),
            "{line}"
        );
    }
}

#[test]
fn a_deferred_tool_is_not_listed_and_still_runs() {
    let names = |client: &mut Client| json!(client.tools()).to_string();
    assert!(names(&mut serve("", MODERN)).contains("\"plant\""));
    assert!(!names(&mut serve("--defer pl*", MODERN)).contains("\"plant\""));
    assert_eq!(wood("--defer pl* plant").success(), "planted\n");
    assert!(wood("--defer zz* plant").stderr.contains("\"zz*\" matches no tool"));
}

#[test]
fn a_bad_option_names_its_cause() {
    for (line, cause) in [
        ("--ask all plant", "read, write, destructive, exec"),
        ("--defer [ plant", "--defer"),
        ("--background [ plant", "--background"),
        ("--background-after -1 plant", "0 or more"),
        ("--budget 5 plant", "UNIT=N"),
        ("--budget tokens=5 plant", "tool_calls, bytes and compute_ms"),
        ("--budget bytes=-1 plant", "whole number"),
        ("--audit-arguments plant", "--audit-log"),
        ("--audit-log /missing/log plant", "/missing/log"),
        ("--audit-log /missing/log serve", "/missing/log"),
        ("test --up-to all", "read, write, destructive, exec"),
    ] {
        let text = wood(line).failure(2);
        assert!(text.contains(cause) && !text.contains("handler"), "{line}: {text}");
    }
}

#[test]
fn a_budget_refuses_what_it_does_not_cover() {
    for (budget, status) in [
        ("bytes=100", 0),
        ("bytes=99", 1),
        ("bytes=99 --budget bytes=100", 1),
        ("bytes=100 --budget tool_calls=0", 1),
    ] {
        let ended = wood(&format!("--budget {budget} rings 3"));
        let start = if status == 0 { "handler" } else { "budget_exceeded" };
        assert!(ended.status == status && ended.stderr.starts_with(start), "{budget}: {ended:?}");
    }
}

#[test]
fn a_budget_that_nothing_is_charged_to_gets_a_warning() {
    for (options, unit) in
        [("--budget compute_ms=5", "compute_ms"), ("--deny rings --budget bytes=5", "bytes")]
    {
        let warning = format!("warning: no tool here declares a cost in {unit}, so");
        assert!(wood(&format!("{options} plant")).stderr.starts_with(&warning), "{options}");
    }
    assert_eq!(wood("--budget bytes=5 --budget tool_calls=1 plant").stderr, "handler: plant\n");
}

#[test]
fn one_budget_covers_all_that_serve_runs() {
    for revision in [MODERN, LEGACY] {
        let mut client = serve("--budget tool_calls=3 --budget bytes=150", revision);
        for (name, arguments, start) in [
            ("rings", json!({"years": 60}), "ooo"),
            ("rings", json!({"years": 1}), "budget_exceeded"),
            ("renew", json!({}), ""),
            ("sow", json!({}), "planted"),
            ("sow", json!({}), "budget_exceeded"),
        ] {
            // A legacy client is told of the replacement on the way.
            let id = client.begin_call(name, arguments);
            let result = client.until_answer(id).1["result"].take();
            assert!(text(&result).starts_with(start), "{revision} {name}: {result}");
        }
    }
}

#[test]
fn the_audit_log_gains_a_line_a_call_with_arguments_only_on_request() {
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("audit.jsonl");
    for line in ["rings 3", "fell oak", "--read-only plant", "--audit-arguments rings x", "list"] {
        wood(&format!("--audit-log {} {line}", log.display()));
    }
    assert_eq!(
        calls(&log),
        ["rings ok", "fell denied", "plant unknown_tool", "rings invalid_input"]
    );
    let arguments: Value = lines(&log).iter().map(|line| line["arguments"].clone()).collect();
    assert_eq!(arguments, json!([null, null, null, {"years": "x"}]));
}

#[test]
fn under_serve_the_audit_log_outlives_a_replacement_and_has_hidden_tools() {
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("audit.jsonl");
    let mut client = serve(&format!("--audit-log {} --deny plant", log.display()), MODERN);
    for name in ["plant", "renew", "sow", "plant"] {
        client.request("tools/call", json!({"name": name, "arguments": {}}));
    }
    assert_eq!(calls(&log), ["plant unknown_tool", "renew ok", "sow ok", "plant unknown_tool"]);
}

#[test]
fn prompt_prints_the_sections_and_warns_of_one_that_fails() {
    assert_eq!(
        wood("prompt --provider acme --session-id s1").success(),
        "Tend the wood.\n\nFor Some(\"acme\") in Some(\"s1\").\n\n\
         Tools:\n- plant: Add a tree.\n\nGuidelines:\n- Look up first.\n"
    );
    let ended = wood("--read-only prompt --provider broken --json");
    assert_eq!(ended.json(), json!([{"kind": "instructions", "text": "Tend the wood."}]));
    let warning = "warning: a prompt contributor failed: no such provider\n";
    assert_eq!((ended.status, ended.stderr.as_str()), (0, warning));
}

#[test]
fn test_runs_no_handler_beyond_the_effect_that_it_is_told() {
    for (line, ran) in [
        ("test", "rings"),
        ("--yes test", "rings"),
        ("test --up-to write", "plant rings"),
        ("--yes test --up-to destructive", "fell plant rings"),
    ] {
        let ended = wood(line);
        let handlers = ended.stderr.replace("handler: ", "").replace('\n', " ");
        assert_eq!(handlers.trim_end(), ran, "{line}");
        assert!(ended.success().ends_with("5 passed, 0 failed, 0 skipped\n"), "{line}");
    }
}

#[test]
fn test_reports_a_failure_and_exits_with_1() {
    let ended = wood("test --up-to exec");
    assert!(ended.status == 1 && ended.stderr.contains("--yes"), "{ended:?}");
    assert!(ended.stdout.contains("FAILED  rot") && ended.stdout.contains("it is rotten"));
    let ended = wood("--yes test --up-to exec --json");
    let report = ended.json();
    assert_eq!((ended.status, &report["passed"], &report["failed"]), (1, &json!(4), &json!(1)));
    assert_eq!(wood("--allow photo test").stderr, "warning: no tool has an example call.\n");
}

#[test]
fn a_panic_reaches_stderr_without_the_calls_secrets() {
    for (args, told) in [
        (&["blurt"][..], "the code is [redacted]\n"),
        (&["blurt-async"], "the code is \"[redacted]\"\n"),
        (&["blurt", "--aside"], "a thread knows [redacted]\n"),
        (&["confide"], "I heard [redacted]\n"),
        (&["blurt-async", "--discreet"], "nothing to tell\n"),
    ] {
        let mut command = command("governed_fixture", args);
        let text = ended(command.env("GATE_CODE", "open\"sesame")).failure(1);
        assert!(text.contains(told) && text.contains("governed.rs:"), "{text}");
        assert!(text.contains("\ninternal: ") && !text.contains("sesame"), "{text}");
    }
}

#[test]
fn a_block_that_is_not_text_is_named_and_json_has_its_data() {
    let ended = wood("photo");
    assert!(ended.stderr.starts_with("hint: ") && ended.stderr.contains("--json"), "{ended:?}");
    assert_eq!(
        ended.success(),
        "an oak\n[image: image/png, 6 bytes]\n[resource_link: file:///oak.txt]\n"
    );
    let ended = wood("photo --json");
    assert_eq!((&ended.json()["content"][1]["data"], &*ended.stderr), (&json!("AAAAAAAA"), ""));
}

#[test]
fn a_command_waits_for_a_call_that_a_server_would_hand_over() {
    let line = "--background count --background-after 0 count 1 --json";
    assert_eq!(run("cli_fixture", line).json()["text"], "counted");
}
