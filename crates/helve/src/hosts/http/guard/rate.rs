//! Requests a second, by sender, in a table of bounded size.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use helve_core::code;

use super::Refusal;

const DEFAULT_PER_SECOND: u32 = 1_000;
/// How far ahead of its rate a sender may get.
const BURST: Duration = Duration::from_secs(10);
const SENDERS: usize = 50_000;
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Rate {
    #[default]
    Default,
    Set(u32),
}

#[derive(Hash)]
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
}

pub(super) struct Limiter {
    per_second: u32,
    hasher: RandomState,
    table: Mutex<Table>,
}

/// For each sender, the time by which its requests so far are paid off. One in the past says nothing.
struct Table {
    senders: HashMap<u64, Instant>,
    /// Shared by those who find the table full, so that a crowd can reset nobody's count.
    overflow: Instant,
    swept: Instant,
}

impl Limiter {
    pub(super) fn new(rate: Rate) -> Option<Self> {
        let per_second = match rate {
            Rate::Default => DEFAULT_PER_SECOND,
            Rate::Set(0) => return None,
            Rate::Set(per_second) => per_second,
        };
        let now = Instant::now();
        let table = Mutex::new(Table { senders: HashMap::new(), overflow: now, swept: now });
        Some(Self { per_second, hasher: RandomState::new(), table })
    }

    pub(super) fn count(&self, sender: &Sender<'_>, now: Instant) -> Result<(), Refusal> {
        let key = self.hasher.hash_one(sender);
        let mut table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        let paid_off = table.entry(key, now);
        let next = now.max(*paid_off) + Duration::from_secs(1) / self.per_second;
        if next <= now + BURST {
            *paid_off = next;
            return Ok(());
        }
        let message = format!(
            "this caller is over the rate limit of {} a second (--rate-limit). Try again in a second.",
            self.per_second
        );
        // The slowest rate is one a second, so there is room again by then.
        Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, code::BUSY, message).retry_after(1))
    }
}

impl Table {
    fn entry(&mut self, key: u64, now: Instant) -> &mut Instant {
        if self.senders.len() >= SENDERS && now >= self.swept + SWEEP_INTERVAL {
            self.senders.retain(|_, paid_off| *paid_off > now);
            self.swept = now;
        }
        if self.senders.len() >= SENDERS && !self.senders.contains_key(&key) {
            return &mut self.overflow;
        }
        self.senders.entry(key).or_insert(now)
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]
mod tests {
    use super::*;

    fn admitted(limiter: &Limiter, sender: &Sender<'_>, now: Instant) -> usize {
        (0..100).filter(|_| limiter.count(sender, now).is_ok()).count()
    }

    #[test]
    fn a_burst_is_followed_by_the_rate() {
        let (limiter, now) = (Limiter::new(Rate::Set(2)).unwrap(), Instant::now());
        let at =
            |seconds| admitted(&limiter, &Sender::Caller("a"), now + Duration::from_secs(seconds));
        assert_eq!([at(0), at(1), at(4), at(1000)], [20, 2, 6, 20]);
        assert!(Limiter::new(Rate::Set(0)).is_none());
    }

    #[test]
    fn an_ipv6_network_is_one_sender() {
        let (limiter, now) = (Limiter::new(Rate::Set(1)).unwrap(), Instant::now());
        let addresses =
            ["2001:db8::1", "2001:db8::2", "2001:db8:1::1", "192.0.2.1", "::ffff:192.0.2.1"];
        let counts = addresses.map(|ip| admitted(&limiter, &Sender::at(ip.parse().ok()), now));
        assert_eq!(counts, [10, 0, 10, 10, 0]);
    }

    #[test]
    fn a_crowd_neither_grows_the_table_nor_resets_a_count() {
        let (limiter, now) = (Limiter::new(Rate::Set(1)).unwrap(), Instant::now());
        let size = || limiter.table.lock().unwrap().senders.len();
        assert_eq!(admitted(&limiter, &Sender::Caller("a"), now), 10);
        let crowd = (1..SENDERS + 100).map(|n| limiter.count(&Sender::Caller(&n.to_string()), now));
        assert_eq!(crowd.filter(Result::is_err).count(), 90);
        assert_eq!((size(), admitted(&limiter, &Sender::Caller("a"), now)), (SENDERS, 0));
        assert_eq!(admitted(&limiter, &Sender::Caller("b"), now + Duration::from_secs(2)), 10);
        assert_eq!(size(), 2);
    }
}
