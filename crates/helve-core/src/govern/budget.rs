use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

/// The most that one call of a tool may cost. The pipeline enforces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cost {
    /// Bytes of result, before the result limit cuts it.
    Bytes(u64),
    /// Milliseconds in the handler, not counting waits for the user.
    ComputeMs(u64),
}

/// What a [`Run`](crate::Run) may spend. A unit that is not set has no limit.
///
/// Every call that starts is charged one tool call. Only a tool that declares a [`Cost`] is charged
/// bytes or milliseconds, in the unit that it declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budget([Option<u64>; 3]);

const UNITS: [&str; 3] = ["tool_calls", "bytes", "compute_ms"];

impl Budget {
    /// A budget with no limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits the number of calls.
    #[must_use]
    pub fn tool_calls(mut self, limit: u64) -> Self {
        self.0[0] = Some(limit);
        self
    }

    /// Limits the bytes of results.
    #[must_use]
    pub fn bytes(mut self, limit: u64) -> Self {
        self.0[1] = Some(limit);
        self
    }

    /// Limits the milliseconds in handlers.
    #[must_use]
    pub fn compute_ms(mut self, limit: u64) -> Self {
        self.0[2] = Some(limit);
        self
    }
}

/// An amount in each unit of a [`Budget`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Calls.
    pub tool_calls: u64,
    /// Bytes of result.
    pub bytes: u64,
    /// Milliseconds in handlers.
    pub compute_ms: u64,
}

impl Usage {
    /// The most that a call with this declaration can be charged.
    pub(crate) fn ceiling(cost: Option<Cost>) -> Self {
        let call = Self { tool_calls: 1, ..Self::default() };
        match cost {
            Some(Cost::Bytes(bytes)) => Self { bytes, ..call },
            Some(Cost::ComputeMs(compute_ms)) => Self { compute_ms, ..call },
            None => call,
        }
    }

    pub(crate) fn min(self, other: Self) -> Self {
        self.zip(other, u64::min)
    }

    fn zip(self, other: Self, op: fn(u64, u64) -> u64) -> Self {
        Self {
            tool_calls: op(self.tool_calls, other.tool_calls),
            bytes: op(self.bytes, other.bytes),
            compute_ms: op(self.compute_ms, other.compute_ms),
        }
    }

    fn units(self) -> [u64; 3] {
        [self.tool_calls, self.bytes, self.compute_ms]
    }
}

/// A run's account. Spent and reserved together never pass the budget.
#[derive(Debug)]
pub(crate) struct Ledger {
    budget: Budget,
    balance: Mutex<Balance>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Balance {
    pub(crate) spent: Usage,
    pub(crate) reserved: Usage,
}

/// The unit in which a budget does not cover a call.
pub(crate) struct Shortfall {
    pub(crate) unit: &'static str,
    pub(crate) needed: u64,
    pub(crate) left: u64,
    pub(crate) limit: u64,
}

impl Ledger {
    pub(crate) fn new(budget: Budget) -> Self {
        Self { budget, balance: Mutex::default() }
    }

    pub(crate) fn balance(&self) -> Balance {
        *self.balance.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the budget covers `amount` at this moment.
    pub(crate) fn covers(&self, amount: Usage) -> Result<(), Shortfall> {
        self.check(self.balance(), amount)
    }

    fn check(&self, balance: Balance, amount: Usage) -> Result<(), Shortfall> {
        let taken = balance.spent.zip(balance.reserved, u64::saturating_add).units();
        for (index, needed) in amount.units().into_iter().enumerate() {
            let Some(limit) = self.budget.0[index] else { continue };
            let left = limit.saturating_sub(taken[index]);
            if needed > left {
                return Err(Shortfall { unit: UNITS[index], needed, left, limit });
            }
        }
        Ok(())
    }

    pub(crate) fn reserve(self: &Arc<Self>, amount: Usage) -> Result<Reservation, Shortfall> {
        let mut balance = self.balance.lock().unwrap_or_else(PoisonError::into_inner);
        self.check(*balance, amount)?;
        balance.reserved = balance.reserved.zip(amount, u64::saturating_add);
        Ok(Reservation { ledger: self.clone(), amount, charge: Usage::default() })
    }
}

/// Budget held for one call. Dropping it settles, so no exit from the call can leak it.
pub(crate) struct Reservation {
    ledger: Arc<Ledger>,
    amount: Usage,
    charge: Usage,
}

impl Reservation {
    /// Sets what the drop will charge, which is never more than was reserved.
    pub(crate) fn charge(&mut self, used: Usage) {
        self.charge = used.min(self.amount);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut balance = self.ledger.balance.lock().unwrap_or_else(PoisonError::into_inner);
        balance.reserved = balance.reserved.zip(self.amount, u64::saturating_sub);
        balance.spent = balance.spent.zip(self.charge, u64::saturating_add);
    }
}
