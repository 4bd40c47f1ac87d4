//! The serving loop: accept, then drain.

mod activity;
mod body;
mod connection;
mod shared;
mod socket;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use axum::Router;
use helve_core::{CancellationToken, ToolsetHandle};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::shared::{IDLE_GRACE, Shared};
use super::guard::SameUser;
use super::{Http, HttpLimits, plain};

/// The pause after a failure to accept, such as for lack of descriptors, which would only repeat.
const BACK_OFF: Duration = Duration::from_millis(100);
/// How many connections over the limit are told so at once. Any more are closed without a word.
const REFUSALS: usize = 64;

struct Connections {
    shared: Arc<Shared>,
    tasks: JoinSet<()>,
    places: Arc<Semaphore>,
    refusals: Arc<Semaphore>,
}

impl Http {
    /// Serves HTTP/1.1 on `listener` until `shutdown` completes, and then drains: it stops
    /// accepting, answers what has been asked, and runs the tools' clean-ups.
    ///
    /// # Errors
    ///
    /// If the guard does not allow the listener's address, or a limit is not usable. Nothing that
    /// a client does is an error, and neither is a failure to accept a connection.
    pub async fn serve(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let http = self.listening_on(listener.local_addr()?)?;
        serve(&http, listener, shutdown).await;
        Ok(())
    }
}

async fn serve(http: &Http, listener: TcpListener, shutdown: impl Future<Output = ()>) {
    let HttpLimits { drain_delay, drain_timeout, .. } = http.limits;
    let (router, toolset) = (http.router().fallback(plain::no_route), http.toolset().clone());
    let mut connections = Connections::new(router, http.limits.clone(), toolset, http.same_user());
    let stop = async {
        shutdown.await;
        http.draining().cancel();
        sleep(drain_delay).await;
    };
    connections.accept(&listener, stop).await;
    connections.close(listener);

    let overdue = async {
        if drain_timeout.is_zero() {
            std::future::pending::<()>().await;
        }
        sleep(drain_timeout).await;
        tracing::warn!("calls outlasted the drain timeout, and are cancelled");
        http.run().cancel();
        // Time for handlers to stop, and for their clients to be told.
        let grace = http.toolset().current().limits().grace.saturating_add(IDLE_GRACE);
        helve_core::__private::grace_period(grace).await;
    };
    let drained = async {
        // MCP takes requests for as long as the idle connections do.
        let _ = timeout(IDLE_GRACE, connections.ended()).await;
        tokio::join!(http.drain_mcp(), connections.ended());
    };
    tokio::select! {
        () = drained => {}
        () = overdue => {}
    }
    connections.tasks.shutdown().await;
    http.drain().await;
}

/// Serves another host's routes within the default limits, until this is dropped. `guard` is the
/// one among them that tells users apart.
#[cfg(feature = "inspector")]
pub(in crate::hosts) async fn routes(
    router: Router,
    guard: super::Guard,
    toolset: ToolsetHandle,
    listener: TcpListener,
) {
    let mut connections =
        Connections::new(router, HttpLimits::default(), toolset, guard.same_user());
    connections.accept(&listener, std::future::pending()).await;
}

impl Connections {
    fn new(
        router: Router,
        limits: HttpLimits,
        toolset: ToolsetHandle,
        same_user: Option<SameUser>,
    ) -> Self {
        Self {
            tasks: JoinSet::new(),
            places: Arc::new(Semaphore::new(limits.connections.min(Semaphore::MAX_PERMITS))),
            refusals: Arc::new(Semaphore::new(REFUSALS)),
            shared: Arc::new(Shared {
                router: TowerToHyperService::new(router),
                limits,
                toolset,
                same_user,
                bytes_in_flight: AtomicUsize::new(0),
                closing: CancellationToken::new(),
            }),
        }
    }

    async fn accept(&mut self, listener: &TcpListener, stop: impl Future<Output = ()>) {
        let mut stop = pin!(stop);
        loop {
            tokio::select! {
                biased;
                () = &mut stop => return,
                Some(_) = self.tasks.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok((stream, peer)) => self.start(stream, peer),
                    Err(error) if is_about_one_client(error.kind()) => {}
                    Err(error) => {
                        tracing::warn!(%error, "could not accept a connection");
                        sleep(BACK_OFF).await;
                    }
                },
            }
        }
    }

    /// Closes the listener, but first takes the connections that the system has accepted for us:
    /// their clients have sent requests, and closing would reset them.
    fn close(&mut self, listener: TcpListener) {
        self.shared.closing.cancel();
        let Ok(listener) = listener.into_std() else { return };
        let waiting = std::iter::from_fn(|| listener.accept().ok());
        let waiting: Vec<_> = waiting.take(self.shared.limits.connections).collect();
        drop(listener);
        for (stream, peer) in waiting {
            if let Ok(stream) =
                stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream))
            {
                self.start(stream, peer);
            }
        }
    }

    fn start(&mut self, stream: TcpStream, peer: SocketAddr) {
        let take = |places: &Arc<Semaphore>| Arc::clone(places).try_acquire_owned().ok();
        let place = take(&self.places);
        let is_admitted = place.is_some();
        let Some(place) = place.or_else(|| take(&self.refusals)) else { return };
        let shared = Arc::clone(&self.shared);
        self.tasks.spawn(async move {
            connection::serve(stream, peer, shared, is_admitted).await;
            drop(place);
        });
    }

    async fn ended(&mut self) {
        while self.tasks.join_next().await.is_some() {}
    }
}

fn is_about_one_client(kind: ErrorKind) -> bool {
    matches!(
        kind,
        ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset | ErrorKind::ConnectionRefused
    )
}
