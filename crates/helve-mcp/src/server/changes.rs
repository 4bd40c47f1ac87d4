//! Tells the client of changes to tools and resources: unasked if it is a legacy one, else on its subscriptions.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{OptionFuture, join};
use helve_core::Changes;
use rmcp::ErrorData;
use rmcp::model::SubscriptionFilter;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::arrival::Arrival;
use super::handshake::{self, ServerInfo};
use super::in_flight::{OVERLOADED, Ticket};
use super::message::Id;
use super::meta::Meta;
use super::offers::{Subscriptions, Watcher};
use super::outbox::{self, SharedOutbox};
use super::session::{Pending, Session, method_not_found};

/// How many subscriptions one session may hold open.
pub(super) const SUBSCRIPTIONS: usize = 64;
const LIST_CHANGED: &str = "notifications/tools/list_changed";
const RESOURCES_CHANGED: &str = "notifications/resources/list_changed";
const RESOURCE_UPDATED: &str = "notifications/resources/updated";

/// Announces each change from now on, whenever the session is a legacy one. Never resolves.
pub(super) fn announce(
    session: &Arc<Session>,
    outbox: &SharedOutbox,
) -> impl Future<Output = ()> + use<> {
    let changes = session.server.toolset.changes();
    let watcher = Watcher::new(&session.server, session.resources.clone().unwrap_or_default());
    let (session, outbox) = (Arc::clone(session), Arc::clone(outbox));
    async move {
        let tell = |method, uri: Option<&str>| {
            if session.legacy().revision.is_some() {
                let params = uri.map_or_else(|| json!({}), |uri| json!({ "uri": uri }));
                outbox.notify(outbox::notification(method, &params));
            }
        };
        let tools = for_each_change(changes, &outbox, || tell(LIST_CHANGED, None));
        join(tools, for_each_update(watcher, &outbox, tell)).await;
    }
}

/// `subscriptions/listen`: an acknowledgement, then the changes, and a result when the session ends.
pub(super) fn listen(arrival: Arrival) -> Result<Pending, ErrorData> {
    #[derive(Deserialize)]
    struct Listen {
        notifications: SubscriptionFilter,
    }
    let Arrival { session, request, caller, .. } = arrival;
    let negotiated = session.legacy().revision;
    if !Meta::of(request.params)?.revision(negotiated)?.is_modern() {
        return Err(method_not_found(&request.method));
    }
    let offered = handshake::capabilities(session, &session.server.toolset.current(), caller, true);
    let mut accepted =
        request.params.read::<Listen>("params")?.notifications.supported_by(&offered);
    let places = session.subscriptions.clone().ok_or_else(|| method_not_found(&request.method))?;
    let place = places.try_acquire_owned().map_err(|_| {
        ErrorData::new(
            OVERLOADED,
            format!("Subscriptions are at their limit of {SUBSCRIPTIONS}. Cancel one."),
            None,
        )
    })?;
    let ticket = arrival.admit()?;

    let (server, ending) = (Arc::clone(&session.server), session.ending.clone());
    let changes = server.toolset.changes();
    let uris = accepted.resource_subscriptions.take().unwrap_or_default();
    let (subscriptions, caller) = (Subscriptions::default(), caller.cloned());
    let wants_list = accepted.resources_list_changed == Some(true);
    let watcher =
        (wants_list || !uris.is_empty()).then(|| Watcher::new(&server, subscriptions.clone()));
    // Which URIs are accepted is known only later, as a mounted server may have to be asked.
    if uris.is_empty() {
        acknowledge(&ticket, &accepted);
    }

    Ok(Box::pin(async move {
        let tell = |method, uri: Option<&str>| {
            if method != RESOURCES_CHANGED || wants_list {
                let params = Tagged { uri, ..Tagged::new(&ticket.id) };
                ticket.outbox.notify(outbox::notification(method, &params));
            }
        };
        let forward = async {
            if !uris.is_empty() {
                if let Err(error) = subscriptions.add_all(uris, &server, caller).await {
                    return error;
                }
                accepted.resource_subscriptions = Some(subscriptions.uris());
                acknowledge(&ticket, &accepted);
            }
            let tools = (accepted.tools_list_changed == Some(true))
                .then(|| for_each_change(changes, &ticket.outbox, || tell(LIST_CHANGED, None)));
            let resources = watcher.map(|watcher| for_each_update(watcher, &ticket.outbox, tell));
            join(OptionFuture::from(tools), OptionFuture::from(resources)).await;
            std::future::pending().await
        };
        let refused = tokio::select! {
            biased;
            () = ticket.cancelled.cancelled() => None,
            () = ending.cancelled() => None,
            error = forward => Some(error),
        };
        drop(place);
        if let Some(error) = refused {
            let refusal = outbox::failure(Some(&ticket.id), &error);
            return ticket.answer(refusal);
        }
        let toolset = server.toolset.current();
        let mut result = Tagged { result_type: Some("complete"), ..Tagged::new(&ticket.id) };
        result.meta.server = Some(ServerInfo::of(&toolset));
        let result = outbox::success(&ticket.id, &result);
        ticket.answer(result);
    }))
}

fn acknowledge(ticket: &Ticket, accepted: &SubscriptionFilter) {
    let params = Tagged { notifications: Some(accepted), ..Tagged::new(&ticket.id) };
    ticket.outbox.notify(outbox::notification("notifications/subscriptions/acknowledged", &params));
}

/// Never resolves. While the client is behind, changes merge into one, and none is lost.
async fn for_each_change(mut changes: Changes, outbox: &SharedOutbox, tell: impl Fn()) {
    while changes.next().await {
        caught_up(outbox).await;
        tell();
    }
    std::future::pending().await
}

/// Never resolves. `tell` is given a notification's method, and the URI that it is about.
async fn for_each_update(
    mut watcher: Watcher,
    outbox: &SharedOutbox,
    tell: impl Fn(&'static str, Option<&str>),
) {
    loop {
        let news = watcher.next().await;
        caught_up(outbox).await;
        news.changed.iter().for_each(|uri| tell(RESOURCE_UPDATED, Some(uri)));
        if news.list_changed {
            tell(RESOURCES_CHANGED, None);
        }
    }
}

async fn caught_up(outbox: &SharedOutbox) {
    while outbox.is_congested() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// The body of any message that belongs to a subscription.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tagged<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    result_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notifications: Option<&'a SubscriptionFilter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<&'a str>,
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
        Self {
            result_type: None,
            notifications: None,
            uri: None,
            meta: Tag { subscription, server: None },
        }
    }
}
