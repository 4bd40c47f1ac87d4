//! Requests a second, by sender, counted in a store.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::http::StatusCode;
use helve_core::__private::{Addition, MemoryStore, Store, StoreError};
use helve_core::code;
use sha2::{Digest, Sha256};

use super::Rejection;

const DEFAULT_PER_SECOND: u32 = 1_000;
/// How far ahead of its rate a sender may get.
const BURST: Duration = Duration::from_secs(10);
const SENDERS: usize = 50_000;

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Rate {
    #[default]
    Default,
    Set(u32),
}

pub(super) enum Sender<'a> {
    Caller(&'a str),
    Address(Option<IpAddr>),
}

impl Sender<'_> {
    /// One machine commonly has a whole /64 of IPv6.
    pub(super) fn at(address: Option<IpAddr>) -> Self {
        Self::Address(address.map(|address| match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        }))
    }

    /// A hash bounds the key, and this one is the same in every build.
    fn key(&self) -> String {
        let hash = match self {
            Self::Caller(id) => Sha256::new_with_prefix("caller:").chain_update(id),
            Self::Address(address) => Sha256::new_with_prefix("address:")
                .chain_update(address.map(|address| address.to_string()).unwrap_or_default()),
        };
        let hash = hash.finalize();
        let start = hash.iter().take(16).fold(0_u128, |start, byte| start << 8 | u128::from(*byte));
        format!("rate:1:{start:032x}")
    }
}

/// The store has, for each sender, the time by which its requests so far are paid off.
pub(super) struct Limiter {
    per_second: u32,
    store: Arc<dyn Store>,
    /// One allowance for all who find the store full, so that a crowd can reset nobody's count.
    overflow: MemoryStore,
}

impl Limiter {
    /// The default rate only protects this process, so it never costs a trip to a `shared` store.
    pub(super) fn new(rate: Rate, shared: Option<Arc<dyn Store>>) -> Option<Self> {
        let (per_second, shared) = match rate {
            Rate::Default => (DEFAULT_PER_SECOND, None),
            Rate::Set(0) => return None,
            Rate::Set(per_second) => (per_second, shared),
        };
        let store = shared.unwrap_or_else(|| Arc::new(MemoryStore::new(SENDERS)));
        Some(Self { per_second, store, overflow: MemoryStore::new(1) })
    }

    pub(super) async fn count(
        &self,
        sender: &Sender<'_>,
        now: SystemTime,
    ) -> Result<(), Rejection> {
        let has_room = match self.charge(&*self.store, &sender.key(), now).await {
            Err(StoreError::Full) => self.charge(&self.overflow, "rate:1:overflow", now).await,
            answer => answer,
        };
        let rejection = match has_room {
            Ok(true) => return Ok(()),
            Ok(false) => {
                let message = format!(
                    "this caller is over the rate limit of {} a second (--rate-limit). Try again in a second.",
                    self.per_second
                );
                Rejection::new(StatusCode::TOO_MANY_REQUESTS, code::BUSY, message)
            }
            Err(error) => {
                let message = format!("this caller's rate cannot be checked, as {error}.");
                Rejection::new(StatusCode::SERVICE_UNAVAILABLE, code::UNAVAILABLE, message)
            }
        };
        // The slowest rate is one a second, so there is room again by then.
        Err(rejection.retry_after(1))
    }

    /// Whether the sender at `key` had room for one more request.
    async fn charge(
        &self,
        store: &dyn Store,
        key: &str,
        now: SystemTime,
    ) -> Result<bool, StoreError> {
        // By the store's clock, since those of replicas differ.
        let start =
            store.time_at(now).await?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let nanos = |time: Duration| i64::try_from(time.as_nanos()).unwrap_or(i64::MAX);
        let (cost, end) = (nanos(Duration::from_secs(1) / self.per_second), nanos(start + BURST));
        let added = store.add(key, cost, nanos(start)..=end, now + BURST).await?;
        // Only a clock that was set back leaves a sender this far ahead.
        if matches!(added, Addition::Refused(paid_off) if paid_off > nanos(start + 2 * BURST)) {
            store.put(key, &end.to_string(), now + BURST).await?;
        }
        Ok(added == Addition::Made)
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]
mod tests {
    use std::ops::RangeInclusive;

