//! Carries requests about resources to a mounted server.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use helve_core::{Context, ToolError, ToolResult, Value, code, json};
use rmcp::model::{ErrorCode, ReadResourceRequestParams, ReadResourceResponse};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::from_value;

use super::mount::{refusal, respond, too_many_rounds};
use super::peer::{Link, News};
use crate::ResourceUpdates;
use crate::server::offers::{Mounted, NOT_FOUND, Upstream};

/// `None` if the server declares no resources.
pub(super) fn of<S: ServerHandler>(
    server: &Arc<S>,
    link: &Arc<Link<S>>,
    news: &Arc<News>,
) -> Option<Mounted> {
    let capabilities = json!(server.get_info().capabilities);
    capabilities["resources"].is_object().then(|| {
        let (server, link, news) = (server.clone(), link.clone(), news.clone());
        Mounted::new(Resources { server, link, news, capabilities })
    })
}

struct Resources<S: ServerHandler> {
    server: Arc<S>,
    /// The lasting one, whose peer the server may keep for a subscription.
    link: Arc<Link<S>>,
    news: Arc<News>,
    capabilities: Value,
}

impl<S: ServerHandler> Resources<S> {
    #[expect(deprecated, reason = "a mount speaks 2025-11-25 to its server")]
    async fn send(
        &self,
        method: &str,
        params: Value,
        context: Option<&Context>,
    ) -> ToolResult<Value> {
        let (server, request) = (&self.server, request(&self.link, context));
        let result = match (method, context) {
            ("resources/read", Some(context)) => {
                return self.read(from_value(params)?, context).await;
            }
            ("resources/list", _) => {
                or_empty(server.list_resources(from_value(params)?, request).await)
            }
            ("resources/templates/list", _) => {
                or_empty(server.list_resource_templates(from_value(params)?, request).await)
            }
            ("completion/complete", _) => {
                server.complete(from_value(params)?, request).await.map(|result| json!(result))
            }
            ("resources/subscribe", _) => {
                server.subscribe(from_value(params)?, request).await.map(Value::from)
            }
            ("resources/unsubscribe", _) => {
                server.unsubscribe(from_value(params)?, request).await.map(Value::from)
            }
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method.to_owned(), None)),
        };
        result.map_err(failure)
    }

    async fn read(
        &self,
        mut params: ReadResourceRequestParams,
        context: &Context,
    ) -> ToolResult<Value> {
        let link = Link::new(self.server.clone(), Some(context.clone()), self.news.clone());
        let rounds = context.toolset().limits().input_rounds;
        for _ in 0..=rounds {
            let read = self.server.read_resource(params.clone(), request(&link, Some(context)));
            let needed = match read.await.map_err(failure)? {
                ReadResourceResponse::Complete(result) => return Ok(json!(result)),
                ReadResourceResponse::InputRequired(needed) => needed,
                _ => {
                    let message = "a mounted server gave an answer of an unknown kind.";
                    return Err(ToolError::new(code::UNAVAILABLE, message));
                }
            };
            params.input_responses = respond(&needed, context).await?;
            params.request_state = needed.request_state;
        }
        Err(too_many_rounds(rounds))
    }
}

impl<S: ServerHandler> Upstream for Resources<S> {
    fn capabilities(&self) -> &Value {
        &self.capabilities
    }

    fn updates(&self) -> &ResourceUpdates {
        &self.news.resources
    }

    fn request<'a>(
        &'a self,
        method: &'static str,
        params: Value,
        context: Option<&'a Context>,
    ) -> BoxFuture<'a, ToolResult<Value>> {
        Box::pin(self.send(method, params, context))
    }
}

fn request<S: ServerHandler>(
    link: &Link<S>,
    context: Option<&Context>,
) -> RequestContext<RoleServer> {
    context.map_or_else(|| link.request(), |context| link.request_in(context))
}

/// A server may have resources and no templates, or the reverse.
fn or_empty(page: Result<impl serde::Serialize, ErrorData>) -> Result<Value, ErrorData> {
    match page {
        Err(error) if error.code == ErrorCode::METHOD_NOT_FOUND => Ok(json!({})),
        page => page.map(|page| json!(page)),
    }
}

/// A server written for 2026-07-28 says "invalid params" of a resource that it does not have.
fn failure(error: ErrorData) -> ToolError {
    match error.code {
        ErrorCode::RESOURCE_NOT_FOUND | ErrorCode::INVALID_PARAMS | ErrorCode::METHOD_NOT_FOUND => {
            ToolError::new(NOT_FOUND, error.message)
        }
        _ => refusal(error),
    }
}
