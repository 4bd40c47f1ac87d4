//! `tools/call`: from a request to a `Call`, and from its outcome to the answer.

use std::sync::Arc;

use helve_core::{Call, json};
use rmcp::ErrorData;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::events::Events;
use super::message::{Request, invalid_params, string};
use super::meta::Meta;
use super::outbox::SharedOutbox;
use super::result;
use super::session::{Pending, Session};

#[derive(Deserialize)]
struct CallParams<'a> {
    #[serde(borrow)]
    name: &'a RawValue,
    /// Any JSON at all: judging it is the pipeline's job.
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
}

pub(super) fn start(
    session: &Session,
    request: &Request,
    bytes: usize,
    outbox: &SharedOutbox,
) -> Result<Pending, ErrorData> {
    let params: CallParams = request.params.read("params")?;
    let meta = Meta::new(params.meta)?;
    let legacy = *session.legacy();
    let revision = meta.revision(legacy.revision)?;
    let name = string(params.name).ok_or_else(|| invalid_params(r#""name" must be a string"#))?;
    let ticket = session.in_flight.admit(&request.id, bytes, outbox)?;

    // One snapshot serves the call and the shaping of its result.
    let toolset = session.server.toolset.current();
    let structured = revision.structures(toolset.get(&name));
    let log_level = if revision.is_modern() { meta.log_level } else { Some(legacy.log_level) };
    let events = Events::wanted(meta.progress_token(), log_level, &name, &ticket);

    let mut call = match params.arguments {
        Some(arguments) => Call::from_text(name, arguments.get()),
        None => Call::new(name, json!({})),
    };
    call = call.run(&session.run).cancel(ticket.cancelled.clone());
    if let Some(session_id) = meta.session_id {
        call = call.session_id(session_id);
    }
    if let Some(events) = &events {
        let events = Arc::clone(events);
        call = call.on_event(move |event| events.forward(event));
    }

    Ok(Box::pin(async move {
        let outcome = {
            let running = std::pin::pin!(toolset.call(call));
            match events {
                Some(events) => events.during(running).await,
                None => running.await,
            }
        };
        let answer = result::answer(&ticket.id, &outcome, &toolset, revision, structured);
        ticket.answer(answer);
    }))
}
