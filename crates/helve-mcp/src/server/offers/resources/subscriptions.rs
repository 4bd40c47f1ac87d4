//! The resources that a legacy session, or a modern `subscriptions/listen`, wants to hear of.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use helve_core::{Call, Caller, Context, ToolError, ToolResult, code};
use serde_json::{Value, json};

use super::methods::URI_BYTES;
use super::mounted::Lease;
use super::{Mounted, NOT_FOUND, ResourceUpdates, not_found};
use crate::Server;
use crate::protocol::{Revision, RpcError};
use crate::server::offers::errand::{self, refusal};
use crate::server::offers::incoming::{Incoming, Started};

pub(crate) const MOST_URIS: usize = 256;

#[derive(Clone, Default)]
pub(crate) struct Subscriptions(Arc<Mutex<BTreeMap<String, Subscription>>>);

struct Subscription {
    /// Only this source's word counts for the URI.
    source: Option<ResourceUpdates>,
    _lease: Option<Lease>,
}

impl Subscriptions {
    pub(in crate::server) fn uris(&self) -> Vec<String> {
        self.table().keys().cloned().collect()
    }

    /// The subscribed URIs that are `source`'s: all of them, or just `only`.
    pub(super) fn of(&self, source: &ResourceUpdates, only: Option<&str>) -> Vec<String> {
        let table = self.table();
        let theirs = table.iter().filter(|(uri, subscription)| {
            only.is_none_or(|only| only == *uri)
                && subscription.source.as_ref().is_some_and(|own| own.is(source))
        });
        theirs.map(|(uri, _)| uri.clone()).collect()
    }

    /// Subscribes to those of `uris` that exist for the caller.
    pub(in crate::server) async fn add_all(
        &self,
        uris: Vec<String>,
        server: &Server,
        caller: Option<Caller>,
    ) -> Result<(), RpcError> {
        let refuse = |error: &ToolError| refusal(error, None, Revision::V2026_07_28);
        if uris.len() > MOST_URIS {
            return Err(refuse(&too_many()));
        }
        let toolset = server.toolset.current();
        let mounts = Mounted::allowed(&toolset, caller.as_ref());
        let mut others = Vec::new();
        for uri in uris.into_iter().filter(|uri| uri.len() <= URI_BYTES) {
            match self.add_own(&uri, server, caller.as_ref()) {
                Some(added) => added.map_err(|error| refuse(&error))?,
                None => others.push(uri),
            }
        }
        if others.is_empty() || mounts.is_empty() {
            return Ok(());
        }
        let subscriptions = self.clone();
        let job = errand::job("resources.subscribe", move |context| {
            let (all, others, mounts) = (subscriptions.clone(), others.clone(), mounts.clone());
            async move {
                for uri in others {
                    match all.add_mounted(&uri, &mounts, &context).await {
                        Err(error) if error.code() != NOT_FOUND => return Err(error),
                        _ => {}
                    }
                }
                Ok(Value::Null)
            }
        });
        let call = caller.into_iter().fold(Call::new(job.name(), Value::Null), Call::caller);
        toolset.__aside(job).call(call).await.error().map(refuse).map_or(Ok(()), Err)
    }

    /// `None` if the URI is not one of the author's.
    fn add_own(
        &self,
        uri: &str,
        server: &Server,
        caller: Option<&Caller>,
    ) -> Option<ToolResult<()>> {
        server.offers.locate(uri, caller)?;
        Some(self.insert(uri, Subscription { source: server.offers.updates.clone(), _lease: None }))
    }

    async fn add_mounted(
        &self,
        uri: &str,
        mounts: &[Mounted],
        context: &Context,
    ) -> ToolResult<()> {
        for mount in mounts.iter().filter(|mount| mount.subscribes()) {
            match mount.subscribe(uri, context).await {
                Err(error) if error.code() == NOT_FOUND => {}
                lease => {
                    let source = Some(mount.updates().clone());
                    return self.insert(uri, Subscription { source, _lease: Some(lease?) });
                }
            }
        }
        Err(not_found(uri))
    }

    fn insert(&self, uri: &str, subscription: Subscription) -> ToolResult<()> {
        let mut table = self.table();
        if table.len() >= MOST_URIS && !table.contains_key(uri) {
            return Err(too_many());
        }
        table.insert(uri.to_owned(), subscription);
        Ok(())
    }

    fn table(&self) -> MutexGuard<'_, BTreeMap<String, Subscription>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn too_many() -> ToolError {
    let message = format!("subscriptions to resources are at their limit of {MOST_URIS}.");
    ToolError::new(code::BUSY, message)
}

pub(in crate::server::offers) fn subscribe(incoming: Incoming) -> Started {
    let (uri, session) = (incoming.uri()?, incoming.session);
    let subscriptions = session.resources.clone().unwrap_or_default();
    if let Some(added) = subscriptions.add_own(&uri, &session.server, incoming.caller) {
        return incoming.reply(added.map(|()| json!({})), Some(&uri));
    }
    let mounts = Mounted::allowed(&incoming.toolset, incoming.caller);
    let mut wanted = incoming.wanted();
    wanted.uri = Some(uri.clone());
    let job = errand::job("resources.subscribe", move |context| {
        let (all, uri, mounts) = (subscriptions.clone(), uri.clone(), mounts.clone());
        async move { all.add_mounted(&uri, &mounts, &context).await.map(|()| json!({})) }
    });
    incoming.run(job, String::new(), wanted)
}

pub(in crate::server::offers) fn unsubscribe(incoming: Incoming) -> Started {
    let uri = incoming.uri()?;
    if let Some(subscriptions) = &incoming.session.resources {
        subscriptions.table().remove(&uri);
    }
    incoming.reply(Ok(json!({})), None)
}
