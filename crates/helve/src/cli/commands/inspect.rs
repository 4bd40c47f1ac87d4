//! `self inspect [--no-open]`, and `serve --inspect`.

use std::io::Write;
use std::process::ExitCode;

use helve_core::{ToolResult, ToolsetHandle};
use helve_mcp::Server;

use crate::cli::command::Command;
use crate::cli::output::usage_error;
use crate::cli::{Invocation, Need};

#[derive(clap::Args)]
struct Options {
    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

#[derive(clap::Args)]
pub(super) struct Inspect {
    /// Serve the inspector too, and print its address on standard error
    #[arg(id = "inspect", long = "inspect", hide = !cfg!(feature = "inspector"))]
    pub(super) is_asked: bool,
}

/// The address of an inspector, if one was started.
pub(super) struct Started(Option<String>);

pub(super) fn command() -> Command {
    Command::new("inspect", "Open a page on which to try the tools and follow their calls", run)
}

async fn run(options: Options, invocation: Invocation) -> ToolResult<ExitCode> {
    if !cfg!(feature = "inspector") {
        return Err(missing_feature());
    }
    invocation.stdout().reserve();
    let handle = invocation.toolset(Need::All).await?;
    let (_, address) = start(handle, &invocation, !options.no_open).await?;
    invocation.print(address).await?;
    invocation.cancellation().cancelled().await;
    Ok(ExitCode::SUCCESS)
}

impl Inspect {
    /// The MCP server for `handle`, with an inspector beside it if one is asked for.
    pub(super) async fn server(
        &self,
        handle: ToolsetHandle,
        invocation: &Invocation,
    ) -> ToolResult<(Server, Started)> {
        if !self.is_asked {
            return Ok((invocation.mcp_server(handle), Started(None)));
        }
        let (server, address) = start(handle, invocation, false).await?;
        Ok((server, Started(Some(address))))
    }
}

impl Started {
    pub(super) fn announce(self) {
        if let Some(address) = self.0 {
            // In one write, as whoever started us reads it.
            let _ = std::io::stderr().write_all(format!("inspector at {address}\n").as_bytes());
        }
    }
}

/// Gives the server whose calls the inspector lists, and the inspector's address.
#[cfg(feature = "inspector")]
async fn start(
    handle: ToolsetHandle,
    invocation: &Invocation,
    opens_browser: bool,
) -> ToolResult<(Server, String)> {
    use helve_core::{ToolError, code};

    let program = super::inspect_line::words(invocation);
    let inspector = crate::hosts::inspector::Inspector::new(invocation.run(), program);
    let server = invocation.mcp_server(inspector.monitor(&handle));
    let addresses = inspector.start(server.clone()).await.map_err(|error| {
        ToolError::new(code::UNAVAILABLE, format!("the inspector could not listen: {error}."))
    })?;
    if opens_browser {
        helve_io::browser::open(&addresses.with_code);
    }
    Ok((server, addresses.with_token))
}

#[cfg(not(feature = "inspector"))]
async fn start(_: ToolsetHandle, _: &Invocation, _: bool) -> ToolResult<(Server, String)> {
    Err(missing_feature())
}

fn missing_feature() -> helve_core::ToolError {
    usage_error("the inspector needs a program that is built with Helve's feature `inspector`.")
}
