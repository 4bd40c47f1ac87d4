//! `self inspect [--no-open]`.

use std::process::ExitCode;

use helve_core::{ToolError, ToolResult, ToolsetHandle, code};
use helve_mcp::Server;

use super::inspect_line;
use crate::cli::command::Command;
use crate::cli::{Invocation, Need};
use crate::hosts::inspector::{Addresses, Inspector};

#[derive(clap::Args)]
struct Inspect {
    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

pub(super) fn command() -> Command {
    Command::new("inspect", "Open a page on which to try the tools and follow their calls", run)
}

async fn run(inspect: Inspect, invocation: Invocation) -> ToolResult<ExitCode> {
    invocation.stdout().reserve();
    let (_, addresses) = start(&invocation.toolset(Need::All).await?, &invocation).await?;
    invocation.print(addresses.with_token).await?;
    if !inspect.no_open {
        helve_io::browser::open(&addresses.with_code);
    }
    invocation.cancellation().cancelled().await;
    Ok(ExitCode::SUCCESS)
}

/// Starts an inspector, and gives the MCP server whose calls it lists.
pub(super) async fn start(
    handle: &ToolsetHandle,
    invocation: &Invocation,
) -> ToolResult<(Server, Addresses)> {
    let inspector = Inspector::new(invocation.run(), inspect_line::words(invocation));
    let server = invocation.mcp_server(inspector.monitor(handle));
    let addresses = inspector.start(server.clone()).await.map_err(|error| {
        ToolError::new(code::UNAVAILABLE, format!("the inspector could not listen: {error}."))
    })?;
    Ok((server, addresses))
}
