//! `run_code`, through `Toolset::call`.

mod bounds;
mod governing;
mod language;

use helve::code::{ScriptLimits, Scripts};
use helve::{
    Call, Context, Effect, Outcome, Tool, ToolBuilder, ToolError, Toolset, ToolsetBuilder, Value,
    json, schema,
};

fn tool(name: &str, effect: Effect) -> ToolBuilder {
    let anything = schema::raw(json!({"type": "object", "additionalProperties": {}}));
    Tool::builder(name, effect).description("A tool.").input(anything)
}

fn echo(tool: ToolBuilder) -> Tool {
    tool.handler(
        |args: Value, _| async move { Outcome::from_text(args.to_string()).with_data(args) },
    )
}

fn builder(limits: impl FnOnce(&mut ScriptLimits)) -> ToolsetBuilder {
    let number = schema::object([("n", schema::integer().min(0).max(1_000_000_000))]);
    Toolset::builder("demo")
        .tool(echo(tool("echo", Effect::Read)))
        .tool(echo(tool("save.it-now", Effect::Write)))
        .tool(tool("pad", Effect::Read).input(number).handler(|args: Value, _| async move {
            "x".repeat(args["n"].as_u64().unwrap() as usize)
        }))
        .tool(tool("hang", Effect::Write).handler(|_: Value, context: Context| async move {
            context.cancelled().await;
            Err::<String, _>(ToolError::new("aborted", "stopped."))
        }))
        .include(Scripts::new().limits(limits))
}

fn toolset() -> Toolset {
    builder(|_| {}).build().unwrap()
}

fn script(code: &str) -> Call {
    Call::new("run_code", json!({"code": code})).jobs(false)
}

async fn run(toolset: &Toolset, code: &str) -> String {
    toolset.call(script(code)).await.text().to_owned()
}

/// Runs each script, and reports all whose result lacks its text.
async fn expect(toolset: &Toolset, cases: &[(&str, &str)]) {
    let mut wrong = String::new();
    for (code, wanted) in cases {
        let text = run(toolset, code).await;
        if !text.contains(wanted) {
            wrong += &format!("\n{code}\n  wanted: {wanted}\n  got: {text:.400}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}
