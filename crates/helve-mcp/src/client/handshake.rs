//! Finds out which era a server speaks: `server/discover` first, then `initialize`.

use std::time::Duration;

use helve_core::{Ran, text};
use serde_json::{Map, json};
use tokio::time::timeout;

use super::connection::{CloseGuard, Connection, client_info};
use super::error::seconds;
use super::server_message::{ServerInfo, offered_revisions};
use super::settings::Settings;
use super::{ClientError, Endpoint, ErrorKind};
use crate::protocol::{InputKind, Revision, RpcError};

/// Long enough for `npx` or `uvx` to fetch a server.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);
const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub(super) async fn connect(
    endpoint: &Endpoint,
    settings: &Settings,
) -> Result<(CloseGuard, ServerInfo), ClientError> {
    let limit = settings.connect_timeout.unwrap_or(settings.timeout.min(CONNECT_TIMEOUT));
    let mut guard = Connection::open(endpoint, settings.message_bytes)?;
    let patience = settings.probe_timeout.min(limit / 2);
    let first = guard.0.clone();
    let error = match first.within(limit, negotiate(&mut guard, endpoint, settings, patience)).await
    {
        Some(Ok(server)) => return Ok((guard, server)),
        Some(Err(error)) => error,
        None => {
            let message = format!("the server did not introduce itself within {}.", seconds(limit));
            ClientError::new(ErrorKind::Timeout, message)
        }
    };
    // Closing comes first, as it brings out a last line with no line break, such as a prompt.
    guard.0.close().await;
    Err(guard.0.router.explain(error).with_ran(Ran::No))
}

async fn negotiate(
    guard: &mut CloseGuard,
    endpoint: &Endpoint,
    settings: &Settings,
    patience: Duration,
) -> Result<ServerInfo, ClientError> {
    // Over HTTP every request gets some answer, so silence says nothing about the era.
    let is_http = guard.0.transport.has_request_streams();
    let patience = if is_http { Duration::MAX } else { patience };
    let was_silent = match timeout(patience, discover(&mut guard.0)).await {
        Ok(Err(error)) if may_be_legacy(&error) => false,
        Ok(settled) => return settled,
        Err(_) => true,
    };
    let mut legacy = initialize(&mut guard.0).await;
    if legacy.is_err() && guard.0.router.is_closed() && !is_http {
        // Some servers exit on any first request but `initialize`.
        guard.0.close().await;
        *guard = Connection::open(endpoint, settings.message_bytes)?;
        legacy = initialize(&mut guard.0).await;
    }
    match legacy {
        // The silence may have been a modern server's slow start.
        Err(error) if was_silent && error.kind() == ErrorKind::Rpc => {
            discover(&mut guard.0).await.map_err(|_| error)
        }
        settled => settled,
    }
}

fn may_be_legacy(error: &ClientError) -> bool {
    use ErrorKind::{Invalid, Unauthorized, Unreachable};
    !matches!(error.kind(), Unreachable | Unauthorized | Invalid)
        && !matches!(
            error.rpc_code(),
            Some(RpcError::HEADER_MISMATCH | RpcError::MISSING_CAPABILITY)
        )
}

async fn discover(connection: &mut Connection) -> Result<ServerInfo, ClientError> {
    connection.revision = Revision::NEWEST;
    let has_ours = |names: &[String]| names.iter().any(|name| name == Revision::NEWEST.name());
    let probe = || connection.introduce("server/discover", json!({}));
    let result = match probe().await {
        // A server that refuses a revision, yet lists it, is asked once more.
        Err(error) if offered_revisions(&error).is_some_and(|names| has_ours(&names)) => {
            probe().await
        }
        reply => reply,
    };
    let server = ServerInfo::read(&result?);
    match &server.supported_versions {
        Some(names) if has_ours(names) => Ok(server),
        names => Err(no_common_revision(names.as_ref().map(|names| names.join(", ")).as_deref())),
    }
}

async fn initialize(connection: &mut Connection) -> Result<ServerInfo, ClientError> {
    connection.revision = Revision::NEWEST_LEGACY;
    let params = json!({
        "protocolVersion": connection.revision.name(),
        // A legacy server hears these once for all calls. A modern one hears each call's own.
        "capabilities": Map::from_iter([InputKind::Form.capability()]),
        "clientInfo": client_info(),
    });
    let server = ServerInfo::read(&connection.introduce("initialize", params).await?);
    let name = server.protocol_version.as_deref();
    connection.revision = name.and_then(Revision::named).ok_or_else(|| no_common_revision(name))?;
    connection.transport.initialized(connection.revision);
    connection.transport.send(INITIALIZED.to_vec().into()).await?;
    Ok(server)
}

fn no_common_revision(named: Option<&str>) -> ClientError {
    let message = match named.map(text::quote) {
        Some(names) => format!("the server speaks only revision {names}, unknown to Helve."),
        None => "the server introduced itself without naming a revision of MCP.".to_owned(),
    };
    ClientError::new(ErrorKind::Protocol, message)
}
