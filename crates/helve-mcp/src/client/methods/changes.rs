//! Hearing that a server's tools have changed.

use std::sync::atomic::Ordering;

use helve_core::{CancellationToken, Ran};
use serde_json::json;
use tokio::sync::watch;

use crate::client::backoff::Backoff;
use crate::client::connection::{Connection, RequestOptions};
use crate::client::{Client, ErrorKind};

/// Changes to a server's tools. Made by [`Client::list_changes`]; it does not keep the client open.
#[derive(Debug)]
pub struct ListChanges {
    changes: watch::Receiver<()>,
    closed: CancellationToken,
}

impl ListChanges {
    /// Waits until the tools may have changed; several changes in a row count as one. `false` once
    /// the connection is over.
    pub async fn next(&mut self) -> bool {
        tokio::select! {
            biased;
            () = self.closed.cancelled() => false,
            changed = self.changes.changed() => changed.is_ok(),
        }
    }
}

impl Client {
    /// Starts listening for changes to the tools, subscribing where the revision calls for it.
    ///
    /// Whenever a change could have gone unheard, as between a listing and the subscription or
    /// after a broken stream, one is reported.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn list_changes(&self) -> ListChanges {
        let connection = &self.0.connection;
        let router = &connection.router;
        let (changes, closed) = (router.changes.subscribe(), router.closed.clone());
        if self.0.server.tools_change {
            self.0.subscribed.call_once(|| {
                if connection.revision.is_modern() {
                    let subscription = subscribe(connection.clone());
                    tokio::spawn(closed.clone().run_until_cancelled_owned(subscription));
                } else {
                    connection.transport.listen();
                }
            });
        }
        ListChanges { changes, closed }
    }
}

async fn subscribe(connection: Connection) {
    let mut backoff = Backoff::new();
    loop {
        let params = json!({"notifications": {"toolsListChanged": true}});
        if let Err(error) =
            connection.request("subscriptions/listen", params, RequestOptions::default()).await
            && error.kind() == ErrorKind::Rpc
            && error.ran() == Ran::No
        {
            return tracing::debug!(%error, "the server refused a subscription");
        }
        connection.router.may_be_stale.store(true, Ordering::Relaxed);
        backoff.wait().await;
    }
}
