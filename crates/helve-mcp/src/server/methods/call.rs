//! `tools/call`: from a request to a `Call`, and from its outcome to the answer.

use std::sync::Arc;

use helve_core::Call;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::protocol::{ClientCapabilities, Meta, RpcError, frame, result, string};
use crate::server::asking::{Ending, Round, Subject};
use crate::server::events::Events;
use crate::server::request::RequestContext;
use crate::server::session::Pending;

#[derive(Deserialize)]
struct CallParams<'a> {
    #[serde(borrow)]
    name: &'a RawValue,
    /// Any JSON at all: judging it is the pipeline's job.
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
    #[serde(rename = "requestState")]
    state: Option<String>,
    #[serde(borrow, rename = "inputResponses")]
    responses: Option<&'a RawValue>,
}

pub(crate) fn start(context: RequestContext) -> Result<Pending, RpcError> {
    let RequestContext { session, request, caller, outbox, .. } = context;
    let params: CallParams = request.params.read("params")?;
    let meta = Meta::new(params.meta)?;
    let legacy = *session.legacy();
    let revision = meta.revision(legacy.revision)?;
    let name = string(params.name)
        .ok_or_else(|| RpcError::invalid_params(r#""name" must be a string"#))?;
    let guard = context.admit()?;

    // One snapshot serves the call and the shaping of its result.
    let toolset = session.server.toolset.current();
    let structured = revision.structures(toolset.get(&name));
    let log_level = if revision.is_modern() { meta.log_level } else { Some(legacy.log_level) };
    let events = Events::wanted(meta.progress_token(), log_level, &name, &guard);

    let arguments = params.arguments.map_or("{}", RawValue::get);
    let call = Call::from_text(&*name, arguments).in_run(&session.run);
    let call = call.__turn(toolset.__take_turn(&name));
    let call = caller.into_iter().cloned().fold(call, Call::caller);
    let mut call =
        meta.session_id.or_else(|| session.id.clone()).into_iter().fold(call, Call::session_id);
    let kinds = meta.content_types;
    let round = if revision.is_modern() {
        let capabilities = ClientCapabilities::read(meta.capabilities, revision);
        // A second copy of the arguments is needed only where there may be a state to sign or to check.
        let has_rounds = capabilities.take_any() || params.state.is_some();
        let arguments = if has_rounds { arguments.to_owned() } else { String::new() };
        Some(Round {
            rounds: Arc::clone(&session.rounds),
            toolset: toolset.clone(),
            subject: Subject {
                method: "tools/call",
                name: name.into_owned(),
                arguments,
                caller: caller.cloned(),
            },
            capabilities,
            state: params.state,
            responses: params.responses.map(ToOwned::to_owned),
            events: events.clone(),
            cancelled: guard.cancelled.clone(),
        })
    } else {
        call = session
            .requests
            .equip(call, legacy.capabilities, outbox)
            .cancellation(guard.cancelled.clone());
        if let Some(events) = events.clone() {
            call = call.on_event(move |event| events.forward(event));
        }
        None
    };

    Ok(Box::pin(async move {
        let ending = {
            // Boxed here, so that the large future is made and freed on one thread, and only a small one changes hands.
            let running = Box::pin(async {
                match round {
                    Some(round) => round.play(call).await,
                    None => Ok(Ending::Outcome(toolset.call(call).await)),
                }
            });
            match events {
                Some(events) => events.during(running).await,
                None => running.await,
            }
        };
        let answer = match ending {
            Ok(Ending::Outcome(outcome)) => result::answer(
                &guard.id,
                &outcome,
                &toolset,
                revision,
                structured,
                kinds.as_deref(),
            ),
            Ok(Ending::InputRequired(result)) => frame::success(&guard.id, &result),
            Err(error) => frame::failure(Some(&guard.id), &error),
        };
        guard.answer(answer);
    }))
}
