//! Deferred tools on the command line.

use helve::{Value, json};
use helve_testkit::Ended;

use crate::program::run;

fn deferred(line: &str) -> Ended {
    run("words", &format!("--defer * {line}"))
}

#[test]
fn list_shows_the_listing_and_a_query_reaches_deferred_tools() {
    let names = |line| -> Value {
        deferred(line).json().as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
    };
    assert_eq!(names("list --json"), json!(["tool_search", "tool_call"]));
    assert_eq!(names("list --json repeating some words"), json!(["repeat"]));
}

#[test]
fn deferred_tools_and_the_two_that_reach_them_are_subcommands() {
    assert_eq!(deferred("repeat ho").success(), "ho ho\n");
    assert_eq!(deferred("tool-search words").json()["name"], "repeat");
    assert_eq!(deferred(r#"tool-call repeat {"word":"ho"}"#).success(), "ho ho\n");
    assert_eq!(deferred("tool-call repeat").failure(2), deferred("call repeat {}").failure(2));
    assert!(deferred("--help").success().contains("  tool-search  "));
    let script = deferred("completions fish").success();
    assert!(script.contains("tool-call") && script.contains("times"));
    assert!(run("words", "tool-search words").failure(2).starts_with("unknown_tool: "));
}
