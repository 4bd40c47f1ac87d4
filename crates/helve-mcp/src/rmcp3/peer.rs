//! The client that a mounted server's handlers talk to.

use std::{convert::Infallible, sync::Arc};

use helve_core::{Answer, Context, Level, ToolError, ToolResult, Value, code, json, text::quote};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        ClientJsonRpcMessage, ErrorCode, InputRequiredResult, InputResponses, NumberOrString,
        ProgressToken, RequestId, ServerJsonRpcMessage,
    },
    service::{RequestContext, RunningService, serve_directly},
    transport::Transport,
};
use tokio::sync::{Notify, mpsc};

use crate::ResourceUpdates;
use crate::protocol::{Revision, RpcError};

/// Of one listing.
pub(super) const MAX_PAGES: usize = 1_000;

/// Where the server's word of changes goes, whichever connection it comes by.
#[derive(Default)]
pub(super) struct Notifications {
    pub(super) tools: Notify,
    pub(super) resources: ResourceUpdates,
}

/// What the server is told of its client. The revision is the last in which a handler may send
/// requests of its own, as those written before 2026-07-28 do.
pub(super) fn client_info() -> Value {
    json!({
        "protocolVersion": Revision::NEWEST_LEGACY.name(),
        "capabilities": {"elicitation": {"form": {}}},
        "clientInfo": {"name": "helve", "version": env!("CARGO_PKG_VERSION")},
    })
}

/// A peer of its own for one call, so that all it is sent belongs to that call.
pub(super) struct Connection<S: ServerHandler> {
    service: RunningService<RoleServer, Arc<S>>,
    send: mpsc::Sender<ClientJsonRpcMessage>,
}

impl<S: ServerHandler> Connection<S> {
    pub(super) fn new(
        server: Arc<S>,
        context: Option<Context>,
        notifications: Arc<Notifications>,
    ) -> Self {
        let (send, replies) = mpsc::channel(1);
        let relay = Relay { context, notifications, reply: send.clone(), replies };
        let info = serde_json::from_value(client_info()).ok();
        Self { service: serve_directly(server, relay, info), send }
    }

    pub(super) async fn say_initialized(&self) -> serde_json::Result<()> {
        let message = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        // The service lives as long as this connection.
        let _ = self.send.send(serde_json::from_value(message)?).await;
        Ok(())
    }

    pub(super) fn request(&self) -> RequestContext<RoleServer> {
        RequestContext::new(RequestId::Number(0), self.service.peer().clone())
    }

    /// A request that is cancelled with `context`, and carries it.
    pub(super) fn request_in(&self, context: &Context) -> RequestContext<RoleServer> {
        let mut request = self.request();
        request.ct = context.cancellation().child_token();
        request.meta.set_progress_token(ProgressToken(NumberOrString::Number(0)));
        request.extensions.insert(context.clone());
        request
    }
}

struct Relay {
    context: Option<Context>,
    notifications: Arc<Notifications>,
    reply: mpsc::Sender<ClientJsonRpcMessage>,
    replies: mpsc::Receiver<ClientJsonRpcMessage>,
}

impl Relay {
    fn notice(&self, method: &str, params: &Value) {
        match (method, &self.context) {
            ("notifications/tools/list_changed", _) => self.notifications.tools.notify_one(),
            ("notifications/resources/list_changed", _) => {
                self.notifications.resources.list_changed()
            }
            ("notifications/resources/updated", _) => {
                self.notifications.resources.changed(params["uri"].as_str().unwrap_or_default());
            }
            ("notifications/progress", Some(context)) => context.progress(
                params["progress"].as_f64().unwrap_or(f64::NAN),
                params["total"].as_f64(),
                params["message"].as_str().unwrap_or_default(),
            ),
            ("notifications/message", Some(context)) => {
                let level =
                    serde::Deserialize::deserialize(&params["level"]).unwrap_or(Level::Info);
                let data = &params["data"];
                context.log(level, data.as_str().map_or_else(|| data.to_string(), str::to_owned));
            }
            _ => {}
        }
    }
}

impl Transport<RoleServer> for Relay {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let message = json!(message);
        if message.get("id").is_none() {
            self.notice(message["method"].as_str().unwrap_or_default(), &message["params"]);
        }
        let (context, reply) = (self.context.clone(), self.reply.clone());
        async move {
            let Some(id) = message.get("id") else { return Ok(()) };
            let response = match answer(context.as_ref(), &message).await {
                Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                Err(error) => {
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": RpcError::INTERNAL_ERROR, "message": error.to_string()}})
                }
            };
            if let Ok(response) = serde_json::from_value(response) {
                // The call has ended if nobody receives.
                let _ = reply.send(response).await;
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.replies.recv().await
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

/// The result for a request of the server's, whether it was sent or returned as `input_required`.
async fn answer(context: Option<&Context>, request: &Value) -> ToolResult<Value> {
    let (method, params) = (request["method"].as_str().unwrap_or_default(), &request["params"]);
    match (method, context, params.get("requestedSchema")) {
        ("ping", ..) => Ok(json!({})),
        ("elicitation/create", Some(context), Some(form)) => {
            let message = params["message"].as_str().unwrap_or_default();
            Ok(match context.ask_json(message, form.clone()).await? {
                Answer::Accept(content) => json!({"action": "accept", "content": content}),
                Answer::Decline => json!({"action": "decline"}),
                _ => json!({"action": "cancel"}),
            })
        }
        _ => Err(ToolError::new(
            code::UNAVAILABLE,
            format!("a mounted server can ask only for forms, not for {}.", quote(method)),
        )),
    }
}

/// The answers to a round's requests.
pub(super) async fn respond(
    needed: &InputRequiredResult,
    context: &Context,
) -> ToolResult<Option<InputResponses>> {
    let mut responses = InputResponses::new();
    for (key, request) in needed.input_requests.iter().flatten() {
        responses.insert(key.clone(), answer(Some(context), &json!(request)).await?);
    }
    Ok((!responses.is_empty()).then_some(responses))
}

pub(super) fn too_many_rounds(rounds: usize) -> ToolError {
    let message = format!("the server still wants input after the limit of {rounds} rounds.");
    ToolError::new(code::FAILED, message)
}

pub(super) fn tool_error(error: ErrorData) -> ToolError {
    let is_input = error.code == ErrorCode::INVALID_PARAMS;
    let tool_error =
        ToolError::new(if is_input { code::INVALID_INPUT } else { code::FAILED }, error.message);
    error.data.into_iter().fold(tool_error, |tool_error, data| tool_error.with_detail("data", data))
}
