//! The inspector: a page on loopback on which to try tools and follow their calls.
//!
//! The page's own source is in this crate's folder `inspector`. It reads `/api`, where only
//! `/api/changes` ever waits, so that a page needs one lasting connection and the server keeps
//! nothing for any page.

mod access;
mod assets;
mod calls;
mod catalog;
mod content;
mod copy;
mod jobs;
mod journal;
mod questions;
mod reply;
mod shared;
mod tool;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use helve_core::__private::Masker;
use helve_core::{Run, ToolsetHandle};
use helve_mcp::Server;
use tokio::net::TcpListener;

use self::access::Access;
pub(crate) use self::access::Addresses;
use self::journal::Journal;
use self::shared::Shared;
use super::http::serve;

/// An inspector that does not listen yet.
pub(crate) struct Inspector {
    journal: Arc<Journal>,
    run: Run,
    program: Vec<String>,
    /// That of the page's calls. It owns their jobs, so no agent must be able to guess it.
    session: String,
}

impl Inspector {
    /// The page's calls belong to `run`. `program` has the words before the command in a shell
    /// command that reaches the same tools.
    pub(crate) fn new(run: &Run, program: Vec<String>) -> Self {
        let session = format!("inspector_{}", uuid::Uuid::new_v4().simple());
        Self { journal: Arc::default(), run: run.clone(), program, session }
    }

    /// The same tools, whose calls are listed on the page, whichever host makes them.
    pub(crate) fn monitor(&self, handle: &ToolsetHandle) -> ToolsetHandle {
        let (journal, own) = (Arc::clone(&self.journal), self.session.clone());
        handle.map(move |toolset| {
            let (journal, masker) = (Arc::clone(&journal), Masker::of(&toolset));
            let own = own.clone();
            toolset.__monitored(move |name, caller, session| {
                let caller = match (caller, session) {
                    (Some(caller), _) => caller.id().to_owned(),
                    (None, Some(session)) if session == own => journal::OWN_CALLER.to_owned(),
                    (None, Some(session)) => format!("agent {session}"),
                    (None, None) => "agent".to_owned(),
                };
                Box::new(journal.begin(name, &caller, masker.clone()))
            })
        })
    }

    /// Serves the page for `server` on a free port, for as long as the runtime lasts.
    pub(crate) async fn start(self, server: Server) -> io::Result<Addresses> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let access = Access::new(listener.local_addr()?).map_err(io::Error::other)?;
        let toolset = server.toolset().clone();
        let shared =
            Arc::new(Shared::new(server, self.journal, self.run, self.program, self.session));
        let router = access.wrap(api(Arc::clone(&shared)), assets::routes());
        tokio::spawn(catalog::follow(shared));
        tokio::spawn(serve::routes(router, access.local_guard(), toolset, listener));
        Ok(access.addresses())
    }
}

fn api(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/api/catalog", get(catalog::list))
        .route("/api/tool", get(tool::detail))
        .route("/api/changes", get(calls::changes))
        .route("/api/check", post(calls::check))
        .route("/api/calls", post(calls::start))
        .route("/api/calls/{id}", get(calls::detail))
        .route("/api/calls/{id}/cancel", post(calls::cancel))
        .route("/api/questions/{id}", post(calls::answer))
        .route("/api/content", get(content::list))
        .route("/api/jobs", get(jobs::list))
        .route("/api/jobs/{id}", get(jobs::detail))
        .route("/api/jobs/{id}/cancel", post(jobs::cancel))
        .route("/api/jobs/{id}/answer", post(jobs::answer))
        .with_state(shared)
}
