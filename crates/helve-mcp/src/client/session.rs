//! Single requests, through rmcp's client.

use std::sync::Arc;
use std::time::Duration;

use helve_core::Ran;
use rmcp::model::{ClientConfig, ClientRequest, CustomRequest, ServerResult};
use rmcp::service::RunningService;
use rmcp::transport::DynamicTransportError;
use rmcp::{RoleClient, ServiceError};
use serde_json::{Map, Value, json};

use super::call_events::CallEvents;
use super::link::{Link, Mirrored};
use super::methods::deadline::seconds;
use super::router::Reply;
use super::transport::{Slot, Ticket};
use super::{ClientError, ErrorKind};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

pub(super) struct Session {
    service: RunningService<RoleClient, ClientConfig>,
    pub(super) link: Link,
    pub(super) is_modern: bool,
}

/// What a request has when it is part of a call.
#[derive(Clone, Default)]
pub(super) struct Extras {
    pub(super) mailbox: Option<Arc<CallEvents>>,
    pub(super) mirrored: Mirrored,
    pub(super) can_ask: bool,
}

/// Cancels a request that is dropped unanswered.
struct Outstanding<'a>(&'a Session, u64);

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        self.0.link.cancel(self.1, self.0.is_modern);
    }
}

impl Session {
    pub(super) fn new(
        service: RunningService<RoleClient, ClientConfig>,
        link: Link,
        is_modern: bool,
    ) -> Self {
        Self { service, link, is_modern }
    }

    /// Sends a request, with no deadline of its own. Dropping the future cancels it.
    pub(super) async fn request(&self, method: &str, params: Value, extras: Extras) -> Reply {
        let mut ticket = Ticket::new(&self.link, extras.mailbox.clone())?;
        let _outstanding = Outstanding(self, ticket.id);
        ticket.meta = self.meta(&extras);
        if extras.mailbox.is_some() {
            ticket.meta.insert("progressToken".into(), ticket.id.into());
        }
        ticket.mirrored = extras.mirrored;
        // A custom request keeps its parameters and its result as plain JSON.
        let mut request = CustomRequest::new(method, Some(params));
        request.extensions.insert(Slot::new(Some(ticket)));
        match self.service.send_request(ClientRequest::CustomRequest(request)).await {
            Ok(ServerResult::CustomResult(result)) if result.0.is_object() => Ok(result.0),
            Ok(_) => {
                let message = format!("the server's result for {method} is not an object.");
                Err(ClientError::midway(ErrorKind::Protocol, message))
            }
            Err(ServiceError::TransportSend(error)) => Err(Self::failure(error)),
            Err(error) => {
                Err(ClientError::midway(ErrorKind::Closed, format!("the client stopped: {error}.")))
            }
        }
    }

    /// Sends a request that runs no tool.
    pub(super) async fn query(&self, method: &str, params: Value, limit: Duration) -> Reply {
        let reply = self.link.within(limit, self.request(method, params, Extras::default()));
        let reply = reply.await.unwrap_or_else(|| {
            let message = format!("the server did not answer {method} within {}.", seconds(limit));
            Err(ClientError::new(ErrorKind::Timeout, message))
        });
        reply.map_err(|error| error.with_ran(Ran::No))
    }

    /// Sends a request whose answer does not matter, without waiting, as a `Drop` must.
    pub(super) fn tell(&self, method: &str, mut params: Value) {
        if let Some(info) = self.service.peer_info().filter(|_| self.is_modern) {
            params["_meta"] = self.meta(&Extras::default()).into();
            params["_meta"][VERSION] = info.protocol_version.as_str().into();
        }
        let id = self.link.router().next_id();
        self.link.tell(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }

    /// Adds what the program printed to a failure, unless the server itself said what was wrong.
    pub(super) fn explain(&self, error: ClientError) -> ClientError {
        match error.kind() {
            ErrorKind::Closed | ErrorKind::Timeout | ErrorKind::Protocol => {
                self.link.router().explain(error)
            }
            _ => error,
        }
    }

    /// The error that our transport gave rmcp.
    pub(super) fn failure(error: DynamicTransportError) -> ClientError {
        match error.error.downcast::<ClientError>() {
            Ok(error) => *error,
            Err(error) => ClientError::midway(ErrorKind::Closed, error.to_string()),
        }
    }

    fn meta(&self, extras: &Extras) -> Map<String, Value> {
        let mut meta = Map::new();
        if self.is_modern {
            let mut offered = json!({"extensions": {rmcp::model::TASKS_EXTENSION_ID: {}}});
            if extras.can_ask {
                offered["elicitation"] = json!({"form": {}});
            }
            meta.insert(CAPABILITIES.into(), offered);
            if let Some(level) = extras.mailbox.as_ref().and_then(|mailbox| mailbox.level()) {
                meta.insert(LOG_LEVEL.into(), level.to_string().into());
            }
        }
        meta
    }
}
