//! `test`.

use std::process::ExitCode;

use helve_core::text::sanitize_text;
use helve_core::{Effect, Ran, ToolResult};

use super::call::attach_terminal;
use crate::cli::command::Command;
use crate::cli::invocation::interrupted;
use crate::cli::options::effect;
use crate::cli::progress::Progress;
use crate::cli::{Invocation, Need, report};

#[derive(clap::Args)]
struct Test {
    /// Really run the handlers up to this effect; other tools' examples are only validated
    #[arg(long, value_name = "EFFECT", default_value = "read", value_parser = effect())]
    up_to: Effect,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn command() -> Command {
    Command::new("test", "Run the tools' example calls", run)
}

async fn run(args: Test, invocation: Invocation) -> ToolResult<ExitCode> {
    invocation.stdout().reserve();
    let toolset = invocation.toolset(Need::All).await?.current();
    let progress = Progress::default();
    let attend = attach_terminal(&invocation, &progress);
    let report = toolset.test(args.up_to, attend).await;
    progress.clear();
    // The examples that were left have not failed.
    if invocation.cancellation().is_cancelled() {
        return Err(interrupted().with_ran(Ran::Maybe));
    }
    let text = sanitize_text(&report.to_string());
    let json = invocation.is_json().then(|| serde_json::to_string(&report)).transpose()?;
    invocation.print(json.as_ref().unwrap_or(&text)).await?;
    report::hint_at_terminal(&text);
    if report.passed() + report.failed() + report.skipped() == 0 {
        invocation.warn("no tool has an example call.");
    }
    Ok(if report.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
