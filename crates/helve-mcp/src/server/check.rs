//! `helve/check`: what `tools/call` would make of some arguments, without running the tool.

use helve_core::{Call, Outcome};
use rmcp::ErrorData;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::arrival::Arrival;
use super::message::{invalid_params, string};
use super::meta::Meta;
use super::outbox;
use super::result;
use super::session::Pending;

#[derive(Deserialize)]
struct CheckParams<'a> {
    #[serde(borrow)]
    name: &'a RawValue,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// Answers with the repaired `arguments`, or as `tools/call` answers a refusal.
pub(super) fn start(arrival: Arrival) -> Result<Pending, ErrorData> {
    let Arrival { session, request, caller, .. } = arrival;
    let params: CheckParams = request.params.read("params")?;
    let negotiated = session.legacy().revision;
    let revision = Meta::of(request.params)?.revision(negotiated)?;
    let name = string(params.name).ok_or_else(|| invalid_params(r#""name" must be a string"#))?;
    let ticket = arrival.admit()?;

    let toolset = session.server.toolset.current();
    let call = Call::from_text(&*name, params.arguments.map_or("{}", RawValue::get));
    let call = caller.into_iter().cloned().fold(call, Call::caller);
    // Checking runs an author's gate and `Deserialize`, so it is no work for the reader's thread.
    Ok(Box::pin(async move {
        let answer = match toolset.check(call) {
            Ok(arguments) => outbox::success(
                &ticket.id,
                &json!({ "resultType": "complete", "arguments": arguments }),
            ),
            Err(error) => {
                result::answer(&ticket.id, &Outcome::from(error), &toolset, revision, false, None)
            }
        };
        ticket.answer(answer);
    }))
}
