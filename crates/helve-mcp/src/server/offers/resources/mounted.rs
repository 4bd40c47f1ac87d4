//! The resources of a mounted server. They ride on its toolset, so they outlast merges and policy.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use helve_core::{Caller, Context, Tool, ToolError, ToolResult, Toolset, code};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{NOT_FOUND, ResourceUpdates, not_found};

const MOST_PAGES: usize = 1_000;
const UNSUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(5);

/// A mounted server, in JSON.
pub(crate) trait Upstream: Send + Sync {
    /// What it declared in `initialize`.
    fn capabilities(&self) -> &Value;

    /// Where its notifications arrive.
    fn updates(&self) -> &ResourceUpdates;

    /// A method or a resource that it does not have is a [`NOT_FOUND`].
    fn request<'a>(
        &'a self,
        method: &'static str,
        params: Value,
        context: Option<&'a Context>,
    ) -> BoxFuture<'a, ToolResult<Value>>;
}

/// An extension of each of a mount's tools, or of its toolset if it has none.
#[derive(Clone)]
pub(crate) struct Mounted {
    upstream: Arc<dyn Upstream>,
    /// How many clients are subscribed to each URI.
    holders: Arc<Mutex<HashMap<String, usize>>>,
}

impl Mounted {
    #[cfg(feature = "rmcp-3")]
    pub(crate) fn new(upstream: impl Upstream + 'static) -> Self {
        Self { upstream: Arc::new(upstream), holders: Arc::default() }
    }

    /// Whoever is kept from all of a mount's tools is kept from its resources.
    pub(in crate::server) fn allowed(toolset: &Toolset, caller: Option<&Caller>) -> Vec<Self> {
        Self::among(toolset.allowed(caller), toolset)
    }

    pub(super) fn all(toolset: &Toolset) -> Vec<Self> {
        Self::among(toolset.tools(), toolset)
    }

    fn among<'a>(tools: impl Iterator<Item = &'a Tool>, toolset: &'a Toolset) -> Vec<Self> {
        let mut seen = HashSet::new();
        let mounts = tools.filter_map(Tool::extension::<Self>).chain(toolset.__extensions());
        mounts.filter(|mount| seen.insert(Arc::as_ptr(&mount.holders))).cloned().collect()
    }

    pub(in crate::server) fn subscribes(&self) -> bool {
        self.upstream.capabilities()["resources"]["subscribe"] == true
    }

    pub(in crate::server) fn completes(&self) -> bool {
        self.upstream.capabilities()["completions"].is_object()
    }

    pub(super) fn updates(&self) -> &ResourceUpdates {
        self.upstream.updates()
    }

    pub(super) async fn resources(&self, context: &Context) -> ToolResult<Vec<Value>> {
        self.list("resources/list", "resources", context).await
    }

    pub(in crate::server) async fn templates(&self, context: &Context) -> ToolResult<Vec<Value>> {
        self.list("resources/templates/list", "resourceTemplates", context).await
    }

    async fn list(
        &self,
        method: &'static str,
        list: &str,
        context: &Context,
    ) -> ToolResult<Vec<Value>> {
        let (mut items, mut cursors, mut params) = (Vec::new(), HashSet::new(), Value::Null);
        loop {
            let mut page = self.upstream.request(method, params, Some(context)).await?;
            items.append(page[list].as_array_mut().unwrap_or(&mut Vec::new()));
            let Some(cursor) = page["nextCursor"].as_str() else { return Ok(items) };
            params = json!({ "cursor": cursor });
            if !cursors.insert(cursor.to_owned()) || cursors.len() >= MOST_PAGES {
                let message = format!(
                    "a mounted server's listing repeats a cursor, or has over {MOST_PAGES} pages."
                );
                return Err(ToolError::new(code::UNAVAILABLE, message));
            }
        }
    }

    pub(super) async fn read(&self, uri: &str, context: &Context) -> ToolResult<Value> {
        let params = json!({ "uri": uri });
        let mut result = self.upstream.request("resources/read", params, Some(context)).await?;
        if result["contents"].as_array().is_none_or(Vec::is_empty) {
            return Err(not_found(uri));
        }
        // The rest belongs to one era, and is ours to add.
        if let Some(members) = result.as_object_mut() {
            members.retain(|key, _| key == "contents" || key == "_meta");
        }
        Ok(result)
    }

    /// `None` if it does not complete.
    pub(in crate::server) async fn complete(
        &self,
        params: Value,
        context: &Context,
    ) -> ToolResult<Option<Value>> {
        match self.upstream.request("completion/complete", params, Some(context)).await {
            Ok(result) => Ok(Some(json!({ "completion": result["completion"] }))),
            Err(error) if error.code() == NOT_FOUND => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The server hears of every subscriber, so that it may refuse one.
    pub(super) async fn subscribe(&self, uri: &str, context: &Context) -> ToolResult<Lease> {
        // Counted first, so that no unsubscribing can come between, and so that a dropped request is undone.
        *self.holders.lock().await.entry(uri.to_owned()).or_default() += 1;
        let lease = Lease { mount: self.clone(), uri: uri.to_owned() };
        self.upstream.request("resources/subscribe", json!({ "uri": uri }), Some(context)).await?;
        Ok(lease)
    }
}

/// One client's share in a subscription. The server is unsubscribed when the last is dropped.
pub(super) struct Lease {
    mount: Mounted,
    uri: String,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let (mount, uri) = (self.mount.clone(), std::mem::take(&mut self.uri));
        runtime.spawn(async move {
            let mut holders = mount.holders.lock().await;
            let Some(count) = holders.get_mut(&uri) else { return };
            *count -= 1;
            if *count == 0 {
                holders.remove(&uri);
                let leaving =
                    mount.upstream.request("resources/unsubscribe", json!({ "uri": uri }), None);
                // If it fails, the server goes on sending updates that nobody is told of.
                drop(tokio::time::timeout(UNSUBSCRIBE_TIMEOUT, leaving).await);
            }
        });
    }
}
