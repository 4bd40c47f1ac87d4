//! The store of a process that shares nothing.

use std::{
    collections::HashMap,
    future::ready,
    ops::RangeInclusive,
    sync::{Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use super::{Addition, Store, StoreError, StoreReply};

/// How often expired entries are cleared out, which takes a pass over all of them.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// A [`Store`] with room for a fixed number of keys. When it is full, `put_if_new` forgets the keys
/// that expire first, and `put` and `add` refuse a new key. Give each kind of state its own.
#[derive(Debug)]
pub struct MemoryStore(Mutex<Table>);

#[derive(Debug)]
struct Table {
    entries: HashMap<Box<str>, (Box<str>, SystemTime)>,
    capacity: usize,
    /// The latest expiry among the entries that were cleared out or forgotten.
    forgotten: Option<SystemTime>,
    swept: SystemTime,
}

impl MemoryStore {
    /// An empty store for up to `capacity` keys.
    pub fn new(capacity: usize) -> Self {
        let swept = SystemTime::UNIX_EPOCH;
        Self(Mutex::new(Table { entries: HashMap::new(), capacity, forgotten: None, swept }))
    }

    fn with<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut Table, SystemTime) -> Result<T, StoreError>,
    ) -> StoreReply<T> {
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Box::pin(ready(act(&mut table, SystemTime::now())))
    }
}

impl Store for MemoryStore {
    fn get(&self, key: &str) -> StoreReply<Option<String>> {
        self.with(|table, now| Ok(table.get(key, now).map(str::to_owned)))
    }

    fn put_if_new(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<bool> {
        self.with(|table, now| table.put_if_new(key, value, expires, now))
    }

    fn put(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<()> {
        self.with(|table, now| table.put(key, value, expires, now))
    }

    fn add(
        &self,
        key: &str,
        amount: i64,
        bounds: RangeInclusive<i64>,
        expires: SystemTime,
    ) -> StoreReply<Addition> {
        self.with(|table, now| {
            let held = table.get(key, now).map_or(Ok(i64::MIN), str::parse);
            let held = held.map_err(|_| StoreError::Failed(format!("{key} is no number")))?;
            let held = held.max(*bounds.start());
            match held.checked_add(amount).filter(|sum| sum <= bounds.end()) {
                Some(sum) => {
                    table.put(key, &sum.to_string(), expires, now).map(|()| Addition::Made)
                }
                None => Ok(Addition::Refused(held)),
            }
        })
    }

    fn remove(&self, key: &str) -> StoreReply<()> {
        self.with(|table, _| {
            table.entries.remove(key);
            Ok(())
        })
    }

    fn take(&self, key: &str) -> StoreReply<Option<String>> {
        self.with(|table, now| {
            let alive = table.entries.remove(key).filter(|(_, expires)| *expires > now);
            Ok(alive.map(|(value, _)| value.into()))
        })
    }
}

impl Table {
    fn get(&self, key: &str, now: SystemTime) -> Option<&str> {
        self.entries.get(key).filter(|(_, expires)| *expires > now).map(|(value, _)| &**value)
    }

    fn put(
        &mut self,
        key: &str,
        value: &str,
        expires: SystemTime,
        now: SystemTime,
    ) -> Result<(), StoreError> {
        if let Some(entry) = self.entries.get_mut(key) {
            *entry = (value.into(), expires);
            return Ok(());
        }
        if !now.duration_since(self.swept).is_ok_and(|time| time < SWEEP_INTERVAL) {
            self.forget_until(now);
            self.swept = now;
        }
        if self.entries.len() >= self.capacity {
            return Err(StoreError::Full);
        }
        self.entries.insert(key.into(), (value.into(), expires));
        Ok(())
    }

    fn put_if_new(
        &mut self,
        key: &str,
        value: &str,
        expires: SystemTime,
        now: SystemTime,
    ) -> Result<bool, StoreError> {
        // The same expiry shows a repeat even if it has just passed.
        let is_held =
            self.entries.get(key).is_some_and(|(_, held)| *held > now || *held >= expires);
        if is_held || Some(expires) <= self.forgotten {
            return Ok(false);
        }
        if self.entries.len() >= self.capacity.max(1) {
            // An eighth goes at once, so that a full store does not make a pass for every key.
            let mut times: Vec<_> = self.entries.values().map(|(_, expires)| *expires).collect();
            self.forget_until(*times.select_nth_unstable(self.capacity / 8).1);
        }
        self.put(key, value, expires, now).map(|()| true)
    }

    fn forget_until(&mut self, time: SystemTime) {
        let gone = self.entries.extract_if(|_, (_, expires)| *expires <= time);
        self.forgotten = self.forgotten.max(gone.map(|(_, (_, expires))| expires).max());
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    #[test]
    fn a_full_store_takes_a_new_key_once_another_has_expired() {
        let mut table = MemoryStore::new(1).0.into_inner().unwrap();
        assert_eq!(table.put("a", "1", at(10), at(0)), Ok(()));
        assert_eq!(table.put("b", "2", at(20), at(9)), Err(StoreError::Full));
        assert_eq!([9, 10].map(|now| table.get("a", at(now))), [Some("1"), None]);
        assert_eq!(table.put("b", "2", at(20), at(10)), Ok(()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn nothing_is_new_twice_however_little_is_remembered_and_wherever_the_clock_goes(
            attempts in prop::collection::vec((0..20_u64, 0..3_u64, 0..10_u64), 1..200),
        ) {
            let mut table = MemoryStore::new(4).0.into_inner().unwrap();
            let mut accepted = std::collections::BTreeSet::new();
            for (expires, nonce, now) in attempts {
                if table.put_if_new(&format!("{expires}:{nonce}"), "", at(expires), at(now)).unwrap() {
                    prop_assert!(accepted.insert((expires, nonce)));
                } else {
                    prop_assert!(accepted.last() >= Some(&(expires, 0)), "a later key is never refused");
                }
                prop_assert!(table.entries.len() <= 4);
            }
        }
    }
}
