//! rmcp on stdio, tuned by hand: one thread, a router that is built once, and non-blocking input
//! and output. Like the idiomatic server, it validates nothing beyond what serde does.

mod tools;

use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::LazyLock;

use rmcp::ServiceExt;
use rmcp::handler::server::router::tool::ToolRouter;
use tokio::net::UnixStream;
use tools::Tools;

/// `#[tool_handler]` builds the router for every call unless it is given one.
static ROUTER: LazyLock<ToolRouter<Tools>> = LazyLock::new(Tools::tool_router);

#[rmcp::tool_handler(router = ROUTER)]
impl rmcp::ServerHandler for Tools {}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // On a socket, `stdio_pipes` falls back to blocking.
    let service = if std::fs::metadata("/dev/stdin")?.file_type().is_socket() {
        Tools.serve((socket(io::stdin())?, socket(io::stdout())?)).await?
    } else {
        Tools.serve(rmcp::transport::io::stdio_pipes()).await?
    };
    service.waiting().await?;
    Ok(())
}

fn socket(descriptor: impl AsFd) -> io::Result<UnixStream> {
    let stream = std::os::unix::net::UnixStream::from(descriptor.as_fd().try_clone_to_owned()?);
    stream.set_nonblocking(true)?;
    UnixStream::from_std(stream)
}
