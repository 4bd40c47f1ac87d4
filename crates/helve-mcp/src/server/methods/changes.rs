//! Tells the client of changes to tools, resources and prompts: unasked if it is a legacy one, else on its subscriptions.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{OptionFuture, join};
use helve_core::{Call, Changes};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::content::rpc_error;
use crate::protocol::{Meta, RpcError, ServerInfo, SubscriptionFilter, Tagged, frame, task};
use crate::server::in_flight::InFlightGuard;
use crate::server::outbox::SharedOutbox;
use crate::server::request::RequestContext;
use crate::server::session::{Pending, SUBSCRIPTIONS, Session};
use crate::server::subscriptions::Subscriptions;
use crate::server::watcher::Watcher;

const LIST_CHANGED: &str = "notifications/tools/list_changed";
const RESOURCES_CHANGED: &str = "notifications/resources/list_changed";
const PROMPTS_CHANGED: &str = "notifications/prompts/list_changed";
const RESOURCE_UPDATED: &str = "notifications/resources/updated";

/// Announces each change from now on, whenever the session is a legacy one. Never resolves.
pub(crate) fn announce(
    session: &Arc<Session>,
    outbox: &SharedOutbox,
) -> impl Future<Output = ()> + use<> {
    let changes = session.server.toolset.changes();
    let watcher = Watcher::new(&session.server, session.resources.clone().unwrap_or_default());
    let (session, outbox) = (Arc::clone(session), Arc::clone(outbox));
    async move {
        let notify = |method, uri: Option<&str>| {
            // A client that still awaits its handshake has listed nothing.
            if session.legacy().revision.is_some() && session.handshake.try_read().is_ok() {
                outbox.notify(frame::notification(method, &about(uri)));
            }
        };
        let tools = for_each_change(changes, &outbox, || notify(LIST_CHANGED, None));
        join(tools, for_each_update(watcher, &outbox, notify)).await;
    }
}

/// `subscriptions/listen`: an acknowledgement, then the changes, and a result when the session ends.
pub(crate) fn listen(context: RequestContext) -> Result<Pending, RpcError> {
    #[derive(Deserialize)]
    struct Listen {
        notifications: SubscriptionFilter,
    }
    let RequestContext { session, request, caller, .. } = context;
    let meta = Meta::of(request.params)?;
    let revision = context.revision(&meta)?;
    if !revision.is_modern() {
        return Err(RpcError::method_not_found(&request.method));
    }
    let asked = request.params.read::<Listen>("params")?.notifications;
    if asked.task_ids.is_some() && !meta.declares_tasks() {
        return Err(task::undeclared("A subscription to tasks"));
    }
    let sources = session.server.content_sources(&session.server.toolset.current(), caller);
    let offered = session.capabilities(&sources, revision);
    let mut accepted = asked.supported_by(&offered);
    let places =
        session.subscriptions.clone().ok_or_else(|| RpcError::method_not_found(&request.method))?;
    let place = places.try_acquire_owned().map_err(|_| {
        RpcError::new(
            RpcError::OVERLOADED,
            format!("Subscriptions are at their limit of {SUBSCRIPTIONS}. Cancel one."),
        )
    })?;
    let guard = context.admit()?;

    let (server, ending) = (Arc::clone(&session.server), session.ending.clone());
    let changes = server.toolset.changes();
    let uris = accepted.resource_subscriptions.take().unwrap_or_default();
    let (subscriptions, caller) = (Subscriptions::default(), caller.cloned());
    let wants_list = accepted.resources_list_changed == Some(true);
    let wants_prompts = accepted.prompts_list_changed == Some(true);
    let watcher = (wants_list || wants_prompts || !uris.is_empty())
        .then(|| Watcher::new(&server, subscriptions.clone()));
    // Which URIs are accepted is known only later, as a source may have to be asked.
    if uris.is_empty() {
        acknowledge(&guard, &accepted);
    }

    Ok(Box::pin(async move {
        let notify = |method, uri: Option<&str>| {
            if (method != RESOURCES_CHANGED || wants_list)
                && (method != PROMPTS_CHANGED || wants_prompts)
            {
                let params = Tagged::new(about(uri), &guard.id);
                guard.outbox.notify(frame::notification(method, &params));
            }
        };
        let forward = async {
            if !uris.is_empty() {
                let asking = subscriptions.add(uris, sources, caller.as_ref(), true);
                let failure = match asking {
                    Ok(Some(call)) => {
                        let call = caller.into_iter().fold(call, Call::caller);
                        server.toolset.current().call(call).await.error().cloned()
                    }
                    done => done.err(),
                };
                if let Some(error) = failure {
                    return rpc_error(&error, None, revision);
                }
                accepted.resource_subscriptions = Some(subscriptions.uris());
                acknowledge(&guard, &accepted);
            }
            let tools = (accepted.tools_list_changed == Some(true))
                .then(|| for_each_change(changes, &guard.outbox, || notify(LIST_CHANGED, None)));
            let resources = watcher.map(|watcher| for_each_update(watcher, &guard.outbox, notify));
            join(OptionFuture::from(tools), OptionFuture::from(resources)).await;
            std::future::pending().await
        };
        let refused = tokio::select! {
            biased;
            () = guard.cancelled.cancelled() => None,
            () = ending.cancelled() => None,
            error = forward => Some(error),
        };
        drop(place);
        if let Some(error) = refused {
            let answer = frame::failure(Some(&guard.id), &error);
            return guard.answer(answer);
        }
        let toolset = server.toolset.current();
        let result = Tagged {
            server: Some(ServerInfo::of(&toolset)),
            ..Tagged::new(json!({ "resultType": "complete" }), &guard.id)
        };
        let result = frame::success(&guard.id, &result);
        guard.answer(result);
    }))
}

fn about(uri: Option<&str>) -> Value {
    uri.map_or_else(|| json!({}), |uri| json!({ "uri": uri }))
}

fn acknowledge(guard: &InFlightGuard, accepted: &SubscriptionFilter) {
    let params = Tagged::new(json!({ "notifications": accepted }), &guard.id);
    guard.outbox.notify(frame::notification("notifications/subscriptions/acknowledged", &params));
}

/// Never resolves. While the client is behind, changes merge into one, and none is lost.
async fn for_each_change(mut changes: Changes, outbox: &SharedOutbox, notify: impl Fn()) {
    while changes.next().await {
        caught_up(outbox).await;
        notify();
    }
    std::future::pending().await
}

/// Never resolves. `notify` is given a notification's method, and the URI that it is about.
async fn for_each_update(
    mut watcher: Watcher,
    outbox: &SharedOutbox,
    notify: impl Fn(&'static str, Option<&str>),
) {
    let mut renewal = watcher.renewal();
    let renewed = async {
        loop {
            let uris = renewal.next().await;
            caught_up(outbox).await;
            // They may have changed between the two sources.
            uris.iter().for_each(|uri| notify(RESOURCE_UPDATED, Some(uri)));
        }
    };
    let heard = async {
        loop {
            let updates = watcher.next().await;
            caught_up(outbox).await;
            updates.changed.iter().for_each(|uri| notify(RESOURCE_UPDATED, Some(uri)));
            if updates.list_changed {
                notify(RESOURCES_CHANGED, None);
            }
            if updates.prompts_changed {
                notify(PROMPTS_CHANGED, None);
            }
        }
    };
    let ((), ()) = join(heard, renewed).await;
}

async fn caught_up(outbox: &SharedOutbox) {
    while outbox.is_congested() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
