//! One server's life: its start, its list changes, its restarts and its end.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::link::{CLOSED, Link, Request};
use super::{Catalog, Remote};
use crate::client::{Client, ClientError, ListChanges};

/// The time between two starts doubles from the first of these to the second, until a call is
/// answered.
const RESTART_PAUSE: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(5));
/// The least time between two listings, for a server that announces a change at each.
const RELIST_PAUSE: Duration = Duration::from_millis(250);

/// The one task that starts a server. So many waiting calls share one restart, and a call that
/// gives up does not abort it.
pub(super) struct Keeper {
    index: usize,
    link: Arc<Link>,
    catalog: Arc<Catalog>,
    requests: mpsc::UnboundedReceiver<Request>,
    /// The latest connection, from before it is listed, so that closing never misses one.
    client: Option<Client>,
    changes: Option<ListChanges>,
    started: Instant,
    listed: Instant,
}

impl Keeper {
    /// Returns once the first start has ended, well or not.
    pub(super) async fn spawn(
        index: usize,
        link: Arc<Link>,
        catalog: Arc<Catalog>,
        requests: mpsc::UnboundedReceiver<Request>,
    ) {
        let (now, closing) = (Instant::now(), link.closing.clone());
        let mut keeper = Self {
            index,
            link: link.clone(),
            catalog,
            requests,
            client: None,
            changes: None,
            started: now,
            listed: now,
        };
        tokio::spawn(async move {
            closing.run_until_cancelled(keeper.run()).await;
            keeper.link.set(Err(CLOSED.to_owned()));
            keeper.stop().await;
            // Only now are the requests dropped, which is what `Link::close` waits for.
            drop(keeper);
        });
        // The outcome is in the link.
        let _ = link.client().await;
    }

    async fn run(&mut self) {
        loop {
            let changed = async { self.changes.as_mut()?.next().await.then_some(()) };
            tokio::select! {
                Some(first) = self.requests.recv() => {
                    let connection = match self.link.live() {
                        Some(client) => Ok(client),
                        None if first.is_closed() => continue,
                        None => self.restart().await,
                    };
                    let waiting = std::iter::from_fn(|| self.requests.try_recv().ok());
                    for request in std::iter::once(first).chain(waiting) {
                        let _ = request.send(connection.clone());
                    }
                }
                Some(()) = changed => self.relist().await,
                else => return,
            }
        }
    }

    async fn restart(&mut self) -> Result<Client, String> {
        self.stop().await;
        if let Some(failures) = self.link.starts.fetch_add(1, Ordering::Relaxed).checked_sub(1) {
            let (first, longest) = RESTART_PAUSE;
            let pause = first.saturating_mul(2_u32.saturating_pow(failures)).min(longest);
            sleep_until(self.started + pause).await;
        }
        self.started = Instant::now();
        let connection = self.start().await.map_err(|error| error.to_string());
        self.link.set(connection.clone());
        if connection.is_err() {
            self.stop().await;
        }
        connection
    }

    async fn start(&mut self) -> Result<Client, ClientError> {
        let Remote { endpoint, timeout, .. } = &self.link.remote;
        let client = Client::builder(endpoint.clone())
            .connect_timeout(*timeout)
            .timeout(*timeout)
            .max_timeout(*timeout)
            .max_message_bytes(self.catalog.limits().message_bytes)
            .max_pages(self.catalog.limits().remote_pages)
            .max_tools(self.catalog.limits().remote_tools)
            .connect()
            .await?;
        self.client = Some(client.clone());
        // Before the listing, so that no change falls between the two.
        self.changes = Some(client.list_changes());
        self.list(&client).await?;
        Ok(client)
    }

    async fn relist(&mut self) {
        sleep_until(self.listed + RELIST_PAUSE).await;
        let Some(client) = self.link.live() else { return };
        if let Err(error) = self.list(&client).await {
            tracing::warn!(server = self.link.remote.name, %error, "listing the tools again failed");
            self.catalog.record_stale(self.index, &error.to_string());
        }
    }

    async fn list(&mut self, client: &Client) -> Result<(), ClientError> {
        let listing = client.list_all().await;
        self.listed = Instant::now();
        self.catalog.record(self.index, client, listing?);
        Ok(())
    }

    /// Even a connection that has ended may have left processes behind.
    async fn stop(&mut self) {
        self.changes = None;
        if let Some(client) = &self.client {
            client.close().await;
        }
        self.client = None;
    }
}
