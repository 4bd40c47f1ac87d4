//! A bound on what all the calls of a process hold in memory together.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex, PoisonError},
};

use helve_core::{CancellationToken, ToolResult};

use super::lock::POLL;
use crate::{error, mutex::lock};

pub(crate) struct Allowance {
    total: u64,
    /// A call that needs no more than this is not counted, so that it never waits for a large one.
    small: u64,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    used: u64,
    /// The numbers of those who wait, first come first.
    waiting: VecDeque<u64>,
}

/// A part of an [`Allowance`], given back when dropped.
pub(crate) struct Share<'a>(&'a Allowance, u64);

impl Allowance {
    pub(crate) const fn new(total: u64, small: u64) -> Self {
        let state = Mutex::new(State { used: 0, waiting: VecDeque::new() });
        Self { total, small, state, changed: Condvar::new() }
    }

    /// Waits until `amount` is free. A call that needs more than the total runs alone.
    pub(crate) fn take(
        &self,
        amount: u64,
        cancel: &CancellationToken,
    ) -> ToolResult<Option<Share<'_>>> {
        if amount <= self.small {
            return Ok(None);
        }
        let (amount, mut state) = (amount.min(self.total), lock(&self.state));
        let own = state.waiting.back().map_or(0, |last| last + 1);
        state.waiting.push_back(own);
        while !cancel.is_cancelled()
            && (state.waiting[0] != own || state.used + amount > self.total)
        {
            state =
                self.changed.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        state.waiting.retain(|number| *number != own);
        self.changed.notify_all();
        error::check_cancelled(cancel)?;
        state.used += amount;
        Ok(Some(Share(self, amount)))
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).used -= self.1;
        self.0.changed.notify_all();
    }
}
