//! How the server introduces itself: `initialize` to a legacy client, `server/discover` to a modern one.

use futures_util::FutureExt;
use helve_core::{Caller, PromptContext, Toolset};
use rmcp::ErrorData;
use rmcp::model::{
    DiscoverResult, Implementation, InitializeResult, ResourcesCapability, ServerCapabilities,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::arrival::Arrival;
use super::asking::Capabilities;
use super::message::Params;
use super::meta::Meta;
use super::outbox;
use super::revision::Revision;
use super::session::{Pending, Session};

pub(super) fn start(arrival: Arrival) -> Result<Option<Pending>, ErrorData> {
    let Arrival { session, request, caller, .. } = arrival;
    let meta = Meta::of(request.params)?;
    let agreed = match &*request.method {
        "initialize" => Some(agree(request.params)?),
        _ => meta.revision(None).map(|_| None)?,
    };
    let ticket = arrival.admit()?;
    if let Some((revision, capabilities)) = agreed {
        let mut legacy = session.legacy();
        (legacy.revision, legacy.capabilities) = (Some(revision), capabilities);
    }
    let context =
        caller.into_iter().cloned().fold(PromptContext::new(), PromptContext::with_caller);
    let context = meta
        .session_id
        .or_else(|| session.id.clone())
        .into_iter()
        .fold(context, PromptContext::with_session_id);
    let server = std::sync::Arc::clone(&session.server);
    let toolset = server.toolset.current();
    let capabilities = capabilities(session, &toolset, caller, agreed.is_none());

    let is_lasting = session.is_lasting;
    let mut answering: Pending = Box::pin(async move {
        let introduction =
            introduction(&toolset, capabilities, toolset.prompt(context).await.text());
        let result = match agreed {
            Some((revision, _)) => {
                let mut result = json!(introduction.with_protocol_version(revision.version()));
                if !is_lasting {
                    promise_no_changes(&mut result["capabilities"]);
                }
                result
            }
            None => {
                let versions = Revision::ALL.map(Revision::version).into();
                let mut result = json!(DiscoverResult::from_server_info(versions, introduction));
                // The instructions are made for this caller.
                server.hint_caching(&mut result, true);
                result
            }
        };
        let answer = outbox::success(&ticket.id, &result);
        ticket.answer(answer);
    });
    // Unless a prompt contributor has to wait, the answer comes before those of requests sent on its heels.
    Ok((&mut answering).now_or_never().is_none().then_some(answering))
}

/// Takes back what needs a way to the client between its requests.
fn promise_no_changes(capabilities: &mut serde_json::Value) {
    let all = capabilities.as_object_mut().into_iter().flat_map(|all| all.values_mut());
    for capability in all.filter_map(|capability| capability.as_object_mut()) {
        capability.retain(|key, _| key != "listChanged" && key != "subscribe");
    }
}

/// Agrees to the client's revision if it is one with a handshake, and otherwise offers the newest that is.
fn agree(params: Params) -> Result<(Revision, Capabilities), ErrorData> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Initialize<'a> {
        protocol_version: String,
        #[serde(borrow)]
        capabilities: Option<&'a RawValue>,
    }
    let Initialize { protocol_version, capabilities } = params.read("params")?;
    let asked = Revision::named(&protocol_version);
    let revision =
        asked.filter(|revision| !revision.is_modern()).unwrap_or(Revision::NEWEST_LEGACY);
    Ok((revision, Capabilities::read(capabilities, revision)))
}

pub(super) fn capabilities(
    session: &Session,
    toolset: &Toolset,
    caller: Option<&Caller>,
    is_modern: bool,
) -> ServerCapabilities {
    let mut capabilities = session.server.offers.capabilities(toolset, caller);
    if !is_modern && session.resources.is_none() {
        capabilities.resources = capabilities.resources.map(|_| ResourcesCapability::default());
    }
    capabilities.tools.get_or_insert_default().list_changed = Some(true);
    capabilities.logging = Some(serde_json::Map::new());
    capabilities
}

fn introduction(
    toolset: &Toolset,
    capabilities: ServerCapabilities,
    prompt: String,
) -> InitializeResult {
    let ServerInfo { name, version } = ServerInfo::of(toolset);
    let mut introduction =
        InitializeResult::new(capabilities).with_server_info(Implementation::new(name, version));
    introduction.server_info.description = toolset.description().map(str::to_owned);
    introduction.instructions = Some(prompt).filter(|text| !text.is_empty());
    introduction
}

/// The short form of the introduction, which every modern result carries in its `_meta`.
#[derive(Debug, Serialize)]
pub(super) struct ServerInfo<'a> {
    name: &'a str,
    version: &'a str,
}

impl<'a> ServerInfo<'a> {
    pub(super) fn of(toolset: &'a Toolset) -> Self {
        // The protocol demands a version.
        Self { name: toolset.name(), version: toolset.version().unwrap_or("0.0.0") }
    }
}
