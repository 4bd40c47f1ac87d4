//! State that the replicas of one server can share.

pub(crate) mod memory;

use std::{fmt, future::ready, ops::RangeInclusive, time::SystemTime};

use futures_util::future::BoxFuture;

/// What a [`Store`] answers. It borrows nothing, so a `Drop` can hand it to a task.
pub type StoreReply<T> = BoxFuture<'static, Result<T, StoreError>>;

/// Text by key, each entry until the time at which it expires.
///
/// Each method is atomic, and is one round trip for a store across a network. A key starts with its
/// kind and the version of its format, as in `rate:1:`. Whoever gets an error refuses the call.
pub trait Store: Send + Sync {
    /// The value, unless there is none or it has expired.
    fn get(&self, key: &str) -> StoreReply<Option<String>>;

    /// Sets the value and answers `true`, unless the key has one. A store that knows it has had to
    /// forget keys answers `false` wherever this key, with this expiry, may have been among them.
    /// One across a network cannot know, so there what may happen only once is put, then taken.
    fn put_if_new(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<bool>;

    /// Sets the value.
    fn put(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<()>;

    /// Adds to a decimal number, which counts as the start of `bounds` if it is missing or lower.
    /// Nothing changes if the sum would pass their end.
    fn add(
        &self,
        key: &str,
        amount: i64,
        bounds: RangeInclusive<i64>,
        expires: SystemTime,
    ) -> StoreReply<Addition>;

    /// Removes the value, if there is one.
    fn remove(&self, key: &str) -> StoreReply<()>;

    /// Removes the value and gives it. Of any number who try, only one gets it.
    fn take(&self, key: &str) -> StoreReply<Option<String>>;

    /// What the store's clock shows when this process's shows `time`, for a time that replicas
    /// compare. An expiry needs no such care: it is by this process's clock.
    fn time_at(&self, time: SystemTime) -> StoreReply<SystemTime> {
        Box::pin(ready(Ok(time)))
    }

    /// Text that changes whenever the store may have gone back to older contents, as in a restart.
    fn epoch(&self) -> StoreReply<String> {
        Box::pin(ready(Ok(String::new())))
    }
}

/// What came of [`Store::add`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addition {
    /// The sum is stored.
    Made,
    /// The sum was too large, and the number is still this.
    Refused(i64),
}

/// Why a [`Store`] gave no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreError {
    /// It has no room for another key.
    Full,
    /// Any other cause, as a clause for a message.
    Failed(String),
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => f.write_str("the store is full"),
            Self::Failed(cause) => write!(f, "the store failed: {cause}"),
        }
    }
}

impl std::error::Error for StoreError {}
