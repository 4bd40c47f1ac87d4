//! `install` in an author's own program. The `helve` binary's tests have the rest.

use helve::json;
use helve_testkit::{Ended, Scratch, ended};

use crate::program::path;

fn wood(line: &str) -> Ended {
    let scratch = Scratch::new();
    let mut wood = scratch.command(path("governed_fixture"));
    ended(wood.args(line.split_whitespace()).env("GATE_CODE", "open-sesame"))
}

#[test]
fn a_declared_secret_is_passed_on_by_name() {
    let config = wood("install cursor --print").json();
    assert_eq!(config["mcpServers"]["wood"]["env"], json!({"GATE_CODE": "${env:GATE_CODE}"}));
    assert!(wood("install codex --print").success().ends_with("env_vars = [\"GATE_CODE\"]\n"));
    assert!(!wood("--allow plant install codex --print").success().contains("GATE_CODE"));
}

#[test]
fn a_host_that_has_no_references_gets_no_secret_and_the_user_is_told() {
    let ended = wood("install claude-desktop --print");
    assert!(ended.stderr.contains("Set GATE_CODE in the entry's"), "{}", ended.stderr);
    assert!(ended.json()["mcpServers"]["wood"].get("env").is_none());
}

#[test]
fn an_option_that_holds_a_declared_secret_is_refused() {
    let error = wood("--ignore-key x-open-sesame install pi").failure(2);
    assert!(error.contains("GATE_CODE") && !error.contains("sesame"), "{error}");
}
