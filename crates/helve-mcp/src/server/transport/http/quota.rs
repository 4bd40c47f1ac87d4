//! Counts what clients hold open, in all and by caller.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;
use helve_core::Caller;

use super::rejection::Rejection;

#[derive(Clone, Copy)]
pub(super) struct Caps {
    pub(super) total: usize,
    pub(super) per_caller: usize,
}

#[derive(Default)]
pub(super) struct Quota(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    total: usize,
    by_caller: HashMap<Option<String>, usize>,
}

/// One of the things counted, until it is dropped.
pub(super) struct Place {
    quota: Arc<Quota>,
    owner: Option<String>,
}

impl Quota {
    /// A rejection calls the things `what`.
    pub(super) fn take(
        self: &Arc<Self>,
        caller: Option<&Caller>,
        caps: Caps,
        what: &str,
    ) -> Result<Place, Rejection> {
        let owner = caller.map(|caller| caller.id().to_owned());
        let Caps { total, per_caller } = caps;
        let mut counts = self.counts();
        if counts.by_caller.get(&owner).copied().unwrap_or(0) >= per_caller {
            let message = format!("Your {what} are at their limit of {per_caller}. End one.");
            return Err(Rejection::overloaded(StatusCode::TOO_MANY_REQUESTS, message));
        }
        if counts.total >= total {
            let message = format!("The server's {what} are at their limit of {total}. Try later.");
            return Err(Rejection::overloaded(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        counts.total += 1;
        *counts.by_caller.entry(owner.clone()).or_default() += 1;
        Ok(Place { quota: Arc::clone(self), owner })
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Place {
    pub(super) fn belongs_to(&self, caller: Option<&Caller>) -> bool {
        self.owner.as_deref() == caller.map(Caller::id)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut counts = self.quota.counts();
        counts.total -= 1;
        match counts.by_caller.get_mut(&self.owner) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(counts.by_caller.remove(&self.owner)),
        }
    }
}
