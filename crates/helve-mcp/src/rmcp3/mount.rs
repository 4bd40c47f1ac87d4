use std::{collections::HashSet, fmt, sync::Arc, time::Duration};

use helve_core::{
    Context, Effect, Outcome, Tool, ToolBuilder, ToolError, ToolResult, Toolset, ToolsetBuilder,
    ToolsetHandle, Value, code, json,
    text::{quote, sanitize_line},
};
use rmcp::{
    ErrorData, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ErrorCode, InputRequiredResult, InputResponses,
    },
};

use super::peer::{self, Link, News};
use super::resources;
use crate::protocol::{import, outcome};
use crate::server::offers::Mounted;

const MAX_PAGES: usize = 1_000;
const LISTING_TIMEOUT: Duration = Duration::from_secs(120);

type Edit = Box<dyn Fn(ToolBuilder) -> ToolBuilder + Send + Sync>;

/// An rmcp server's tools as a toolset, called in process.
///
/// Its handlers run inside the pipeline, so they gain validation, limits and panic safety. They
/// reach the call's [`Context`] with [`Context::current`], or in their request's `extensions`.
/// Their progress, logs and elicitation go to the host. Its resources go wherever the toolset
/// is served over MCP.
#[must_use]
pub struct Mount<S> {
    server: Arc<S>,
    namespace: Option<String>,
    trust_hints: bool,
    edits: Vec<(String, Edit)>,
    news: Arc<News>,
    resources: Option<Mounted>,
}

impl<S: ServerHandler> Mount<S> {
    /// Starts a mount. Every tool has the effect `exec` until it is given another.
    pub fn new(server: S) -> Self {
        Self {
            server: Arc::new(server),
            namespace: None,
            trust_hints: false,
            edits: Vec::new(),
            news: Arc::default(),
            resources: None,
        }
    }

    /// Names each tool `NAMESPACE_name`. The other methods still take the server's own names.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = Some(namespace.into());
        self
    }

    /// Takes effects from the tools' annotations.
    pub fn trust_hints(mut self, trust: bool) -> Self {
        self.trust_hints = trust;
        self
    }

    /// Gives one tool its effect.
    pub fn effect(self, tool: impl Into<String>, effect: Effect) -> Self {
        self.edit(tool, move |builder| builder.effect(effect))
    }

    /// Declares a secret for one tool.
    pub fn secret(self, tool: impl Into<String>, name: impl Into<String>) -> Self {
        let name = name.into();
        self.edit(tool, move |builder| builder.secret(&name))
    }

    /// Changes anything else in one tool's definition.
    pub fn edit(
        mut self,
        tool: impl Into<String>,
        change: impl Fn(ToolBuilder) -> ToolBuilder + Send + Sync + 'static,
    ) -> Self {
        self.edits.push((tool.into(), Box::new(change)));
        self
    }

    /// Initialises the server and lists its tools.
    ///
    /// # Errors
    /// If the server fails, a definition is unusable, or a tool that was named here is not listed.
    pub async fn build(mut self) -> Result<Toolset, MountError> {
        let link = self.link();
        self.start(&link).await
    }

    /// Like [`build`](Self::build), and lists again whenever the server says that its tools have
    /// changed. The server then lives as long as the runtime.
    ///
    /// # Errors
    /// As [`build`](Self::build). A later listing that fails is logged, and changes nothing.
    pub async fn watch(mut self) -> Result<ToolsetHandle, MountError> {
        let link = self.link();
        let handle = ToolsetHandle::new(self.start(&link).await?);
        let served = handle.clone();
        tokio::spawn(async move {
            loop {
                self.news.tools.notified().await;
                match self.list(&link).await.and_then(|listed| self.toolset(&listed, &link)) {
                    Ok(toolset) => served.replace(toolset),
                    Err(error) => tracing::warn!("{error}"),
                }
            }
        });
        Ok(handle)
    }

    /// The link that the server may keep for news outside a call. Its tools keep it open.
    fn link(&self) -> Arc<Link<S>> {
        Arc::new(Link::new(self.server.clone(), None, self.news.clone()))
    }

    async fn start(&mut self, link: &Arc<Link<S>>) -> Result<Toolset, MountError> {
        let info = serde_json::from_value(peer::client_info()).map_err(MountError::new)?;
        self.server
            .initialize(info, link.request())
            .await
            .map_err(|error| MountError::new(error.message))?;
        link.say_initialized().await.map_err(MountError::new)?;
        self.resources = resources::of(&self.server, link, &self.news);
        let listed = self.list(link).await?;
        if let Some((name, _)) =
            self.edits.iter().find(|(name, _)| !listed.iter().any(|tool| tool["name"] == **name))
        {
            return Err(MountError::new(format!("it has no tool named {}", quote(name))));
        }
        self.toolset(&listed, link)
    }

    async fn list(&self, link: &Arc<Link<S>>) -> Result<Vec<Value>, MountError> {
        let (mut tools, mut cursors, mut params) = (Vec::new(), HashSet::new(), None);
        loop {
            let page = tokio::time::timeout(
                LISTING_TIMEOUT,
                self.server.list_tools(params, link.request()),
            )
            .await
            .map_err(|_| MountError::new("it did not list its tools in time"))?;
            let page = match page {
                // A server of resources alone.
                Err(error)
                    if error.code == ErrorCode::METHOD_NOT_FOUND && self.resources.is_some() =>
                {
                    return Ok(tools);
                }
                page => page.map_err(|error| MountError::new(error.message))?,
            };
            tools.extend(page.tools.iter().map(|tool| json!(tool)));
            let Some(cursor) = page.next_cursor else { return Ok(tools) };
            params = serde_json::from_value(json!({"cursor": cursor})).map_err(MountError::new)?;
            if !cursors.insert(cursor) || cursors.len() >= MAX_PAGES {
                return Err(MountError::new(format!(
                    "its listing repeats a cursor, or has over {MAX_PAGES} pages"
                )));
            }
        }
    }

    fn toolset(&self, listed: &[Value], link: &Arc<Link<S>>) -> Result<Toolset, MountError> {
        let info = self.server.get_info();
        let tools: Result<Vec<_>, _> =
            listed.iter().map(|definition| self.tool(definition)).collect();
        let toolset = Toolset::builder(self.namespace.clone().unwrap_or(info.server_info.name))
            .version(info.server_info.version)
            .instructions(info.instructions.unwrap_or_default())
            .tools(tools?)
            .state(link.clone());
        let toolless = self.resources.clone().filter(|_| listed.is_empty());
        let toolset = toolless.into_iter().fold(toolset, ToolsetBuilder::__extension).build();
        match &self.namespace {
            Some(namespace) => toolset.and_then(|toolset| toolset.namespaced(namespace)),
            None => toolset,
        }
        .map_err(|error| MountError(format!("the server cannot be mounted: {error}")))
    }

    fn tool(&self, definition: &Value) -> Result<Tool, MountError> {
        let name = definition["name"].as_str().unwrap_or_default().to_owned();
        let builder = import::tool(definition, &name, self.trust_hints)
            .map_err(|cause| MountError::new(format!("{}: {cause}", quote(&name))))?;
        let builder = self.resources.iter().cloned().fold(builder, ToolBuilder::extension);
        let edits = self.edits.iter().filter(|(tool, _)| *tool == name);
        let (server, news) = (self.server.clone(), self.news.clone());
        Ok(edits.fold(builder, |builder, (_, edit)| edit(builder)).handler(
            move |arguments: Value, context: Context| {
                let link = Link::new(server.clone(), Some(context.clone()), news.clone());
                call(server.clone(), json!({"name": name, "arguments": arguments}), link, context)
            },
        ))
    }
}

