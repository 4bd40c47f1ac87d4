//! The states that have been acted on, so that none is acted on twice.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use helve_core::__private::{MemoryStore, Store, StoreError};

use super::state::Serial;
use crate::protocol::RpcError;

/// About 150 bytes each.
const REMEMBERED: usize = 262_144;

/// Whatever the store forgets counts as used. So a flood may cost someone a second approval, but never runs a call twice.
pub(super) struct UsedStates(Arc<dyn Store>);

impl UsedStates {
    /// One store for the whole process, as its servers may share a key.
    pub(super) fn in_memory() -> Self {
        static STORE: LazyLock<Arc<dyn Store>> =
            LazyLock::new(|| Arc::new(MemoryStore::new(REMEMBERED)));
        Self(STORE.clone())
    }

    /// Marks a state as used. Of any number of requests with one state, only the first succeeds.
    pub(super) async fn claim(&self, serial: Serial) -> Result<(), RpcError> {
        let expires = SystemTime::UNIX_EPOCH + Duration::from_millis(serial.expires);
        if self.0.put_if_new(&key(serial), "", expires).await.map_err(unrecorded)? {
            return Ok(());
        }
        Err(RpcError::invalid_params(
            "\"requestState\" was used before, so the call is not run again. \
             For a new call, send the request without it",
        ))
    }

    /// For a state of which nothing came.
    pub(super) async fn release(&self, serial: Serial) -> Result<(), RpcError> {
        self.0.remove(&key(serial)).await.map_err(unrecorded)
    }
}

fn key(Serial { expires, nonce }: Serial) -> String {
    format!("state:1:{expires:x}:{nonce:x}")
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
    async fn servers_on_one_store_use_a_state_once_and_none_if_the_store_fails() {
        let store = Arc::new(MemoryStore::new(1));
        let [one, other] = [UsedStates(store.clone()), UsedStates(store)];
        let serial = Serial { expires: 1 << 42, nonce: 1 };
        assert!(one.claim(serial).await.is_ok());
        assert!(other.claim(serial).await.is_err());
        assert!(one.release(serial).await.is_ok());
        assert!(other.claim(serial).await.is_ok());
        assert!(UsedStates(Arc::new(MemoryStore::new(0))).claim(serial).await.is_err());
    }
}