    use futures_util::FutureExt;
    use helve_core::__private::StoreReply;

    use super::*;

    /// So far ahead that nothing expires during a test.
    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs((1 << 32) + seconds)
    }

    fn passes(limiter: &Limiter, sender: &Sender<'_>, seconds: u64) -> bool {
        limiter.count(sender, at(seconds)).now_or_never().unwrap().is_ok()
    }

    fn admitted(limiter: &Limiter, sender: &Sender<'_>, seconds: u64) -> usize {
        (0..100).filter(|_| passes(limiter, sender, seconds)).count()
    }

    #[test]
    fn a_burst_is_followed_by_the_rate_even_if_the_clock_is_set_back() {
        let limiter = Limiter::new(Rate::Set(2), None).unwrap();
        let counts = [0, 1, 4, 1000, 10, 11].map(|at| admitted(&limiter, &Sender::Caller("a"), at));
        assert_eq!(counts, [20, 2, 6, 20, 0, 2]);
        assert!(Limiter::new(Rate::Set(0), None).is_none());
    }

    #[test]
    fn an_ipv6_network_is_one_sender() {
        let limiter = Limiter::new(Rate::Set(1), None).unwrap();
        let addresses =
            ["2001:db8::1", "2001:db8::2", "2001:db8:1::1", "192.0.2.1", "::ffff:192.0.2.1"];
        let counts = addresses.map(|ip| admitted(&limiter, &Sender::at(ip.parse().ok()), 0));
        assert_eq!(counts, [10, 0, 10, 10, 0]);
    }

    #[test]
    fn a_crowd_shares_one_allowance_and_resets_no_count() {
        let limiter = Limiter::new(Rate::Set(1), None).unwrap();
        assert_eq!(admitted(&limiter, &Sender::Caller("a"), 0), 10);
        let crowd =
            (1..SENDERS + 100).map(|n| passes(&limiter, &Sender::Caller(&n.to_string()), 0));
        assert_eq!(crowd.filter(|passes| !passes).count(), 90);
        assert_eq!(admitted(&limiter, &Sender::Caller("a"), 0), 0);
    }

    /// A store as a replica sees it whose clock is this far ahead.
    struct Behind(Arc<MemoryStore>, Duration);

    impl Store for Behind {
        fn get(&self, key: &str) -> StoreReply<Option<String>> {
            self.0.get(key)
        }
        fn put_if_new(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<bool> {
            self.0.put_if_new(key, value, expires)
        }
        fn put(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<()> {
            self.0.put(key, value, expires)
        }
        fn add(
            &self,
            key: &str,
            n: i64,
            bounds: RangeInclusive<i64>,
            expires: SystemTime,
        ) -> StoreReply<Addition> {
            self.0.add(key, n, bounds, expires)
        }
        fn remove(&self, key: &str) -> StoreReply<()> {
            self.0.remove(key)
        }
        fn take(&self, key: &str) -> StoreReply<Option<String>> {
            self.0.take(key)
        }
        fn time_at(&self, time: SystemTime) -> StoreReply<SystemTime> {
            self.0.time_at(time - self.1)
        }
    }

    #[test]
    fn a_replica_whose_clock_is_ahead_gets_no_burst_of_its_own() {
        let store = Arc::new(MemoryStore::new(1));
        let counts = [0, 60, 0, 60].map(|ahead| {
            let seen = Arc::new(Behind(store.clone(), Duration::from_secs(ahead)));
            admitted(&Limiter::new(Rate::Set(1), Some(seen)).unwrap(), &Sender::Caller("a"), ahead)
        });
        assert_eq!(counts, [10, 0, 0, 0]);
    }

    #[test]
    fn limiters_on_one_store_share_a_rate_that_was_set() {
        let store: Arc<dyn Store> = Arc::new(MemoryStore::new(1));
        let limiters =
            [1, 1].map(|rate| Limiter::new(Rate::Set(rate), Some(store.clone())).unwrap());
        assert_eq!(limiters.map(|it| admitted(&it, &Sender::Caller("a"), 0)), [10, 0]);
        let default = Limiter::new(Rate::Default, Some(store)).unwrap();
        assert_eq!(admitted(&default, &Sender::Caller("a"), 0), 100);
    }
}
