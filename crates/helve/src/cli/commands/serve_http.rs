//! `serve --http`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use helve_core::text::quote;
use helve_core::{Ran, ToolError, ToolResult, code};
use tokio::net::TcpListener;

use super::serve_inspect::Inspect;
use crate::cli::output::usage_error;
use crate::cli::{Invocation, Need};

#[derive(clap::Args)]
pub(super) struct Listen {
    /// Serve MCP, plain JSON and OpenAPI over HTTP, on 127.0.0.1 unless a host is given
    #[arg(long, value_name = "[HOST:]PORT", value_parser = address)]
    http: Option<(String, u16)>,
    /// Keep no MCP sessions, so that any replica can take any request
    #[arg(long, requires = "http")]
    sessionless: bool,
    #[command(flatten)]
    guard: super::serve_guard::GuardOptions,
}

impl Listen {
    pub(super) fn is_asked(&self) -> bool {
        self.http.is_some()
    }

    pub(super) async fn serve(
        self,
        inspect: Inspect,
        invocation: Invocation,
    ) -> ToolResult<ExitCode> {
        let (host, port) = self.http.unwrap_or_default();
        let guard =
            self.guard.add_to(invocation.guard()?).map_err(|error| usage_error(error.message()))?;
        let address = invocation.unless_cancelled(resolve(&host, port)).await??;
        // Before the factory, which may start servers of its own.
        let guard = guard.listening_on(address).map_err(|error| usage_error(error.to_string()))?;
        let handle = invocation.toolset(Need::All).await?;
        let (server, inspector) = inspect.server(handle, &invocation).await?;
        // The server is not given the cancellation: a signal lets running calls finish.
        let http =
            invocation.http_host(server)?.guard(guard).mcp(|mcp| mcp.sessionless(self.sessionless));
        let http = http.listening_on(address).map_err(|error| usage_error(error.to_string()))?;

        let listener = TcpListener::bind(address).await.map_err(|error| {
            let message = format!("could not listen on {address}: {error}.");
            ToolError::new(code::UNAVAILABLE, message).with_ran(Ran::No)
        })?;
        // In one write, as whoever started us reads it for the port.
        let line = format!("listening on http://{}\n", listener.local_addr()?);
        let _ = std::io::stderr().write_all(line.as_bytes());
        inspector.announce();
        http.serve(listener, invocation.cancellation().cancelled()).await?;
        Ok(ExitCode::SUCCESS)
    }
}

fn address(text: &str) -> Result<(String, u16), String> {
    let loopback = Ipv4Addr::LOCALHOST.to_string();
    let (host, port) = text.rsplit_once(':').unwrap_or((&loopback, text));
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let is_clear = bracketed.is_some() || !(host.is_empty() || host.contains([':', '/']));
    match port.parse() {
        Ok(port) if is_clear => Ok((bracketed.unwrap_or(host).to_owned(), port)),
        _ => Err(
            "give a port from 0 to 65535, alone or after a host: 8080, 0.0.0.0:8080, [::1]:8080"
                .into(),
        ),
    }
}

/// IPv4 comes first, as more clients try it for `localhost`.
async fn resolve(host: &str, port: u16) -> ToolResult<SocketAddr> {
    let unknown =
        |cause: String| usage_error(format!("the host {} has no address{cause}.", quote(host)));
    let found = tokio::net::lookup_host((host, port)).await;
    let found = found.map_err(|error| unknown(format!(": {error}")))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| unknown(String::new()))
}
