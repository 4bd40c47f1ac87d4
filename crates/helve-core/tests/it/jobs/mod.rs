//! Calls that become jobs. Time is paused, so a sleep only moves the clock.

mod asking;
mod bounds;
mod following;
mod replicas;

use std::time::Duration;

use helve_core::{
    Call, Context, Effect, Outcome, Tool, ToolError, ToolResult, Toolset, Value, code, json,
};
use tokio::time::sleep;

use crate::fixtures::{call, define};

const fn secs(n: u64) -> Duration {
    Duration::from_secs(n)
}

/// Takes ten minutes, which is longer than the default deadline.
fn slow() -> Tool {
    define("slow", Effect::Write).background(true).handler(|(): (), ctx: Context| async move {
        ctx.progress(1.0, Some(2.0), "half");
        tokio::select! {
            () = sleep(secs(600)) => Ok("done"),
            () = ctx.cancelled() => Err(ToolError::new(code::ABORTED, "Stopped.")),
        }
    })
}

/// A job at once, which prints its input until that ends.
fn echo() -> Tool {
    async fn run((): (), ctx: Context) -> ToolResult<&'static str> {
        ctx.start_job().await?;
        while let Some(Some(text)) = ctx.cancellation().run_until_cancelled(ctx.input()).await {
            ctx.output(&text);
        }
        Ok("closed")
    }
    define("echo", Effect::Exec).starts_jobs(true).job_input(true).handler(run)
}

/// Asks after a minute, and gives the answer.
fn curious() -> Tool {
    define("curious", Effect::Read).background(true).handler(|(): (), ctx: Context| async move {
        sleep(secs(60)).await;
        ctx.ask_json("Which?", json!({"type": "object"})).await.map(|it| format!("{it:?}"))
    })
}

async fn start(toolset: &Toolset, call: Call) -> String {
    let outcome = toolset.call(call).await;
    outcome.job().unwrap_or_else(|| panic!("no job: {outcome:?}")).to_owned()
}

fn job(action: &str, id: &str) -> Call {
    Call::new("job", json!({"action": action, "id": id}))
}

fn finish(id: &str) -> Call {
    Call::new("job", json!({"action": "wait", "id": id, "wait_ms": 600_000}))
}

fn write(id: &str, input: &str) -> Call {
    Call::new("job", json!({"action": "write", "id": id, "input": input}))
}

fn list() -> Call {
    Call::new("job", json!({"action": "list"}))
}

fn field<'a>(outcome: &'a Outcome, key: &str) -> &'a Value {
    &outcome.data().unwrap_or_else(|| panic!("no data: {outcome:?}"))[key]
}
