//! A server's settings.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use helve_core::__private::ContentSource;
use helve_core::{Caller, CancellationToken, Run, Toolset, ToolsetHandle};

use super::asking::{HostLink, Key, Rounds};
use super::content::{LocalContent, Prompt, Resource, ResourceTemplate, ResourceUpdates};

/// Offers a toolset to MCP clients. Cheap to clone.
///
/// Given a [`ToolsetHandle`], it tells clients whenever the toolset is replaced.
#[derive(Debug, Clone)]
pub struct Server {
    pub(super) toolset: ToolsetHandle,
    pub(super) page_size: usize,
    pub(super) drain_timeout: Duration,
    pub(super) shutdown: CancellationToken,
    run: Run,
    cache_ttl: Duration,
    pub(super) state_keys: Vec<Key>,
    pub(super) content: Arc<LocalContent>,
    pub(super) host: Option<HostLink>,
    pub(super) task_only: Vec<String>,
}

impl Server {
    /// A server for a toolset, or for a handle to one.
    pub fn new(toolset: impl Into<ToolsetHandle>) -> Self {
        Self {
            toolset: toolset.into(),
            page_size: 1000,
            drain_timeout: Duration::from_secs(2),
            shutdown: CancellationToken::new(),
            run: Run::new(),
            cache_ttl: Duration::ZERO,
            state_keys: Vec::new(),
            content: Arc::default(),
            host: None,
            task_only: Vec::new(),
        }
    }

    /// Adds a resource.
    #[must_use]
    pub fn resource(mut self, resource: Resource) -> Self {
        Arc::make_mut(&mut self.content).resources.push(Arc::new(resource));
        self
    }

    /// Adds a family of resources. A URI goes to the first template that it fits.
    #[must_use]
    pub fn resource_template(mut self, template: ResourceTemplate) -> Self {
        Arc::make_mut(&mut self.content).templates.push(Arc::new(template));
        self
    }

    /// Lets clients subscribe to resources, and tells them whatever `updates` is told.
    #[must_use]
    pub fn resource_updates(mut self, updates: &ResourceUpdates) -> Self {
        Arc::make_mut(&mut self.content).updates = Some(updates.clone());
        self
    }

    /// Adds a prompt.
    #[must_use]
    pub fn prompt(mut self, prompt: Prompt) -> Self {
        Arc::make_mut(&mut self.content).prompts.push(Arc::new(prompt));
        self
    }

    /// How many items one page of a listing holds, at least one. The default, 1,000, spares most clients from paging.
    #[must_use]
    pub fn page_size(mut self, items: usize) -> Self {
        self.page_size = items.max(1);
        self
    }

    /// How long calls may go on after the end of input before they are cancelled. The default is 2 seconds.
    #[must_use]
    pub fn drain_timeout(mut self, timeout: Duration) -> Self {
        self.drain_timeout = timeout;
        self
    }

    /// Stops serving when `token` is cancelled. Running calls are cancelled at once, and answered.
    #[must_use]
    pub fn shutdown_on(mut self, token: CancellationToken) -> Self {
        self.shutdown = token;
        self
    }

    /// Makes each connection's run a [child](Run::child) of `run`, so that they all spend its budget.
    #[must_use]
    pub fn in_run(mut self, run: &Run) -> Self {
        self.run = run.clone();
        self
    }

    /// How long a 2026-07-28 client may reuse a listing. The default, zero, has it ask each time.
    ///
    /// A listing that can't vary by caller may then be kept by shared caches too.
    #[must_use]
    pub fn cache_ttl(mut self, ttl: Duration) -> Self {
        self.cache_ttl = ttl;
        self
    }

    /// Ties `link` to the client on stdio, so that remote servers with the same link can reach it.
    #[must_use]
    pub fn host_link(mut self, link: &HostLink) -> Self {
        self.host = Some(link.clone());
        self
    }

    /// Refuses a call of `tool`, which starts jobs, unless its client declares the tasks extension. By default such a
    /// client gets the job's id.
    #[must_use]
    pub fn require_tasks(mut self, tool: impl Into<String>) -> Self {
        self.task_only.push(tool.into());
        self
    }

    /// The toolset that is served.
    #[doc(hidden)]
    pub fn toolset(&self) -> &ToolsetHandle {
        &self.toolset
    }

    /// Whether no other process would accept this server's `requestState`.
    #[doc(hidden)]
    pub fn __lacks_state_key(&self) -> bool {
        super::asking::Keys::are_made_up(&self.state_keys)
    }

    /// A new [child](Run::child) of the server's [run](Self::in_run), for another host that serves beside it.
    #[doc(hidden)]
    pub fn new_run(&self) -> Run {
        self.run.child(Run::new().id())
    }

    /// Tells a modern client how long it may keep `result`, and whether others may be given it.
    pub(super) fn hint_caching(&self, result: &mut serde_json::Value, varies_by_caller: bool) {
        // JavaScript's integers end there.
        let millis = self.cache_ttl.as_millis().min((1 << 53) - 1) as u64;
        result["ttlMs"] = millis.into();
        result["cacheScope"] =
            if varies_by_caller || millis == 0 { "private" } else { "public" }.into();
    }

    /// Adds a key, of at least 32 random bytes, for the state that a 2026-07-28 client carries from a question to its
    /// answer. The first key signs, and what any of them signed is accepted.
    ///
    /// `HELVE_STATE_KEY` overrides these. With neither, the process makes up a key, and no other accepts its state.
    #[must_use]
    pub fn state_key(mut self, key: impl Into<Vec<u8>>) -> Self {
        self.state_keys.push(Key(key.into()));
        self
    }

    /// What a transport does before it serves: checks the definitions, and the keys.
    pub(super) fn prepare(&self) -> io::Result<Arc<Rounds>> {
        self.content.with(self.toolset.current().all_content_items()).check()?;
        Rounds::new(&self.state_keys)
    }

    /// The sources of resources and prompts for `caller`, in the order in which they are asked.
    pub(super) fn content_sources(
        &self,
        toolset: &Toolset,
        caller: Option<&Caller>,
    ) -> Vec<Arc<dyn ContentSource>> {
        let mut sources = toolset.content_sources(caller);
        sources.insert(0, Arc::new(self.content.with(toolset.content_items(caller))));
        sources
    }
}

impl From<Toolset> for Server {
    fn from(toolset: Toolset) -> Self {
        Self::new(toolset)
    }
}

impl From<ToolsetHandle> for Server {
    fn from(toolset: ToolsetHandle) -> Self {
        Self::new(toolset)
    }
}