/// Calls the handler on this very task, which is how the pipeline's guards reach it.
async fn call<S: ServerHandler>(
    server: Arc<S>,
    params: Value,
    link: Link<S>,
    context: Context,
) -> ToolResult<Outcome> {
    let mut params: CallToolRequestParams = serde_json::from_value(params)?;
    let rounds = context.toolset().limits().input_rounds;
    for _ in 0..=rounds {
        let request = link.request_in(&context);
        let needed = match server.call_tool(params.clone(), request).await.map_err(refusal)? {
            CallToolResponse::Complete(result) => {
                return Ok(outcome::from_result(json!(result)));
            }
            CallToolResponse::InputRequired(needed) => needed,
            _ => {
                return Err(ToolError::new(
                    code::UNAVAILABLE,
                    "a mounted server cannot answer with a task.",
                ));
            }
        };
        params.input_responses = respond(&needed, &context).await?;
        params.request_state = needed.request_state;
    }
    Err(too_many_rounds(rounds))
}

/// The answers to a round's requests.
pub(super) async fn respond(
    needed: &InputRequiredResult,
    context: &Context,
) -> ToolResult<Option<InputResponses>> {
    let mut responses = InputResponses::new();
    for (key, request) in needed.input_requests.iter().flatten() {
        responses.insert(key.clone(), peer::answer(Some(context), &json!(request)).await?);
    }
    Ok((!responses.is_empty()).then_some(responses))
}

pub(super) fn too_many_rounds(rounds: usize) -> ToolError {
    let message = format!("the server still wants input after the limit of {rounds} rounds.");
    ToolError::new(code::FAILED, message)
}

pub(super) fn refusal(error: ErrorData) -> ToolError {
    let is_input = error.code == ErrorCode::INVALID_PARAMS;
    let refusal =
        ToolError::new(if is_input { code::INVALID_INPUT } else { code::FAILED }, error.message);
    error.data.into_iter().fold(refusal, |refusal, data| refusal.with_detail("data", data))
}

impl<S> fmt::Debug for Mount<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mount").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}

/// Why a server could not be mounted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MountError(String);

impl MountError {
    fn new(cause: impl fmt::Display) -> Self {
        Self(format!("the server cannot be mounted: {}.", sanitize_line(&cause.to_string())))
    }
}

impl fmt::Display for MountError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for MountError {}
