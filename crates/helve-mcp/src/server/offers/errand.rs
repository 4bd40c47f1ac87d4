//! Runs an author's code, for a request that is no tool call, through the pipeline.

use std::pin::pin;
use std::sync::Arc;

use helve_core::{
    Call, Context, Effect, Input, Outcome, Tool, ToolError, ToolResult, code, schema,
};
use serde_json::{Value, json};

use super::incoming::Incoming;
use super::resources::NOT_FOUND;
use crate::protocol::{ClientCapabilities, Revision, RpcError, frame, meta};
use crate::server::asking::{Ending, Round, Subject};
use crate::server::events::Events;
use crate::server::session::Pending;

/// The methods that may ask the client for input.
const ASKING: [&str; 2] = ["resources/read", "prompts/get"];

/// What a handler's result depends on. It is an extension of the call.
#[derive(Clone)]
pub(super) struct Wanted {
    pub(super) revision: Revision,
    pub(super) uri: Option<String>,
    pub(super) mime_type: Option<String>,
}

/// A tool whose data is the handler's result. Errors call it `name`, as far as a tool may be called that.
pub(super) fn tool<A, F>(
    name: &str,
    handler: impl Fn(A, Context) -> F + Send + Sync + 'static,
) -> Tool
where
    A: Input,
    F: Future<Output = ToolResult<Value>> + Send + 'static,
{
    let legal = |c: char| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' };
    let name: String = name.chars().map(legal).take(128).collect();
    Tool::builder(if name.is_empty() { "_" } else { &name }, Effect::Read)
        .description("Answers a request that is no tool call.")
        .handler(move |arguments, context| {
            let result = handler(arguments, context);
            async { result.await.map(|result| Outcome::default().with_data(result)) }
        })
}

/// Such a tool for one request. It takes any arguments, which serve only to bind a round's state.
pub(super) fn job<F>(name: &str, work: impl Fn(Context) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = ToolResult<Value>> + Send + 'static,
{
    tool(name, move |(): (), context| work(context))
        .edit(|tool| tool.input(schema::imported(json!({ "type": "object" }))))
}

impl Incoming<'_> {
    /// Answers with the result of `tool`.
    pub(super) fn run(
        self,
        tool: Tool,
        arguments: String,
        wanted: Wanted,
    ) -> Result<Option<Pending>, RpcError> {
        let Self { session, request, bytes, caller, outbox, method, meta, revision, .. } = self;
        let guard = session.in_flight.admit(&request.id, bytes, outbox)?;
        let (name, legacy) = (tool.name().to_owned(), *session.legacy());
        let toolset = self.toolset.__aside(tool);
        let log_level = if revision.is_modern() { meta.log_level } else { Some(legacy.log_level) };
        let events = Events::wanted(meta.progress_token(), log_level, &name, &guard);
        // It ends with the session's run, but is no part of it: the budget is for tools.
        let (stop, run) = (guard.cancelled.child_token(), session.run.clone());

        let (server, uri) = (Arc::clone(&session.server), wanted.uri.clone());
        let call = Call::from_text(&*name, &*arguments).result_limit(0).extension(wanted);
        let call = caller.into_iter().cloned().fold(call, Call::caller);
        let mut call =
            meta.session_id.or_else(|| session.id.clone()).into_iter().fold(call, Call::session_id);
        let may_ask = ASKING.contains(&method);
        let round = if may_ask && revision.is_modern() {
            Some(Round {
                rounds: Arc::clone(&session.rounds),
                toolset: toolset.clone(),
                subject: Subject { method, name, arguments, caller: caller.cloned() },
                capabilities: ClientCapabilities::read(meta.capabilities, revision),
                state: self.state,
                responses: self.responses.map(ToOwned::to_owned),
                events: events.clone(),
                cancelled: stop.clone(),
            })
        } else {
            if may_ask {
                call = session.requests.equip(call, legacy.capabilities, outbox);
            }
            if let Some(events) = events.clone() {
                call = call.on_event(move |event| events.forward(event));
            }
            call = call.cancellation(stop.clone());
            None
        };

        Ok(Some(Box::pin(async move {
            let running = async {
                let mut running = pin!(async {
                    match round {
                        Some(round) => round.play(call).await,
                        None => Ok(Ending::Outcome(toolset.call(call).await)),
                    }
                });
                let ending = run.cancellation().run_until_cancelled(&mut running).await;
                stop.cancel();
                match ending {
                    Some(ending) => ending,
                    None => running.await,
                }
            };
            let ending = match events {
                Some(events) => events.during(running).await,
                None => running.await,
            };
            let result = ending.and_then(|ending| match ending {
                Ending::InputRequired(result) => Ok(result),
                Ending::Outcome(outcome) => match outcome.error() {
                    Some(error) => Err(refusal(error, uri.as_deref(), revision)),
                    None => {
                        let result = outcome.data().cloned().unwrap_or_default();
                        Ok(super::incoming::stamp(result, method, &server, revision))
                    }
                },
            });
            let mut answer = match result {
                Ok(result) => frame::success(&guard.id, &result),
                Err(error) => frame::failure(Some(&guard.id), &error),
            };
            // Never cut, since a client would take the part for the whole.
            let (size, limit) = (answer.len(), toolset.limits().message_bytes);
            if size > limit {
                let message = format!(
                    "the answer has {size} bytes, and the limit for one message is {limit}."
                );
                let error = refusal(&ToolError::new(code::OUTPUT_LIMIT, message), None, revision);
                answer = frame::failure(Some(&guard.id), &error);
            }
            guard.answer(answer);
        })))
    }
}

/// `error` as the revision has it. `uri` is the resource that was asked for, if any.
pub(super) fn refusal(error: &ToolError, uri: Option<&str>, revision: Revision) -> RpcError {
    let code = match error.code() {
        NOT_FOUND if uri.is_some() && !revision.is_modern() => RpcError::RESOURCE_NOT_FOUND,
        NOT_FOUND | code::INVALID_INPUT => RpcError::INVALID_PARAMS,
        code::BUSY => RpcError::OVERLOADED,
        _ => RpcError::INTERNAL_ERROR,
    };
    let mut data = json!({ meta::ERROR: error });
    if let Some(uri) = uri {
        data["uri"] = uri.into();
    }
    RpcError::new(code, error.to_string()).with_data(data)
}
