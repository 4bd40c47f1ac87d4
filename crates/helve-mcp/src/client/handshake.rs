//! Finds out which era a server speaks: `server/discover` first, then `initialize`.
//!
//! rmcp's own `Auto` mode gives up on a server that dies of the probe, or that meets it with an
//! HTTP error or an empty result, and its ten seconds are fixed. So each attempt is made apart.

use std::time::Duration;

use helve_core::{Ran, text};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::builder::Settings;
use super::link::{CloseGuard, Link};
use super::methods::deadline::seconds;
use super::session::Session;
use super::transport::{Slot, Transport};
use super::{ClientError, Endpoint, ErrorKind};

const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;
const LEGACY: ProtocolVersion = ProtocolVersion::V_2025_11_25;
/// Long enough for `npx` or `uvx` to fetch a server.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);

/// How the server introduced itself.
pub(super) struct ServerInfo {
    pub(super) version: String,
    pub(super) result: Value,
}

impl ServerInfo {
    pub(super) fn server(&self) -> &Value {
        let modern = self.result["_meta"].get("io.modelcontextprotocol/serverInfo");
        modern.unwrap_or(&self.result["serverInfo"])
    }

    pub(super) fn capability(&self, name: &str) -> &Value {
        &self.result["capabilities"][name]
    }
}

pub(super) async fn connect(
    endpoint: &Endpoint,
    settings: &Settings,
) -> Result<((Session, CloseGuard), ServerInfo), ClientError> {
    let limit = settings.connect_timeout.unwrap_or(settings.timeout.min(CONNECT_TIMEOUT));
    let mut owner = Link::open(endpoint, settings.message_bytes)?;
    let patience = settings.probe_timeout.min(limit / 2);
    let link = owner.0.clone();
    let error = match link.within(limit, negotiate(&mut owner, endpoint, settings, patience)).await
    {
        Some(Ok((session, greeting))) => return Ok(((session, owner), greeting)),
        Some(Err(error)) => error,
        None => {
            let message = format!("the server did not introduce itself within {}.", seconds(limit));
            ClientError::new(ErrorKind::Timeout, message)
        }
    };
    // Closing comes first, as it brings out a last line with no line break, such as a prompt.
    owner.0.close().await;
    Err(owner.0.router().explain(error).with_ran(Ran::No))
}

async fn negotiate(
    owner: &mut CloseGuard,
    endpoint: &Endpoint,
    settings: &Settings,
    patience: Duration,
) -> Result<(Session, ServerInfo), ClientError> {
    let discover = || ClientLifecycleMode::Discover { preferred_versions: vec![MODERN] };
    // Over HTTP every request gets some answer, so silence says nothing about the era.
    let patience = if owner.0.http().is_some() { Duration::MAX } else { patience };
    let was_silent = match timeout(patience, attempt(&owner.0, discover())).await {
        Ok(Err(error)) if may_be_legacy(&error) => false,
        Ok(settled) => return settled,
        Err(_) => true,
    };
    let mut legacy = attempt(&owner.0, ClientLifecycleMode::Initialize).await;
    if legacy.is_err() && owner.0.router().is_closed() && owner.0.http().is_none() {
        // Some servers exit on any first request but `initialize`.
        owner.0.close().await;
        *owner = Link::open(endpoint, settings.message_bytes)?;
        legacy = attempt(&owner.0, ClientLifecycleMode::Initialize).await;
    }
    match legacy {
        // The silence may have been a modern server's slow start.
        Err(error) if was_silent && error.kind() == ErrorKind::Rpc => {
            attempt(&owner.0, discover()).await.map_err(|_| error)
        }
        settled => settled,
    }
}

fn may_be_legacy(error: &ClientError) -> bool {
    !matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::Unauthorized | ErrorKind::Invalid)
        && !matches!(error.rpc_code(), Some(-32020 | -32021))
}

async fn attempt(
    link: &Link,
    mode: ClientLifecycleMode,
) -> Result<(Session, ServerInfo), ClientError> {
    let mut config = ClientConfig::default().with_protocol_version(LEGACY);
    config.client_info = Implementation::new("helve", env!("CARGO_PKG_VERSION"));
    // A legacy server hears this once for all calls. A modern one hears each call's own.
    let offered = json!({"elicitation": {"form": {}}});
    config.capabilities = serde_json::from_value(offered).unwrap_or_default();

    let said = Slot::new(None);
    let served =
        config.serve_with_lifecycle(Transport::new(link.clone(), said.clone()), mode).await;
    let (service, result) = match (served, said.replace(None)) {
        (Ok(service), said) => (service, said.and_then(Result::ok).unwrap_or_default()),
        (Err(ClientInitializeError::TransportError { error, .. }), _) => {
            return Err(Session::failure(error));
        }
        (Err(_), Some(Err(error))) => return Err(error),
        (Err(ClientInitializeError::NoCompatibleProtocolVersion { server_supported, .. }), _) => {
            let versions: Vec<_> = server_supported.iter().map(ProtocolVersion::as_str).collect();
            let versions = text::quote(&versions.join(", "));
            let message = format!("the server speaks only revision {versions}, unknown to Helve.");
            return Err(ClientError::new(ErrorKind::Protocol, message));
        }
        (Err(error), _) => {
            let error = text::quote(&error.to_string());
            let message = format!("the server's introduction is not valid: {error}.");
            return Err(ClientError::new(ErrorKind::Protocol, message));
        }
    };
    let version = service.peer_info().map_or(LEGACY, |info| info.protocol_version.clone());
    let session = Session::new(service, link.clone(), !version.has_initialize());
    Ok((session, ServerInfo { version: version.as_str().to_owned(), result }))
}
