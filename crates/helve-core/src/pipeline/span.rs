//! A call's one span: that of its MCP request, or else `execute_tool`.

use std::sync::Arc;

use serde_json::Value;
use tracing::{Span, field::Empty};

use crate::{
    Context, Outcome, ToolError, code,
    govern::{
        mask::Masker,
        trace::{self, Operation},
    },
    text,
    toolset::call::CallOptions,
};

/// What a call's name is cut to, since it may be no tool's.
const NAME_CHARS: usize = 128;

/// What the pipeline was asked to run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Tool,
    /// A tool that came in a `tool_call`, whose request has that name.
    Deferred,
    Content,
}

pub(super) struct CallSpan {
    operation: Arc<Operation>,
    subject: Subject,
    is_request: bool,
}

impl CallSpan {
    /// `None` if nothing listens. It leaves the call's place in the trace in `options`.
    pub(super) fn start(name: &str, subject: Subject, options: &mut CallOptions) -> Option<Self> {
        if !trace::is_wanted() {
            return None;
        }
        let (name, request) = (text::shorten(name, NAME_CHARS), options.request.take());
        let is_request = request.is_some();
        let operation = match request {
            Some(request) => request,
            None if subject == Subject::Content => Arc::new(get_content(options.trace.as_deref()?)),
            None => Arc::new(execute_tool(&name, options)),
        };
        if subject != Subject::Content {
            operation.span().record("gen_ai.tool.call.id", text::shorten(options.id(), NAME_CHARS));
        }
        if subject == Subject::Deferred {
            operation.span().record("helve.deferred_tool", name);
        }
        options.trace = operation.context().map(Box::new);
        Some(Self { operation, subject, is_request })
    }

    pub(super) fn span(&self) -> &Span {
        self.operation.span()
    }

    /// Records how the call ended. One that was refused at once has no context.
    pub(super) fn end(self, outcome: &Outcome, context: Option<&Context>) {
        let code = outcome.error().map(ToolError::code);
        self.span().record("helve.code", code.unwrap_or("ok"));
        if self.subject == Subject::Content {
            if !self.is_request {
                self.operation.set_error(code);
            }
            return;
        }
        // A call that waits for its next round has not failed.
        let failure = code.filter(|code| *code != code::INPUT_REQUIRED);
        self.operation.set_error(failure.map(|it| if self.is_request { "tool_error" } else { it }));
        if let Some(context) = context.filter(|it| trace::is_captured() && knows_its_secrets(it)) {
            let mut masker = Masker::of(context.toolset());
            context.call_state().withheld().iter().for_each(|secrets| masker.add(secrets));
            let mut record = |field, value: Value| {
                let secrets = context.call_state().all_secrets().map(|secrets| &**secrets);
                self.span().record(field, trace::captured(value, secrets, &mut masker));
            };
            record("gen_ai.tool.call.arguments", context.arguments().clone());
            if code.is_none() {
                let result = outcome.data().cloned().unwrap_or_else(|| outcome.text().into());
                record("gen_ai.tool.call.result", result);
            }
        }
    }
}

/// A call that never started has not gathered them, and `job` handles another call's text.
fn knows_its_secrets(context: &Context) -> bool {
    context.call_state().has_started() && !context.tool().spec().follows_jobs
}

/// Joins the requests for a resource or a prompt to the trace of a host that sent no MCP request.
fn get_content(parent: &trace::TraceContext) -> Operation {
    let span = tracing::info_span!(
        target: "helve",
        "get_content",
        "otel.status_code" = Empty,
        "error.type" = Empty,
        "helve.code" = Empty,
    );
    let operation = Operation::start(span, Some(parent));
    operation.set_error(Some(code::ABORTED));
    operation
}

fn execute_tool(name: &str, options: &CallOptions) -> Operation {
    // A handler may make its nested call on a task or a thread that is in no span.
    let around = options.parent.as_ref().filter(|_| Span::current().is_none());
    let parent = options.trace.as_deref().or_else(|| around?.__trace());
    let span = tracing::info_span!(
        target: "helve",
        "execute_tool",
        "otel.name" = format!("execute_tool {name}"),
        "otel.status_code" = Empty,
        "gen_ai.operation.name" = "execute_tool",
        "gen_ai.tool.name" = name,
        "gen_ai.tool.call.id" = Empty,
        "gen_ai.tool.call.arguments" = Empty,
        "gen_ai.tool.call.result" = Empty,
        "error.type" = Empty,
        "helve.code" = Empty,
    );
    let operation = Operation::start(span, parent);
    operation.set_error(Some(code::ABORTED));
    operation
}

impl Context {
    /// This call's place in its trace, for the API or program that works for it.
    #[doc(hidden)]
    pub fn __trace(&self) -> Option<&trace::TraceContext> {
        self.call_state().options().trace.as_deref()
    }
}
