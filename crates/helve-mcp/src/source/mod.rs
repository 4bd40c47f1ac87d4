//! MCP servers as a source of tools.
//!
//! Each server has a [`keeper`] task, which starts it, lists it and starts it again. The
//! [`catalog`] makes one toolset of their listings, under the [`names`] it gives, and each tool's
//! handler [`relay`]s its call.

mod catalog;
mod keeper;
mod link;
mod names;
mod relay;
mod remote;
mod status;

use std::fmt;
use std::sync::Arc;

use futures_util::future::join_all;
use helve_core::ToolsetHandle;

use catalog::Catalog;
use keeper::Keeper;
use link::Link;
pub use remote::Remote;
pub use status::Status;

/// Connected MCP servers, and their tools as one toolset.
///
/// Dropping it stops the servers, so keep it for as long as the tools are in use.
#[must_use = "dropping this stops the servers"]
pub struct Remotes {
    catalog: Arc<Catalog>,
    links: Vec<Arc<Link>>,
}

impl Remotes {
    /// Connects to all the servers at once, and lists their tools.
    ///
    /// A server or a tool that cannot be used is left out, with a [warning](Self::warnings).
    pub async fn connect(remotes: impl IntoIterator<Item = Remote>) -> Self {
        let (links, requests): (Vec<_>, Vec<_>) = remotes.into_iter().map(Link::new).unzip();
        let remotes = Self { catalog: Arc::new(Catalog::new(&links)), links };
        let keepers = remotes.links.iter().zip(requests).enumerate();
        join_all(keepers.map(|(index, (link, requests))| {
            Keeper::spawn(index, link.clone(), remotes.catalog.clone(), requests)
        }))
        .await;
        remotes.catalog.open();
        remotes
    }

    /// The tools. The toolset is replaced whenever a server's list changes.
    pub fn handle(&self) -> ToolsetHandle {
        self.catalog.handle().clone()
    }

    /// Compiles every schema, now and after each change, and leaves out the tools of those that
    /// fail, with a warning. Do this before showing the tools to anyone.
    ///
    /// Without it a schema is compiled when its tool is first called, and one that fails answers
    /// `unavailable`.
    pub fn verify(&self) {
        self.catalog.verify();
    }

    /// How each server is doing, in the order given.
    pub fn statuses(&self) -> Vec<Status> {
        self.catalog.statuses()
    }

    /// What is left out at present, and why. Each names its server, and may have several lines.
    pub fn warnings(&self) -> Vec<String> {
        self.catalog.warnings()
    }

    /// Stops every server, and waits until they are gone. Later calls answer `unavailable`.
    pub async fn close(&self) {
        join_all(self.links.iter().map(|link| link.close())).await;
    }
}

impl Drop for Remotes {
    fn drop(&mut self) {
        self.links.iter().for_each(|link| link.abandon());
    }
}

impl fmt::Debug for Remotes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remotes").field(&self.statuses()).finish()
    }
}
