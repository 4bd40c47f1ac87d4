//! A [`Run`] for each `run_id`. No message ends a run, so the longest idle makes room for a new one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use helve_core::Run;
use tokio::task::JoinSet;

/// How many runs stay open with no call or job under way. The pipeline bounds those that have one.
const MAX_RUNS: usize = 1024;

#[derive(Debug)]
pub(super) struct Runs {
    /// The parent of them all. It has the budget.
    root: Run,
    table: Mutex<Table>,
}

#[derive(Debug, Default)]
struct Table {
    /// Each with the turn of its last use. A call under way holds the `Arc`.
    open: HashMap<String, (Arc<Run>, u64)>,
    turn: u64,
    closing: JoinSet<()>,
}

impl Runs {
    pub(super) fn under(run: &Run) -> Self {
        Self { root: run.child(run.id()), table: Mutex::default() }
    }

    /// The run of this id, which stays open for as long as the result is held.
    pub(super) fn enter(&self, id: &str) -> Arc<Run> {
        let table = &mut *self.table();
        table.turn += 1;
        if let Some((run, turn)) = table.open.get_mut(id) {
            *turn = table.turn;
            return Arc::clone(run);
        }
        if table.open.len() >= MAX_RUNS {
            table.close_longest_idle();
        }
        let run = Arc::new(self.root.child(id));
        table.open.insert(id.to_owned(), (Arc::clone(&run), table.turn));
        run
    }

    /// Cancels every call, and refuses later ones.
    pub(super) fn cancel(&self) {
        self.root.cancel();
    }

    pub(super) async fn close(&self) {
        self.cancel();
        let Table { open, mut closing, .. } = std::mem::take(&mut *self.table());
        for (run, _) in open.into_values() {
            closing.spawn(close(run));
        }
        while closing.join_next().await.is_some() {}
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Table {
    fn close_longest_idle(&mut self) {
        while self.closing.try_join_next().is_some() {}
        let idle = self
            .open
            .values()
            .filter(|(run, _)| Arc::strong_count(run) == 1 && run.__idle_since().is_some());
        if let Some(run) = idle.min_by_key(|(_, turn)| *turn).map(|(run, _)| Arc::clone(run)) {
            self.open.remove(run.id());
            self.closing.spawn(close(run));
        }
    }
}

async fn close(run: Arc<Run>) {
    run.close().await;
}
