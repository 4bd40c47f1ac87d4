//! The span and the duration of one request, on either side, by OpenTelemetry's conventions for MCP.

use std::sync::Arc;
use std::time::Instant;

use helve_core::__private::mask_text;
use helve_core::__private::trace::{self, Operation, Side, TraceContext};
use helve_core::text::shorten;
use tracing::field::Empty;

use crate::protocol::Revision;

/// It lasts as long as its client listens, so its duration says nothing.
pub(crate) const UNTRACED: &str = "subscriptions/listen";
/// What a name, an id or an address that a peer chose is cut to.
const CHARS: usize = 128;

/// What is known of a request when it starts.
pub(crate) struct Facts<'a> {
    pub(crate) side: Side,
    pub(crate) method: &'static str,
    pub(crate) id: &'a str,
    /// Its `name` and `uri` parameters.
    pub(crate) name: Option<&'a str>,
    pub(crate) uri: Option<&'a str>,
    pub(crate) revision: Option<Revision>,
    pub(crate) is_http: bool,
    pub(crate) session: Option<&'a str>,
    /// The host and the port that a client sends to.
    pub(crate) server: Option<(&'a str, u16)>,
}

/// How a request ended.
pub(crate) enum Verdict {
    Done,
    ToolError,
    Rpc(i64),
    /// With no answer, for this reason.
    Unanswered(&'static str),
}

/// Counts the request when it is dropped, as cancelled unless it was given a verdict.
pub(crate) struct RequestSpan {
    /// A call shares it, so the span of one that becomes a job lasts until the job ends.
    pub(crate) operation: Arc<Operation>,
    pub(crate) verdict: Verdict,
    /// The tool or the prompt. Take it away if there is no such thing, or any peer could add series to the histogram.
    pub(crate) name: Option<String>,
    pub(crate) method: &'static str,
    side: Side,
    revision: Option<&'static str>,
    transport: &'static str,
    server: Option<String>,
    began: Instant,
}

impl RequestSpan {
    pub(crate) fn start(facts: &Facts, parent: Option<&TraceContext>) -> Self {
        let Facts { side, method, .. } = *facts;
        let (is_tool, is_prompt) = (method == "tools/call", method == "prompts/get");
        let name = facts.name.filter(|_| is_tool || is_prompt).map(|name| shorten(name, CHARS));
        let uri = facts.uri.filter(|_| method.starts_with("resources/")).map(|uri| {
            let place = uri.split(['?', '#']).next().unwrap_or_default();
            shorten(&mask_text("", place), 4 * CHARS)
        });
        let revision = facts.revision.map(Revision::name);
        let transport = if facts.is_http { "tcp" } else { "pipe" };
        macro_rules! span {
            ($name:literal, $kind:literal) => {
                tracing::info_span!(
                    target: "helve",
                    $name,
                    "otel.name" = name.as_ref().map_or(method.into(), |name| format!("{method} {name}")),
                    "otel.kind" = $kind,
                    "otel.status_code" = Empty,
                    "mcp.method.name" = method,
                    "mcp.protocol.version" = revision,
                    "mcp.session.id" = facts.session,
                    "mcp.resource.uri" = uri,
                    "jsonrpc.request.id" = shorten(facts.id, CHARS),
                    "network.transport" = transport,
                    "network.protocol.name" = facts.is_http.then_some("http"),
                    "server.address" = facts.server.map(|(host, _)| host),
                    "server.port" = facts.server.map(|(_, port)| i64::from(port)),
                    "gen_ai.operation.name" = is_tool.then_some("execute_tool"),
                    "gen_ai.tool.name" = name.as_deref().filter(|_| is_tool),
                    "gen_ai.prompt.name" = name.as_deref().filter(|_| is_prompt),
                    "gen_ai.tool.call.id" = Empty,
                    "gen_ai.tool.call.arguments" = Empty,
                    "gen_ai.tool.call.result" = Empty,
                    "rpc.response.status_code" = Empty,
                    "error.type" = Empty,
                    "helve.code" = Empty,
                    "helve.deferred_tool" = Empty,
                )
            };
        }
        let span = match side {
            Side::Client => span!("mcp.client", "client"),
            Side::Server => span!("mcp.server", "server"),
        };
        Self {
            operation: Arc::new(Operation::start(span, parent)),
            verdict: Verdict::Unanswered(Operation::CANCELLED),
            name,
            method,
            side,
            revision,
            transport,
            server: facts.server.map(|(host, _)| host.to_owned()),
            began: Instant::now(),
        }
    }
}

impl Drop for RequestSpan {
    fn drop(&mut self) {
        let code =
            if let Verdict::Rpc(code) = self.verdict { Some(code.to_string()) } else { None };
        let error = match self.verdict {
            Verdict::Done | Verdict::Rpc(_) => code.as_deref(),
            Verdict::ToolError => Some("tool_error"),
            Verdict::Unanswered(reason) => Some(reason),
        };
        self.operation.span().record("rpc.response.status_code", code.as_deref());
        // A job that has failed already stays failed.
        if error.is_some() {
            self.operation.set_error(error);
        }
        let Some(tracer) = trace::tracer() else { return };
        let is_tool = self.method == "tools/call";
        let attributes = [
            ("mcp.method.name", Some(self.method)),
            ("mcp.protocol.version", self.revision),
            ("network.transport", Some(self.transport)),
            ("server.address", self.server.as_deref()),
            ("gen_ai.operation.name", is_tool.then_some("execute_tool")),
            (if is_tool { "gen_ai.tool.name" } else { "gen_ai.prompt.name" }, self.name.as_deref()),
            ("rpc.response.status_code", code.as_deref()),
            ("error.type", error),
        ];
        tracer.measure(self.side, self.began.elapsed(), &attributes);
    }
}
