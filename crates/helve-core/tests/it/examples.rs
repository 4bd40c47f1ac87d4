use helve_core::{Effect, Tool, ToolError, Toolset, ToolsetBuilder, assert_examples, json};
use helve_macros::tool;

use crate::fixtures::define;

/// Halve an even number.
#[tool(effect = write, confirm, accepts = {"n": 4}, rejects = {"n": -1}, rejects = {"n": 3}, crate = helve_core)]
fn halve(n: u8) -> Result<u8, ToolError> {
    if n.is_multiple_of(2) { Ok(n / 2) } else { Err("it is odd".into()) }
}

fn with(tool: Tool) -> ToolsetBuilder {
    Toolset::builder("t").tool(tool)
}

#[test]
fn one_line_runs_every_example() {
    assert_examples(with(halve_tool()));
}

#[test]
#[should_panic = "FAILED  halve accepts {\"n\":5}\n        failed: it is odd"]
fn that_line_fails_with_the_report() {
    assert_examples(with(halve_tool().edit(|tool| tool.accepts(json!({"n": 5})))));
}

#[test]
#[should_panic = "0 passed"]
fn that_line_fails_when_there_is_nothing_to_test() {
    assert_examples(with(define("t", Effect::Read).handler(|(): (), _| async {})));
}

#[tokio::test]
async fn no_handler_above_the_given_effect_runs() {
    let report = with(halve_tool()).build().unwrap().test(Effect::Read, |call| call).await;
    assert_eq!(
        report.to_string(),
        "ok      halve accepts {\"n\":4}\n        valid; the handler was not run\n\
         ok      halve rejects {\"n\":-1}\n\
         skipped halve rejects {\"n\":3}\n        valid, so only the handler could reject it\n\
         2 passed, 0 failed, 1 skipped"
    );
}

#[tokio::test]
async fn a_crash_a_refusal_or_a_success_is_no_rejection() {
    let rejecting = |name| define(name, Effect::Read).rejects(json!({}));
    let tools = [
        rejecting("crashes").blocking(|(): (), _| -> String { panic!("a bug") }),
        rejecting("unapproved").confirm(true).handler(|(): (), _| async {}),
        rejecting("succeeds").handler(|(): (), _| async {}),
    ];
    let report =
        Toolset::builder("t").tools(tools).build().unwrap().test(Effect::Read, |call| call).await;
    assert_eq!((report.passed(), report.failed(), report.is_success()), (0, 3, false));
}
