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

    /// The parts of `amount` that this budget limits: each unit's name, its amount and its limit.
    pub(super) fn limited(
        self,
        amount: Usage,
    ) -> impl DoubleEndedIterator<Item = (&'static str, u64, u64)> {
        let Usage { tool_calls, bytes, compute_ms } = amount;
        let units = [("tool_calls", tool_calls), ("bytes", bytes), ("compute_ms", compute_ms)];
        let parts = units.into_iter().zip(self.0).filter(|((_, amount), _)| *amount > 0);
        parts.filter_map(|((unit, amount), limit)| Some((unit, amount, limit?)))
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

    pub(super) fn zip(self, other: Self, op: fn(u64, u64) -> u64) -> Self {
        Self {
            tool_calls: op(self.tool_calls, other.tool_calls),
            bytes: op(self.bytes, other.bytes),
            compute_ms: op(self.compute_ms, other.compute_ms),
        }
    }
}
