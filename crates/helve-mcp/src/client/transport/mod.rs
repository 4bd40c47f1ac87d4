//! A link as rmcp's client sees it.

pub(crate) mod http;
mod sse;
pub(crate) mod stdio;

use std::sync::{Arc, Mutex, PoisonError};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomResult, ErrorCode, ErrorData, JsonRpcMessage,
    RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::client::call_events::CallEvents;
use crate::client::link::{Link, Mirrored};
use crate::client::router::{Reply, Router};
use crate::client::{ClientError, ErrorKind};

/// A place for one value, which one side leaves and the other takes.
pub(crate) struct Slot<T>(Arc<Mutex<Option<T>>>);

impl<T> Slot<T> {
    pub(crate) fn new(value: Option<T>) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    pub(crate) fn replace(&self, value: Option<T>) -> Option<T> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), value)
    }
}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// A request's place in the router, and what it needs on the wire beyond rmcp's part. It travels
/// through rmcp in the request's extensions.
pub(crate) struct Ticket {
    pub(crate) id: u64,
    pub(crate) mirrored: Mirrored,
    pub(crate) meta: Map<String, Value>,
    reply: oneshot::Receiver<Reply>,
    router: Arc<Router>,
}

impl Ticket {
    pub(crate) fn new(link: &Link, mailbox: Option<Arc<CallEvents>>) -> Result<Self, ClientError> {
        let router = Arc::clone(link.router());
        let (id, reply) = router.expect(mailbox)?;
        Ok(Self { id, mirrored: Vec::new(), meta: Map::new(), reply, router })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.router.forget(self.id);
    }
}

pub(crate) struct Transport {
    link: Link,
    /// The server's last word in the handshake, as it was sent.
    greeting: Slot<Reply>,
    /// Holds at most one answer for each request under way.
    answers: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    answered: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
}

impl Transport {
    pub(crate) fn new(link: Link, greeting: Slot<Reply>) -> Self {
        let (answers, answered) = mpsc::unbounded_channel();
        Self { link, greeting, answers, answered }
    }
}

impl rmcp::transport::Transport<RoleClient> for Transport {
    type Error = ClientError;

    /// For a request, this lasts until it is answered, so that any failure reaches its caller.
    fn send(
        &mut self,
        item: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), ClientError>> + Send + 'static {
        let (link, greeting) = (self.link.clone(), self.greeting.clone());
        let answers = self.answers.clone();
        async move {
            let message = serde_json::to_value(&item).map_err(unwritable)?;
            let JsonRpcMessage::Request(request) = item else {
                return link.send(&message, None, &Vec::new()).await;
            };
            let ticket = match &request.request {
                ClientRequest::CustomRequest(custom) => {
                    custom.extensions.get::<Slot<Ticket>>().and_then(|slot| slot.replace(None))
                }
                _ => None,
            };
            let answer = if let Some(ticket) = ticket {
                let result = CustomResult(exchange(&link, message, ticket).await?);
                JsonRpcMessage::response(ServerResult::CustomResult(result), request.id)
            } else {
                let reply = exchange(&link, message, Ticket::new(&link, None)?).await;
                greeting.replace(Some(reply.clone()));
                handshake_answer(&link, &request.request, request.id.clone(), reply)?
            };
            let _ = answers.send(answer);
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.answered.recv().await
    }

    /// The link outlives a failed attempt at a handshake. Its owner closes it.
    async fn close(&mut self) -> Result<(), ClientError> {
        Ok(())
    }
}

async fn exchange(link: &Link, mut message: Value, mut ticket: Ticket) -> Reply {
    message["id"] = ticket.id.into();
    if let Some(Value::Object(meta)) = message.pointer_mut("/params/_meta") {
        meta.shift_remove("progressToken");
        meta.append(&mut ticket.meta);
    }
    let sending = async {
        link.send(&message, Some(ticket.id), &ticket.mirrored).await?;
        std::future::pending().await
    };
    tokio::select! {
        biased;
        reply = &mut ticket.reply => reply.unwrap_or_else(|_| {
            Err(ClientError::midway(ErrorKind::Closed, "the request was given up."))
        }),
        failure = sending => failure,
    }
}

/// Gives rmcp only the versions, which it negotiates. It would refuse a whole greeting for a flaw
/// in a field that does not matter here.
fn handshake_answer(
    link: &Link,
    request: &ClientRequest,
    id: RequestId,
    reply: Reply,
) -> Result<ServerJsonRpcMessage, ClientError> {
    let said = match reply {
        Ok(said) => said,
        Err(error) => {
            let code = error.rpc_code().and_then(|code| i32::try_from(code).ok());
            let Some(code) = code else { return Err(error) };
            let error = ErrorData::new(ErrorCode(code), "", error.rpc_data().cloned());
            return Ok(JsonRpcMessage::error(error, Some(id)));
        }
    };
    let result = if let ClientRequest::InitializeRequest(_) = request {
        let version = &said["protocolVersion"];
        if let Some((http, version)) = link.http().zip(version.as_str()) {
            http.set_version(version);
        }
        let server = json!({"name": "", "version": ""});
        let result = json!({"protocolVersion": version, "capabilities": {}, "serverInfo": server});
        serde_json::from_value(result).map(ServerResult::InitializeResult)
    } else {
        let result = json!({
            "resultType": "complete", "supportedVersions": said["supportedVersions"],
            "capabilities": {}, "ttlMs": 0, "cacheScope": "private",
        });
        serde_json::from_value(result).map(ServerResult::DiscoverResult)
    };
    let nameless = "the server introduced itself without naming a revision of MCP.";
    let result = result.map_err(|_| ClientError::new(ErrorKind::Protocol, nameless))?;
    Ok(JsonRpcMessage::response(result, id))
}

fn unwritable(error: serde_json::Error) -> ClientError {
    ClientError::new(ErrorKind::Invalid, format!("the request cannot be written as JSON: {error}."))
}
