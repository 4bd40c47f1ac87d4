//! What the connections of one listener share.

use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use axum::Router;
use helve_core::{CancellationToken, ToolsetHandle};
use hyper_util::service::TowerToHyperService;

use crate::hosts::http::HttpLimits;
use crate::hosts::http::guard::SameUser;

/// How long an idle connection stays open once the server closes. A request that was already on its
/// way arrives within it, and its answer tells the client to send no other.
pub(super) const IDLE_GRACE: Duration = Duration::from_secs(1);

/// What every connection sees.
pub(super) struct Shared {
    pub(super) router: TowerToHyperService<Router>,
    pub(super) limits: HttpLimits,
    pub(super) toolset: ToolsetHandle,
    pub(super) same_user: Option<SameUser>,
    pub(super) bytes_in_flight: AtomicUsize,
    /// Fires when no more connections are accepted.
    pub(super) closing: CancellationToken,
}
