//! News of resources, from whoever changes them to each client that listens.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::select_all;
use helve_core::Changes;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{Receiver, Sender};

use super::{Mounted, Subscriptions};
use crate::Server;

/// A listener that is further behind than this is told that everything has changed.
const BACKLOG: usize = 256;

/// Tells a server's clients that resources have changed. Cheap to clone.
///
/// Give it to [`Server::resource_updates`], and a clone to whatever makes the changes. It reaches the clients of this
/// process only.
#[derive(Clone, Debug)]
pub struct ResourceUpdates(Sender<Notice>);

#[derive(Clone, Debug)]
enum Notice {
    Changed(Arc<str>),
    ListChanged,
}

impl ResourceUpdates {
    /// One that no server listens to yet.
    pub fn new() -> Self {
        Self(Sender::new(BACKLOG))
    }

    /// Tells the clients that subscribed to exactly this URI to read it again. It never waits.
    pub fn changed(&self, uri: impl AsRef<str>) {
        self.send(Notice::Changed(uri.as_ref().into()));
    }

    /// Tells clients that resources have come or gone.
    pub fn list_changed(&self) {
        self.send(Notice::ListChanged);
    }

    fn send(&self, notice: Notice) {
        // It fails only when nobody listens.
        drop(self.0.send(notice));
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.0.same_channel(&other.0)
    }
}

impl Default for ResourceUpdates {
    fn default() -> Self {
        Self::new()
    }
}

/// What one client has yet to be told.
#[derive(Default)]
pub(in crate::server) struct News {
    pub(in crate::server) list_changed: bool,
    pub(in crate::server) changed: Vec<String>,
}

/// One client's ear on the author's updates, and on those of whatever is mounted.
pub(crate) struct Watcher {
    server: Arc<Server>,
    subscriptions: Subscriptions,
    replacements: Changes,
    sources: Vec<(ResourceUpdates, Receiver<Notice>)>,
}

impl Watcher {
    /// Hears all that happens from now on.
    pub(in crate::server) fn new(server: &Arc<Server>, subscriptions: Subscriptions) -> Self {
        let mut watcher = Self {
            server: server.clone(),
            subscriptions,
            replacements: server.toolset.changes(),
            sources: Vec::new(),
        };
        watcher.find_sources();
        watcher
    }

    /// Whether a source has come or gone.
    fn find_sources(&mut self) -> bool {
        let mounts = Mounted::all(&self.server.toolset.current());
        let all = || self.server.offers.updates.iter().chain(mounts.iter().map(Mounted::updates));
        let before = self.sources.len();
        self.sources.retain(|(known, _)| all().any(|source| source.is(known)));
        let kept = self.sources.len();
        for source in all() {
            if !self.sources.iter().any(|(known, _)| known.is(source)) {
                self.sources.push((source.clone(), source.0.subscribe()));
            }
        }
        kept != before || kept != self.sources.len()
    }

    /// Waits for the next event, which may be no news to this client.
    pub(in crate::server) async fn next(&mut self) -> News {
        let heard = async {
            if self.sources.is_empty() {
                return std::future::pending().await;
            }
            let waits = self.sources.iter_mut().map(|(_, notices)| notices.recv().boxed());
            let (notice, index, _) = select_all(waits).await;
            (notice, index)
        };
        let (notice, index) = tokio::select! {
            heard = heard => heard,
            true = self.replacements.next() => {
                return News { list_changed: self.find_sources(), changed: Vec::new() };
            }
        };
        let of = |only| self.subscriptions.of(&self.sources[index].0, only);
        let news = match &notice {
            Ok(Notice::Changed(uri)) => News { list_changed: false, changed: of(Some(uri)) },
            Ok(Notice::ListChanged) => News { list_changed: true, changed: Vec::new() },
            // It is never closed, as a sender is held here.
            Err(RecvError::Lagged(_) | RecvError::Closed) => {
                News { list_changed: true, changed: of(None) }
            }
        };
        // So that a busy source cannot starve the others.
        self.sources.rotate_left(index + 1);
        news
    }
}
