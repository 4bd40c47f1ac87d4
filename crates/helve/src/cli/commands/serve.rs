//! `serve`.

use std::process::ExitCode;

use helve_core::ToolResult;
use helve_mcp::{Server, Stdio};

use super::Command;
use crate::cli::{Invocation, Need};

pub(super) fn command() -> Command {
    Command::new("serve", "Serve the tools over MCP on standard input and output", run)
}

async fn run((): (), invocation: Invocation) -> ToolResult<ExitCode> {
    // Before the factory, so that nothing it prints or starts can reach the protocol.
    let stdio = Stdio::claim()?;
    let handle = invocation.toolset(Need::All).await?;
    Server::new(handle).shutdown(invocation.cancellation().clone()).serve(stdio).await?;
    Ok(ExitCode::SUCCESS)
}
