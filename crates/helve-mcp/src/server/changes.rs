//! Tells the client that the toolset was replaced: unasked if it is a legacy one, else on its subscriptions.

use std::sync::Arc;
use std::time::Duration;

use helve_core::Changes;
use rmcp::ErrorData;
use rmcp::model::SubscriptionFilter;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::handshake::{self, ServerInfo};
use super::in_flight::OVERLOADED;
use super::message::{Id, Request};
use super::meta::Meta;
use super::outbox::{self, SharedOutbox};
use super::session::{Pending, Session, method_not_found};

/// How many subscriptions one session may hold open.
pub(super) const SUBSCRIPTIONS: usize = 64;
const LIST_CHANGED: &str = "notifications/tools/list_changed";

/// Announces each change from now on, whenever the session is a legacy one. Never resolves.
pub(super) fn announce(
    session: &Arc<Session>,
    outbox: &SharedOutbox,
) -> impl Future<Output = ()> + use<> {
    let changes = session.server.toolset.changes();
    let (session, outbox) = (Arc::clone(session), Arc::clone(outbox));
    async move {
        let tell = || {
            if session.legacy().revision.is_some() {
                outbox.notify(outbox::notification(LIST_CHANGED, &json!({})));
            }
        };
        for_each_change(changes, &outbox, tell).await;
    }
}

/// `subscriptions/listen`: an acknowledgement, then the changes, and a result when the session ends.
pub(super) fn listen(
    session: &Session,
    request: &Request,
    bytes: usize,
    outbox: &SharedOutbox,
) -> Result<Pending, ErrorData> {
    #[derive(Deserialize)]
    struct Listen {
        notifications: SubscriptionFilter,
    }
    let negotiated = session.legacy().revision;
    if !Meta::of(request.params)?.revision(negotiated)?.is_modern() {
        return Err(method_not_found(&request.method));
    }
    let accepted = request
        .params
        .read::<Listen>("params")?
        .notifications
        .supported_by(&handshake::capabilities());
    let places = session.subscriptions.clone().ok_or_else(|| method_not_found(&request.method))?;
    let place = places.try_acquire_owned().map_err(|_| {
        ErrorData::new(
            OVERLOADED,
            format!("Subscriptions are at their limit of {SUBSCRIPTIONS}. Cancel one."),
            None,
        )
    })?;
    let ticket = session.in_flight.admit(&request.id, bytes, outbox)?;

    let (toolset, ending) = (session.server.toolset.clone(), session.ending.clone());
    let changes = toolset.changes();
    let acknowledgement = Tagged { notifications: Some(&accepted), ..Tagged::new(&ticket.id) };
    outbox
        .notify(outbox::notification("notifications/subscriptions/acknowledged", &acknowledgement));

    Ok(Box::pin(async move {
        let forward = for_each_change(changes, &ticket.outbox, || {
            ticket.outbox.notify(outbox::notification(LIST_CHANGED, &Tagged::new(&ticket.id)));
        });
        tokio::select! {
            biased;
            () = ticket.cancelled.cancelled() => {}
            () = ending.cancelled() => {}
            () = forward, if accepted.tools_list_changed == Some(true) => {}
        }
        drop(place);
        let toolset = toolset.current();
        let mut result = Tagged { result_type: Some("complete"), ..Tagged::new(&ticket.id) };
        result.meta.server = Some(ServerInfo::of(&toolset));
        let result = outbox::success(&ticket.id, &result);
        ticket.answer(result);
    }))
}

/// Never resolves. While the client is behind, changes merge into one, and none is lost.
async fn for_each_change(mut changes: Changes, outbox: &SharedOutbox, tell: impl Fn()) {
    while changes.next().await {
        while outbox.is_congested() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        tell();
    }
    std::future::pending().await
}

/// The body of any message that belongs to a subscription.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tagged<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    result_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notifications: Option<&'a SubscriptionFilter>,
    #[serde(rename = "_meta")]
    meta: Tag<'a>,
}

#[derive(Serialize)]
struct Tag<'a> {
    #[serde(rename = "io.modelcontextprotocol/subscriptionId")]
    subscription: &'a Id,
    #[serde(
        rename = "io.modelcontextprotocol/serverInfo",
        skip_serializing_if = "Option::is_none"
    )]
    server: Option<ServerInfo<'a>>,
}

impl<'a> Tagged<'a> {
    fn new(subscription: &'a Id) -> Self {
        Self { result_type: None, notifications: None, meta: Tag { subscription, server: None } }
    }
}
