//! How an author tells of changes to resources.

use helve_core::__private::ContentChange;
use tokio::sync::broadcast::Sender;

/// A listener that is further behind than this is told that everything has changed.
const BACKLOG: usize = 256;

/// Tells a server's clients that resources have changed. Cheap to clone.
///
/// Give it to [`Server::resource_updates`](crate::Server::resource_updates), and a clone to whatever makes the changes. It reaches the clients of this
/// process only.
#[derive(Clone, Debug)]
pub struct ResourceUpdates(pub(crate) Sender<ContentChange>);

impl ResourceUpdates {
    /// One that no server listens to yet.
    pub fn new() -> Self {
        Self(Sender::new(BACKLOG))
    }

    /// Tells the clients that subscribed to exactly this URI to read it again. It never waits.
    pub fn changed(&self, uri: impl AsRef<str>) {
        self.send(ContentChange::Resource(uri.as_ref().into()));
    }

    /// Tells clients that resources have come or gone.
    pub fn list_changed(&self) {
        self.send(ContentChange::List);
    }

    fn send(&self, change: ContentChange) {
        // It fails only when nobody listens.
        drop(self.0.send(change));
    }
}

impl Default for ResourceUpdates {
    fn default() -> Self {
        Self::new()
    }
}
