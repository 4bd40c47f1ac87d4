//! `check NAME [JSON | -]`.

use std::process::ExitCode;

use helve_core::ToolResult;

use super::request::Request;
use crate::cli::command::Command;
use crate::cli::{Invocation, report};

pub(super) fn command() -> Command {
    Command::new(
        "check",
        "Repair and validate arguments and print them, without running the tool",
        run,
    )
}

async fn run(request: Request, invocation: Invocation) -> ToolResult<ExitCode> {
    let (toolset, call) = request.resolve(&invocation).await?;
    match toolset.check(call) {
        Ok(arguments) => invocation.print(arguments.to_string()).await.map(|()| ExitCode::SUCCESS),
        Err(error) => report::outcome(&invocation, &error.into()).await,
    }
}
