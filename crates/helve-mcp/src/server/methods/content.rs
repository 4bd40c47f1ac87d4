//! Resources, prompts and completion: from a request to a call of the content sources, and from its outcome to the answer.

use std::pin::pin;

use helve_core::__private::{ContentKind, ContentRequest};
use helve_core::{Call, ToolError, code};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::content_calls;
use super::listing::cursor;
use crate::protocol::content::{completion, fit_messages, rpc_error};
use crate::protocol::{Meta, Params, Revision, RpcError, ServerInfo, frame, meta};
use crate::server::Server;
use crate::server::asking::Ending;
use crate::server::invoke::{Invocation, invoke};
use crate::server::request::RequestContext;
use crate::server::session::Pending;
use crate::server::subscriptions::URI_BYTES;

pub(crate) const METHODS: [&str; 8] = [
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
];

/// Of a completion's parameters, which are read whole.
const COMPLETION_BYTES: usize = 1024 * 1024;

#[derive(Deserialize)]
struct Retry<'a> {
    #[serde(rename = "requestState")]
    state: Option<String>,
    #[serde(borrow, rename = "inputResponses")]
    responses: Option<&'a RawValue>,
}

/// A method exists only where its capability is advertised.
pub(crate) fn start(context: RequestContext) -> Result<Option<Pending>, RpcError> {
    let RequestContext { session, request, bytes, caller, outbox } = context;
    let (method, params) = (&*request.method, request.params);
    let meta = Meta::of(params)?;
    let revision = context.revision(&meta)?;
    let (server, toolset) = (session.server.clone(), session.server.toolset.current());
    let sources = server.content_sources(&toolset, caller);
    let offered = session.capabilities(&sources, revision).content;
    let is_offered = match method {
        "resources/subscribe" | "resources/unsubscribe" => {
            offered.subscribe && !revision.is_modern()
        }
        "prompts/list" | "prompts/get" => offered.prompts,
        "completion/complete" => offered.completions,
        _ => offered.resources,
    };
    if !is_offered {
        return Err(RpcError::method_not_found(method));
    }
    session.in_flight.check_unused(&request.id)?;
    let Retry { state, responses } = params.read("params")?;

    let names_uri =
        matches!(method, "resources/read" | "resources/subscribe" | "resources/unsubscribe");
    let uri = names_uri.then(|| uri(params)).transpose()?;
    let list = |kind, sources| {
        Ok::<_, RpcError>(content_calls::list(kind, sources, cursor(params)?, server.page_size))
    };
    let ask = |request, sources| content_calls::ask(request, sources, caller);
    let call: Option<Call> = match (method, uri.clone()) {
        ("resources/read", Some(uri)) => Some(ask(ContentRequest::Read { uri }, sources)),
        ("resources/subscribe", Some(uri)) => {
            let subscriptions = session.resources.clone().unwrap_or_default();
            let added = subscriptions.add(vec![uri.clone()], sources, caller, false);
            added.map_err(|error| rpc_error(&error, Some(&uri), revision))?
        }
        ("resources/unsubscribe", Some(uri)) => {
            session.resources.iter().for_each(|subscriptions| subscriptions.remove(&uri));
            None
        }
        ("prompts/get", _) => Some(ask(prompt(params)?, sources)),
        ("completion/complete", _) if bytes > COMPLETION_BYTES => {
            let why = format_args!("a completion takes at most {COMPLETION_BYTES} bytes");
            return Err(RpcError::invalid_params(why));
        }
        ("completion/complete", _) => {
            Some(ask(ContentRequest::Complete(completion(params)?), sources))
        }
        ("prompts/list", _) => Some(list(ContentKind::Prompt, sources)?),
        ("resources/list", _) => Some(list(ContentKind::Resource, sources)?),
        _ => Some(list(ContentKind::Template, sources)?),
    };
    let Some(call) = call else {
        outbox.respond(frame::success(&request.id, &json!({})));
        return Ok(None);
    };

    let guard = context.admit()?;
    // It ends with the session's run, but is no part of it: the budget is for tools.
    let (stop, run, method) =
        (guard.cancelled.child_token(), session.run.clone(), method.to_owned());
    let invocation = Invocation {
        toolset: &toolset,
        call,
        cancelled: stop.clone(),
        meta,
        revision,
        state,
        responses,
    };
    let running = invoke(context, &guard, invocation);
    Ok(Some(Box::pin(async move {
        let mut running = pin!(running);
        let ended = run.cancellation().run_until_cancelled(&mut running).await;
        stop.cancel();
        let ending = match ended {
            Some(ending) => ending,
            None => running.await,
        };
        let result = ending.and_then(|ending| match ending {
            Ending::InputRequired(result) => Ok(result),
            Ending::Outcome(outcome) => match outcome.error() {
                Some(error) => Err(rpc_error(error, uri.as_deref(), revision)),
                None => Ok(shape(
                    outcome.data().cloned().unwrap_or_default(),
                    &method,
                    &server,
                    revision,
                )),
            },
        });
        let mut answer = match result {
            Ok(result) => frame::success(&guard.id, &result),
            Err(error) => frame::failure(Some(&guard.id), &error),
        };
        // Never cut, since a client would take the part for the whole.
        let (size, limit) = (answer.len(), toolset.limits().message_bytes);
        if size > limit {
            let message =
                format!("the answer has {size} bytes, and the limit for one message is {limit}.");
            let error = rpc_error(&ToolError::new(code::OUTPUT_LIMIT, message), None, revision);
            answer = frame::failure(Some(&guard.id), &error);
        }
        guard.answer(answer);
    })))
}

fn uri(params: Params) -> Result<String, RpcError> {
    #[derive(Deserialize)]
    struct Named {
        uri: String,
    }
    let Named { uri } = params.read("params")?;
    if uri.len() > URI_BYTES {
        return Err(RpcError::invalid_params(format_args!(
            "a URI may have at most {URI_BYTES} bytes"
        )));
    }
    Ok(uri)
}

fn prompt(params: Params) -> Result<ContentRequest, RpcError> {
    #[derive(Deserialize)]
    struct Get<'a> {
        name: String,
        #[serde(borrow)]
        arguments: Option<&'a RawValue>,
    }
    let Get { name, arguments } = params.read("params")?;
    Ok(ContentRequest::Prompt { name, arguments: arguments.map_or("{}", RawValue::get).to_owned() })
}

/// Fits a result to the revision, and adds what a modern one must carry.
fn shape(mut result: Value, method: &str, server: &Server, revision: Revision) -> Value {
    fit_messages(&mut result, revision);
    if revision.is_modern() {
        result["resultType"] = "complete".into();
        if method.ends_with("/list") {
            server.hint_caching(&mut result, true);
        } else if method == "resources/read" {
            // A handler may give something else each time, and to each caller.
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
        result["_meta"][meta::SERVER_INFO] = json!(ServerInfo::of(&server.toolset.current()));
    }
    result
}
