//! The states that this process has acted on, so that it acts on none twice.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::state::Serial;

/// Sixteen bytes each.
const REMEMBERED: usize = 262_144;

/// Whatever is forgotten counts as spent. So a flood may cost someone a second approval, but never runs a call twice.
pub(super) struct Spent {
    serials: BTreeSet<Serial>,
    /// The last one forgotten.
    floor: Option<Serial>,
    capacity: usize,
}

impl Spent {
    /// One for the whole process, as its servers may share a key.
    pub(super) fn here() -> MutexGuard<'static, Self> {
        static HERE: Mutex<Spent> = Mutex::new(Spent::new(REMEMBERED));
        HERE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) const fn new(capacity: usize) -> Self {
        Self { serials: BTreeSet::new(), floor: None, capacity }
    }

    /// For a state of which nothing came.
    pub(super) fn refund(&mut self, serial: Serial) {
        self.serials.remove(&serial);
    }

    /// `false` if it was spent before.
    pub(super) fn spend(&mut self, serial: Serial, now: u64) -> bool {
        if Some(serial) <= self.floor || !self.serials.insert(serial) {
            return false;
        }
        while self.serials.len() > self.capacity
            || self.serials.first().is_some_and(|first| first.expires < now)
        {
            self.floor = self.serials.pop_first();
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn nothing_is_spent_twice_however_little_is_remembered_and_wherever_the_clock_goes(
            attempts in prop::collection::vec((0..20_u64, 0..3_u64, 0..10_u64), 1..200),
        ) {
            let (mut spent, mut accepted) = (Spent::new(4), BTreeSet::new());
            for (expires, nonce, now) in attempts {
                let serial = Serial { expires, nonce };
                if spent.spend(serial, now) {
                    prop_assert!(accepted.insert(serial));
                } else {
                    prop_assert!(accepted.last() >= Some(&serial), "a newer state is never refused");
                }
                prop_assert!(spent.serials.len() <= 4);
            }
        }
    }
}
