//! The host: which routes there are, and how they end.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use helve_core::{CancellationToken, Run, ToolResult, ToolsetHandle};
use helve_mcp::{Server, StreamableHttp};
use tokio_util::task::TaskTracker;

use super::guard::SameUser;
use super::plain::status::Statuses;
use super::plain::{self, Plain};
use super::{Guard, HttpLimits, openapi};

/// Offers a toolset over HTTP. Clones share their sessions and their running calls.
#[derive(Clone, Debug)]
pub struct Http {
    mcp: StreamableHttp,
    guard: Guard,
    pub(super) limits: HttpLimits,
    plain: Arc<Plain>,
}

impl Http {
    /// The routes for a toolset, a handle to one, or an MCP [`Server`], behind [`Guard::new`].
    ///
    /// Calls on every route spend the budget of the server's [run](Server::in_run), if it has one.
    pub fn new(server: impl Into<Server>) -> Self {
        let server: Server = server.into();
        // A run of our own, so that ending it leaves the author's alone.
        let run = server.new_run();
        let plain = Plain {
            toolset: server.toolset().clone(),
            calls: TaskTracker::new(),
            draining: CancellationToken::new(),
            statuses: Statuses::default(),
            run,
        };
        Self {
            mcp: StreamableHttp::new(server.in_run(&plain.run)),
            guard: Guard::new(),
            limits: HttpLimits::default(),
            plain: Arc::new(plain),
        }
    }

    /// Who may call, and from where.
    #[must_use]
    pub fn guard(mut self, guard: Guard) -> Self {
        self.guard = guard;
        self
    }

    /// The status with which the plain routes answer a tool's error of this code.
    ///
    /// Unless set here, `denied` and `forbidden` are 403, `not_found` is 404, `conflict` and
    /// `already_exists` are 409, `failed` is 500, and a code of your own is 400. The pipeline's own
    /// refusals keep their statuses.
    ///
    /// # Errors
    /// `status` is not from 400 to 599, or is one of 401, 405, 407, 426 and 503, which make claims
    /// that only the server can make.
    pub fn status(mut self, code: impl Into<String>, status: u16) -> ToolResult<Self> {
        Arc::make_mut(&mut self.plain).statuses.set(code.into(), status)?;
        Ok(self)
    }

    /// Adjusts `/mcp`, as in `.mcp(|mcp| mcp.sessionless(true))`.
    #[must_use]
    pub fn mcp(mut self, adjust: impl FnOnce(StreamableHttp) -> StreamableHttp) -> Self {
        self.mcp = adjust(self.mcp);
        self
    }

    /// Adjusts the limits of [`serve`](Self::serve). An operator's variables override them.
    #[must_use]
    pub fn limits(mut self, adjust: impl FnOnce(&mut HttpLimits)) -> Self {
        adjust(&mut self.limits);
        self
    }

    /// Every route, behind the guard, to [`nest`](Router::nest) or [`merge`](Router::merge).
    ///
    /// Other paths stay the application's, and so do connections: [`HttpLimits`] hold only under
    /// [`serve`](Self::serve).
    pub fn router(&self) -> Router {
        let protected = plain::protected(&self.plain)
            .merge(openapi::route(Arc::clone(&self.plain), self.guard.security_scheme()))
            .merge(self.mcp.router());
        self.guard.wrap(
            protected,
            plain::open(&self.plain),
            self.toolset().current().store().cloned(),
        )
    }

    /// Ends a mounted [router](Self::router): `/health` goes unready, MCP's idle streams end,
    /// running calls finish, and the tools' clean-ups run. Later calls answer `aborted`.
    ///
    /// It waits as long as the calls take. [`serve`](Self::serve) does this by itself.
    pub async fn drain(&self) {
        self.plain.draining.cancel();
        self.plain.calls.close();
        tokio::join!(self.mcp.drain(), self.plain.calls.wait());
        self.plain.run.close().await;
    }

    /// This host as it is to serve `address`, or why it cannot.
    pub(crate) fn listening_on(mut self, address: SocketAddr) -> io::Result<Self> {
        let refuse = |reason: String| io::Error::new(io::ErrorKind::InvalidInput, reason);
        self.mcp.check()?;
        self.guard = self.guard.listening_on(address).map_err(|error| refuse(error.to_string()))?;
        self.limits = self.limits.with_environment().map_err(refuse)?;
        Ok(self)
    }

    pub(super) fn toolset(&self) -> &ToolsetHandle {
        &self.plain.toolset
    }

    pub(super) fn same_user(&self) -> Option<SameUser> {
        self.guard.same_user()
    }

    pub(super) fn run(&self) -> &Run {
        &self.plain.run
    }

    pub(super) fn draining(&self) -> &CancellationToken {
        &self.plain.draining
    }

    /// Ends the MCP streams that wait for news, which would hold their connections for ever.
    pub(super) async fn drain_mcp(&self) {
        self.mcp.drain().await;
    }
}
