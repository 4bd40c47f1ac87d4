//! What a server asks of its client, carried to the host.

use std::sync::Arc;
use std::time::Duration;

use helve_core::__private::Operator;
use helve_core::{Context, ToolError, ToolResult, code};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::handle::ServerHandle;
use crate::client::{Client, ClientBuilder, ClientError, Handlers, Request, Responder};
use crate::protocol::{InputKind, InputRequest};
use crate::server::{HostLink, Peer};

/// How long a call waits for its server to fetch new roots, and then to apply them: no message says when it has.
const ROOTS_FETCHED: Duration = Duration::from_secs(1);
const ROOTS_APPLIED: Duration = Duration::from_millis(250);

/// Connects with the host's capabilities. Outside a call, the host has `patience` to answer, or no limit if that is zero.
pub(super) async fn connect(
    builder: ClientBuilder,
    server: &ServerHandle,
    patience: Duration,
) -> Result<Client, ClientError> {
    let Some(link) = &server.remote.host else { return builder.connect().await };
    let patience = if patience.is_zero() { Duration::MAX } else { patience };
    let (kinds, changes) = (link.capabilities().await, link.roots().map(|roots| roots.subscribe()));
    let (asked, told, given) = (link.clone(), link.clone(), server.roots.clone());
    let responder = Responder::new(kinds, move |request| {
        let (link, given) = (asked.clone(), given.clone());
        async move {
            let late = |_| ToolError::new(code::TIMEOUT, "The host did not answer in time.");
            let result = timeout(patience, link.request(&request)).await.map_err(late)??;
            if request.kind == InputKind::Roots {
                given.send_replace(Some(result.clone()));
            }
            Ok(result)
        }
    });
    let handlers = Handlers {
        responder: Some(responder),
        url_completed: Some(Arc::new(move |id: &str| told.url_completed(id))),
        declared: Some(kinds),
    };
    let client = builder.handlers(handlers).connect().await?;
    if let Some(changes) = changes {
        client.follow_roots(changes);
    }
    Ok(client)
}

/// Lets the server ask the host that made the call of `context`.
pub(super) fn attach(request: Request, server: &ServerHandle, context: &Context) -> Request {
    context.__withhold(&request.client.secrets());
    let (peer, asker) = (context.extension::<Peer>(), context.clone());
    let mut request = request.on_input(move |question| {
        let asker = asker.clone();
        async move { asker.ask_json(question.message(), question.schema().clone()).await }
    });
    let mut kinds = peer.map(|peer| peer.capabilities).unwrap_or_default();
    if !request.client.is_modern() {
        // It would keep them, and use them for other callers.
        kinds = kinds.with(InputKind::Roots, false);
    }
    let asker = context.clone();
    request.responder = Some(Responder::new(kinds, move |request| ask(asker.clone(), request)));
    request.caller = match (peer, context.caller().map(|caller| caller.id())) {
        _ if server.remote.host.as_ref().is_some_and(HostLink::is_sole) => Some(String::new()),
        _ if context.extension::<Operator>().is_some() => Some("operator".to_owned()),
        // Each legacy session has its own run. Modern requests may share one.
        (Some(peer), caller) if !peer.is_modern => {
            Some(json!([context.run_id(), caller]).to_string())
        }
        (_, caller) => caller.map(|caller| json!([caller]).to_string()),
    };
    request
}

async fn ask(context: Context, request: InputRequest) -> ToolResult<Value> {
    let nobody = || ToolError::new(code::DENIED, "The host is no MCP client.");
    let peer = context.extension::<Peer>().ok_or_else(nobody)?;
    let key = if request.kind == InputKind::Roots { "roots" } else { "request" };
    Ok(peer.request(&context, [(key, request)]).await?.swap_remove(key).unwrap_or_default())
}

/// A modern host gives its roots only within a call, and a legacy server wants them beforehand. So the first call
/// asks for them, and so does each call to a server that uses them.
pub(super) async fn refresh_roots(
    client: &Client,
    server: &ServerHandle,
    context: &Context,
) -> ToolResult<()> {
    let Some(known) = server.remote.host.as_ref().and_then(HostLink::roots) else { return Ok(()) };
    let has_roots = |peer: &Peer| peer.is_modern && peer.supports(InputKind::Roots);
    let is_wanted = known.borrow().is_none() || server.roots.borrow().is_some();
    if client.is_modern() || !is_wanted || !context.extension::<Peer>().is_some_and(has_roots) {
        return Ok(());
    }
    let roots = Some(ask(context.clone(), InputRequest::roots()).await?);
    let is_behind = server.roots.borrow().is_some() && *server.roots.borrow() != roots;
    known.send_if_modified(|known| std::mem::replace(known, roots.clone()) != roots);
    if is_behind {
        let mut given = server.roots.subscribe();
        drop(timeout(ROOTS_FETCHED, given.wait_for(|given| *given == roots)).await);
        // A server that does not fetch them is not waited for again.
        server.roots.send_replace(roots);
        sleep(ROOTS_APPLIED).await;
    }
    Ok(())
}
