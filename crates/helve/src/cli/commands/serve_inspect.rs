//! `serve --inspect`.

use std::io::Write;

use helve_core::{ToolResult, ToolsetHandle};
use helve_mcp::Server;

use crate::cli::Invocation;

#[derive(clap::Args)]
pub(super) struct Inspect {
    /// Serve the inspector too, and print its address on standard error
    #[cfg_attr(feature = "inspector", arg(id = "inspect", long = "inspect"))]
    #[cfg_attr(not(feature = "inspector"), arg(skip))]
    #[cfg_attr(not(feature = "inspector"), allow(dead_code, reason = "it is never asked for"))]
    pub(super) is_asked: bool,
}

/// The address of an inspector, if one was started.
pub(super) struct Started(Option<String>);

impl Inspect {
    /// The MCP server for `handle`, with an inspector beside it if one is asked for.
    pub(super) async fn server(
        &self,
        handle: ToolsetHandle,
        invocation: &Invocation,
    ) -> ToolResult<(Server, Started)> {
        #[cfg(feature = "inspector")]
        if self.is_asked {
            let (server, addresses) = super::inspect::start(&handle, invocation).await?;
            return Ok((server, Started(Some(addresses.with_token))));
        }
        Ok((invocation.mcp_server(handle), Started(None)))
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
