//! Holds a run to its budget.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use futures_util::FutureExt;
use tokio_util::task::TaskTracker;

use super::store::{Addition, Store, StoreError, StoreReply};
use crate::{Budget, Usage};

/// A budget never fills up again, so its counts outlive any process.
const LIFETIME: Duration = Duration::from_secs(30 * 365 * 24 * 3600);

/// A run's account. Spent and reserved together never pass the budget.
///
/// The store has that sum for each unit with a limit. A call that needs no such unit never asks it.
pub(crate) struct Ledger {
    budget: Budget,
    store: Arc<dyn Store>,
    /// Ledgers with one name in one store spend one budget.
    name: String,
    balance: Mutex<Balance>,
    /// Those that the store has yet to answer.
    refunds: TaskTracker,
}

/// What the calls of this process account for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Balance {
    pub(crate) spent: Usage,
    pub(crate) reserved: Usage,
}

/// Why a call gets no budget.
#[derive(Debug, PartialEq)]
pub(crate) enum BudgetError {
    Short { unit: &'static str, needed: u64, left: u64, limit: u64 },
    Store(StoreError),
}

impl Ledger {
    pub(crate) fn new(budget: Budget, store: Arc<dyn Store>, name: String) -> Self {
        Self { budget, store, name, balance: Mutex::default(), refunds: TaskTracker::new() }
    }

    /// Waits until the store has answered every refund, or has failed to.
    pub(crate) async fn settle(&self) {
        self.refunds.close();
        self.refunds.wait().await;
    }

    pub(crate) fn balance(&self) -> MutexGuard<'_, Balance> {
        self.balance.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the budget covers `amount` at this moment.
    pub(crate) async fn covers(&self, amount: Usage) -> Result<(), BudgetError> {
        for (unit, needed, limit) in self.budget.limited(amount) {
            let taken = self.store.get(&self.key(unit)).await.map_err(BudgetError::Store)?;
            let left = limit.saturating_sub(taken.and_then(|it| it.parse().ok()).unwrap_or(0));
            if needed > left {
                return Err(BudgetError::Short { unit, needed, left, limit });
            }
        }
        Ok(())
    }

    pub(crate) async fn reserve(&self, amount: Usage) -> Result<Reservation<'_>, BudgetError> {
        let mut held = Reservation::new(self, amount);
        // The tool call comes last, or a call that is about to be refused could keep another out.
        for (unit, needed, limit) in self.budget.limited(amount).rev() {
            let reply = Mutex::new(self.add(unit, signed(needed), limit));
            let (.., reply) = held.unanswered.insert((unit, needed, reply));
            let added = reply.get_mut().unwrap_or_else(PoisonError::into_inner).await;
            held.unanswered = None;
            match added.map_err(BudgetError::Store)? {
                Addition::Made => held.units += 1,
                Addition::Refused(taken) => {
                    drop(held);
                    // Where several units are short, the first is the one to name.
                    self.covers(amount).await?;
                    let left = limit.saturating_sub(taken.unsigned_abs());
                    return Err(BudgetError::Short { unit, needed, left, limit });
                }
            }
        }
        Ok(held)
    }

    fn add(&self, unit: &str, amount: i64, limit: u64) -> StoreReply<Addition> {
        self.store.add(&self.key(unit), amount, 0..=signed(limit), SystemTime::now() + LIFETIME)
    }

    /// Gives `amount` back, if `taken` shows that it was taken. A refund that fails leaves the
    /// budget smaller, never larger.
    fn refund(&self, unit: &str, amount: u64, taken: Option<StoreReply<Addition>>) {
        let (store, key) = (self.store.clone(), self.key(unit));
        let mut refund = Box::pin(async move {
            if let Some(taken) = taken
                && taken.await != Ok(Addition::Made)
            {
                return;
            }
            let expires = SystemTime::now() + LIFETIME;
            drop(store.add(&key, -signed(amount), 0..=i64::MAX, expires).await);
        });
        if (&mut refund).now_or_never().is_none()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            self.refunds.spawn_on(refund, &runtime);
        }
    }

    fn key(&self, unit: &str) -> String {
        format!("budget:1:{}:{unit}", self.name)
    }
}

fn signed(amount: u64) -> i64 {
    i64::try_from(amount).unwrap_or(i64::MAX)
}

/// Budget held for one call. Dropping it settles, so no exit from the call can leak it.
pub(crate) struct Reservation<'a> {
    ledger: &'a Ledger,
    amount: Usage,
    /// In how many of the limited units the store has counted the amount.
    units: usize,
    /// The unit and amount of an addition that is on its way, should the call be dropped meanwhile.
    /// The mutex only makes it `Sync`.
    unanswered: Option<(&'static str, u64, Mutex<StoreReply<Addition>>)>,
    charge: Usage,
}

impl<'a> Reservation<'a> {
    fn new(ledger: &'a Ledger, amount: Usage) -> Self {
        let mut balance = ledger.balance();
        balance.reserved = balance.reserved.zip(amount, u64::saturating_add);
        Self { ledger, amount, units: 0, unanswered: None, charge: Usage::default() }
    }

    /// Sets what the drop will charge, which is never more than was reserved.
    pub(crate) fn charge(&mut self, used: Usage) {
        self.charge = used.min(self.amount);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let Self { ledger, amount, units, charge, .. } = *self;
        if let Some((unit, needed, taken)) = self.unanswered.take() {
            ledger.refund(
                unit,
                needed,
                Some(taken.into_inner().unwrap_or_else(PoisonError::into_inner)),
            );
        }
        let unused = amount.zip(charge, u64::saturating_sub);
        for (unit, unused, _) in ledger.budget.limited(unused).rev().take(units) {
            ledger.refund(unit, unused, None);
        }
        let mut balance = ledger.balance();
        balance.reserved = balance.reserved.zip(amount, u64::saturating_sub);
        balance.spent = balance.spent.zip(charge, u64::saturating_add);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cost, govern::store::memory::MemoryStore};

    #[tokio::test]
    async fn ledgers_on_one_store_spend_one_budget() {
        let (budget, store) =
            (Budget::new().tool_calls(2).bytes(10), Arc::new(MemoryStore::new(2)));
        let [one, other] = [(); 2].map(|()| Ledger::new(budget, store.clone(), "a".into()));
        let bytes = |bytes| Usage::ceiling(Some(Cost::Bytes(bytes)));
        one.reserve(bytes(10)).await.unwrap().charge(bytes(4));
        let short = Some(BudgetError::Short { unit: "bytes", needed: 7, left: 6, limit: 10 });
        assert_eq!(other.covers(bytes(7)).await.err(), short);
        assert_eq!(other.reserve(bytes(7)).await.err(), short);
        assert!(other.reserve(bytes(6)).await.is_ok(), "a refused call kept some budget");
    }

    #[tokio::test]
    async fn a_store_that_fails_refuses_only_the_calls_that_need_it() {
        let ledger =
            Ledger::new(Budget::new().bytes(10), Arc::new(MemoryStore::new(0)), "a".into());
        assert!(ledger.reserve(Usage::ceiling(None)).await.is_ok());
        let refusal = ledger.reserve(Usage::ceiling(Some(Cost::Bytes(1)))).await.err();
        assert_eq!(refusal, Some(BudgetError::Store(StoreError::Full)));
    }
}
