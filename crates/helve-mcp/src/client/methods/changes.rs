//! Hearing that a server's tools have changed.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use helve_core::{CancellationToken, Ran};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::client::session::{Extras, Session};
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
        let session = &self.0.session;
        let router = session.link.router();
        let (changes, closed) = (router.changes.subscribe(), router.closed.clone());
        if self.0.greeting.capability("tools")["listChanged"] == true {
            self.0.subscribed.call_once(|| {
                if session.is_modern {
                    let subscription = subscribe(Arc::clone(session));
                    tokio::spawn(closed.clone().run_until_cancelled_owned(subscription));
                } else if let Some(http) = session.link.http() {
                    http.listen();
                }
            });
        }
        ListChanges { changes, closed }
    }
}

async fn subscribe(session: Arc<Session>) {
    let mut backoff = Backoff::new();
    loop {
        let params = json!({"notifications": {"toolsListChanged": true}});
        if let Err(error) = session.request("subscriptions/listen", params, Extras::default()).await
            && error.kind() == ErrorKind::Rpc
            && error.ran() == Ran::No
        {
            return tracing::debug!(%error, "the server refused a subscription");
        }
        session.link.router().may_be_stale.store(true, Ordering::Relaxed);
        backoff.wait().await;
    }
}

/// The pause before a stream is opened again. It grows while the stream keeps ending early.
pub(crate) struct Backoff {
    pause: Duration,
    opened: Instant,
}

impl Backoff {
    const LEAST: Duration = Duration::from_millis(250);
    const MOST: Duration = Duration::from_secs(30);

    pub(crate) fn new() -> Self {
        Self { pause: Self::LEAST, opened: Instant::now() }
    }

    pub(crate) async fn wait(&mut self) {
        if self.opened.elapsed() > Self::MOST {
            self.pause = Self::LEAST;
        }
        tokio::time::sleep(self.pause).await;
        *self = Self { pause: (self.pause * 2).min(Self::MOST), opened: Instant::now() };
    }
}
