//! The tools under test, and what holds for every refusal.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use helve::prelude::*;
use helve::{ToolBuilder, Value, schema};
use tokio::runtime::{Builder, Runtime};

pub(super) fn block_on<F: Future>(future: F) -> F::Output {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(future)
}

/// The input of the targets that take `[schema, value]`.
pub(super) fn pair(data: &[u8]) -> Option<(Value, Value)> {
    helve::serde_json::from_slice(data).ok().filter(|(schema, _): &(Value, _)| schema.is_object())
}

pub(super) fn define(input: &Value) -> ToolBuilder {
    Tool::builder("t", Effect::Read).description("A tool.").input(schema::imported(input.clone()))
}

pub(super) fn finish(tool: ToolBuilder) -> Tool {
    tool.handler(|_: Value, _| async {})
}

/// A toolset whose tool `t` has this schema, unless it describes no object.
pub(super) fn only(input: &Value) -> Option<Toolset> {
    Toolset::builder("fuzz").tool(finish(define(input))).build().ok()
}

/// Whether the toolset's schema compiles.
pub(super) fn compiles(toolset: &Toolset) -> bool {
    toolset.tools().all(|tool| tool.verify().is_empty())
}

/// Validates without repair.
pub(super) fn as_given(toolset: &Toolset, arguments: &Value) -> ToolResult<Value> {
    toolset.check(Call::new("t", arguments.clone()).repair(false))
}

/// An error has one of these codes, and is short and fit for a terminal.
#[track_caller]
pub(super) fn assert_refusal(error: &ToolError, codes: &[&str]) {
    assert!(codes.contains(&error.code()), "{error:?}");
    let message = error.message();
    assert!(!message.is_empty() && message.len() < 1 << 20, "{} bytes", message.len());
    assert!(!message.contains(|c: char| c.is_control() && c != '\n'), "{message:?}");
}

#[data]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Bed {
    Round { radius: u8 },
    Split { beds: Vec<Bed> },
}

/// Plan a garden.
#[tool(effect = read)]
async fn plan(
    #[arg(length(min = 1, max = 20))] name: String,
    rows: Option<u32>,
    bed: Option<Bed>,
    labels: Option<BTreeMap<String, Value>>,
) -> String {
    format!("{name} {rows:?} {}", json!([bed, labels]))
}

/// Refuse, with a reason.
#[tool(effect = read)]
async fn refuse(why: String) -> ToolResult<String> {
    Err(ToolError::new("refused", why))
}

/// Tools that do nothing but answer.
pub(super) fn garden() -> Toolset {
    Toolset::builder("garden").tools([plan_tool(), refuse_tool()]).build().unwrap()
}
