//! Which states have been acted on, so that none is acted on twice.
//!
//! Whatever is forgotten counts as used. So a flood, or a store's restart, may cost someone a second
//! approval, but never runs a call twice.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use helve_core::__private::{MemoryStore, Store, StoreError};
use helve_core::Toolset;

use super::state::Serial;
use crate::protocol::RpcError;

/// About 150 bytes each.
const REMEMBERED: usize = 262_144;

/// One for the whole process, as its servers may share a key.
static USED: LazyLock<MemoryStore> = LazyLock::new(|| MemoryStore::new(REMEMBERED));

pub(super) enum UsedStates {
    /// This process remembers those that are used.
    Own,
    /// The store has those that are *not* used, since it cannot tell what it has lost. Each holds
    /// the store's epoch, or an old snapshot could bring one back.
    Shared(Arc<dyn Store>),
}

impl UsedStates {
    pub(super) fn of(toolset: &Toolset) -> Self {
        toolset.store().cloned().map_or(Self::Own, Self::Shared)
    }

    /// Makes a state good for one use: a new one, or one of which nothing came.
    pub(super) async fn issue(&self, serial: Serial) -> Result<(), RpcError> {
        let issued = match self {
            Self::Own => USED.remove(&key(serial)),
            Self::Shared(store) => {
                store.put(&key(serial), &store.epoch().await.map_err(unrecorded)?, expiry(serial))
            }
        };
        issued.await.map_err(unrecorded)
    }

    /// Marks a state as used. Of any number of requests with one state, only the first succeeds.
    pub(super) async fn claim(&self, serial: Serial) -> Result<(), RpcError> {
        let (is_first, or_lost) = match self {
            Self::Own => (USED.put_if_new(&key(serial), "", expiry(serial)).await, ""),
            Self::Shared(store) => {
                let issued = store.take(&key(serial)).await.map_err(unrecorded)?;
                (
                    store.epoch().await.map(|epoch| issued == Some(epoch)),
                    ", or the store has lost it",
                )
            }
        };
        if is_first.map_err(unrecorded)? {
            return Ok(());
        }
        Err(RpcError::invalid_params(format!(
            "\"requestState\" was used before{or_lost}, so the call is not run again. \
             For a new call, send the request without it",
        )))
    }
}

fn key(Serial { expires, nonce }: Serial) -> String {
    format!("state:1:{expires:x}:{nonce:x}")
}

fn expiry(serial: Serial) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(serial.expires)
}

fn unrecorded(error: StoreError) -> RpcError {
    RpcError::internal(format!(
        "The request's state could not be recorded, as {error}. Try again later."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn servers_on_one_store_use_a_state_once_and_none_that_it_lacks() {
        let store = Arc::new(MemoryStore::new(1));
        let [one, other] = [UsedStates::Shared(store.clone()), UsedStates::Shared(store)];
        let serial = Serial { expires: 1 << 42, nonce: 1 };
        assert!(one.claim(serial).await.is_err());
        assert!(one.issue(serial).await.is_ok());
        assert!(other.claim(serial).await.is_ok());
        assert!(one.claim(serial).await.is_err());
        assert!(UsedStates::Shared(Arc::new(MemoryStore::new(0))).issue(serial).await.is_err());
    }
}
