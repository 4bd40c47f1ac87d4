//! Idiomatic rmcp: `peer-rmcp` serves stdio, and `peer-rmcp PORT` serves HTTP on loopback.

mod tools;

use axum::serve::ListenerExt;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tools::Tools;

#[rmcp::tool_handler]
impl rmcp::ServerHandler for Tools {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(port) = std::env::args().nth(1) else {
        Tools.serve(rmcp::transport::stdio()).await?.waiting().await?;
        return Ok(());
    };
    let sessions = LocalSessionManager::default().into();
    let service = StreamableHttpService::new(|| Ok(Tools), sessions, Default::default());
    // Without this each reply stalls for 40 ms, and the comparison would say nothing.
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?)
}
