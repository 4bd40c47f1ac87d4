//! How the server introduces itself: `initialize` to a legacy client, `server/discover` to a modern one.

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use helve_core::PromptContext;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::protocol::{
    ClientCapabilities, Meta, Params, Quirks, Revision, RpcError, ServerInfo, frame, meta,
};
use crate::server::request::RequestContext;
use crate::server::session::Pending;

pub(crate) fn start(context: RequestContext) -> Result<Option<Pending>, RpcError> {
    let RequestContext { session, request, caller, .. } = context;
    let meta = Meta::of(request.params)?;
    let agreed = match &*request.method {
        "initialize" => Some(agree(request.params)?),
        _ => meta.revision(None).map(|_| None)?,
    };
    let guard = context.admit()?;
    if let Some((revision, capabilities, quirks)) = agreed {
        let mut legacy = session.legacy();
        (legacy.revision, legacy.capabilities) = (Some(revision), capabilities);
        legacy.quirks = quirks;
    }
    let prompt = caller.into_iter().cloned().fold(PromptContext::new(), PromptContext::with_caller);
    let prompt = meta
        .session_id
        .or_else(|| session.id.clone())
        .into_iter()
        .fold(prompt, PromptContext::with_session_id);
    let (session, caller) = (session.clone(), caller.cloned());
    let revision = agreed.map_or(Revision::V2026_07_28, |(revision, ..)| revision);
    let toolset = session.server.toolset.current();
    // The sources' instructions can reach the client only here.
    let arrival = toolset.__arrival(None, toolset.limits().handshake_wait);
    let under_way = agreed.and_then(|_| session.handshake.clone().try_write_owned().ok());

    let mut answering: Pending = Box::pin(async move {
        OptionFuture::from(arrival).await;
        let (server, toolset) = (&session.server, session.server.toolset.current());
        let sources = server.content_sources(&toolset, caller.as_ref());
        let mut capabilities = session.capabilities(&sources, revision);
        capabilities.tasks = revision.is_modern() && toolset.job_tool(caller.as_ref()).is_some();
        let mut info = json!(ServerInfo::of(&toolset));
        if let Some(description) = toolset.description() {
            info["description"] = description.into();
        }
        let mut result = match agreed {
            Some(_) => json!({
                "protocolVersion": revision.name(),
                "capabilities": capabilities.to_json(),
                "serverInfo": info,
            }),
            None => {
                let mut result = json!({
                    "resultType": "complete",
                    "supportedVersions": Revision::ALL.map(Revision::name),
                    "capabilities": capabilities.to_json(),
                    "_meta": { meta::SERVER_INFO: info },
                });
                // The instructions are made for this caller.
                server.hint_caching(&mut result, true);
                result
            }
        };
        let instructions = toolset.prompt(prompt).await.text();
        if !instructions.is_empty() {
            result["instructions"] = instructions.into();
        }
        let answer = frame::success(&guard.id, &result);
        guard.answer(answer);
        drop(under_way);
    });
    // Unless it has to wait, the answer comes before those of requests sent on its heels.
    Ok((&mut answering).now_or_never().is_none().then_some(answering))
}

/// Agrees to the client's revision if it is one with a handshake, and otherwise offers the newest that is.
fn agree(params: Params) -> Result<(Revision, ClientCapabilities, Quirks), RpcError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Initialize<'a> {
        protocol_version: String,
        #[serde(borrow)]
        capabilities: Option<&'a RawValue>,
        #[serde(borrow)]
        client_info: Option<&'a RawValue>,
    }
    let Initialize { protocol_version, capabilities, client_info } = params.read("params")?;
    let asked = Revision::named(&protocol_version);
    let revision =
        asked.filter(|revision| !revision.is_modern()).unwrap_or(Revision::NEWEST_LEGACY);
    let quirks = client_info.map(Quirks::read).unwrap_or_default();
    Ok((revision, ClientCapabilities::read(capabilities, revision), quirks))
}
