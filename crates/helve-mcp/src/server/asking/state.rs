//! `requestState`: what the client carries from one round to the next. It is signed, and not encrypted.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use helve_core::{Call, Caller, Limits, Toolset};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::protocol::{InputKind, RpcError, SigningKey};

const VARIABLE: &str = "HELVE_STATE_KEY";
/// Of the format. A state of any other version is refused.
const VERSION: u32 = 1;
/// State expires even where the user has no limit on the time to answer.
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    v: u32,
    pub(super) serial: Serial,
    pub(super) place: Place,
}

/// Where a call is kept between two rounds.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Place {
    /// In the process that signed this, under its serial.
    Parked,
    /// Nowhere: it is made again.
    Replay(Replay),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Replay {
    /// How many rounds were answered.
    pub(super) rounds: usize,
    /// Responses, each with the digest of its request, oldest first.
    pub(super) answered: Vec<(String, Value)>,
    /// The kind and digest of each request of this round, by key.
    pub(super) asked: BTreeMap<String, (InputKind, String)>,
}

/// Names one round of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Serial {
    /// In milliseconds since 1970.
    pub(super) expires: u64,
    pub(super) nonce: u64,
}

impl Serial {
    pub(super) fn new(limits: &Limits) -> Result<Self, RpcError> {
        let life = Some(limits.answer_timeout).filter(|life| !life.is_zero());
        let life = life.map_or(LONGEST_LIFE, |life| life.min(LONGEST_LIFE));
        Ok(Self { expires: now() + millis(life), nonce: getrandom::u64().map_err(unsealed)? })
    }

    pub(super) fn life_left(self) -> Duration {
        Duration::from_millis(self.expires.saturating_sub(now()))
    }
}

fn now() -> u64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

/// What a state is good for: this caller's request for this name with these arguments.
pub(in crate::server) struct Subject {
    pub(in crate::server) method: &'static str,
    pub(in crate::server) call: Call,
    pub(in crate::server) caller: Option<Caller>,
}

/// The digest of a [`Subject`].
pub(super) struct Binding(String);

impl Subject {
    /// Binds the arguments that the handler would get, so a retry may spell them otherwise.
    pub(super) fn binding(&self, toolset: &Toolset) -> Result<Binding, RpcError> {
        let call = self.call.__bare_copy();
        let call = self.caller.iter().cloned().fold(call, Call::caller);
        let arguments = toolset.check(call).map_err(|_| invalid_state())?;
        let caller = self.caller.as_ref().map(Caller::id);
        Ok(Binding(digest(json!([
            toolset.name(),
            self.method,
            self.call.__name(),
            caller,
            arguments
        ]))))
    }
}

/// SHA-256 in hex, whatever the order of keys.
pub(super) fn digest(mut value: Value) -> String {
    value.sort_all_objects();
    Sha256::digest(value.to_string()).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A key that an author gave.
#[derive(Clone)]
pub(in crate::server) struct Key(pub(in crate::server) Vec<u8>);

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Key(..)")
    }
}

/// One key signs. What any of them signed is accepted.
pub(in crate::server) struct Keys {
    signing: SigningKey,
    others: Vec<SigningKey>,
}

impl Keys {
    /// The operator's keys, else the author's, else one that this process makes up.
    pub(super) fn choose(authors: &[Key]) -> io::Result<Self> {
        let operators = std::env::var_os(VARIABLE).unwrap_or_default();
        let mut keys = match operators.as_encoded_bytes().trim_ascii() {
            [] => authors
                .iter()
                .map(|key| signing_key(&key.0, "a key given to Server::state_key"))
                .collect::<Vec<_>>(),
            keys => {
                let source = format!("a key in {VARIABLE}");
                keys.split(|&byte| byte == b',')
                    .map(|key| signing_key(key.trim_ascii(), &source))
                    .collect()
            }
        }
        .into_iter();
        let signing = keys.next().unwrap_or_else(|| {
            static OWN: OnceLock<[u8; SigningKey::LEAST_BYTES]> = OnceLock::new();
            let mut random = [0; _];
            getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
            signing_key(OWN.get_or_init(|| random), "the random key")
        })?;
        Ok(Self { signing, others: keys.collect::<io::Result<_>>()? })
    }

    /// Whether [`choose`](Self::choose) gives a key that no other process has.
    pub(in crate::server) fn are_made_up(authors: &[Key]) -> bool {
        let operators = std::env::var_os(VARIABLE).unwrap_or_default();
        authors.is_empty() && operators.as_encoded_bytes().trim_ascii().is_empty()
    }

    pub(super) fn seal(
        &self,
        serial: Serial,
        place: Place,
        binding: &Binding,
    ) -> Result<String, RpcError> {
        let payload = serde_json::to_vec(&State { v: VERSION, serial, place }).map_err(unsealed)?;
        Ok(self.signing.seal(&payload, &binding.0))
    }

    pub(super) fn open(&self, sealed: &str, binding: &Binding) -> Result<State, RpcError> {
        std::iter::once(&self.signing)
            .chain(&self.others)
            .find_map(|key| key.open(sealed, &binding.0))
            .and_then(|payload| serde_json::from_slice::<State>(&payload).ok())
            .filter(|state| state.v == VERSION && !state.serial.life_left().is_zero())
            .ok_or_else(invalid_state)
    }
}

fn signing_key(key: &[u8], source: &str) -> io::Result<SigningKey> {
    SigningKey::new(key).ok_or_else(|| {
        let (length, least) = (key.len(), SigningKey::LEAST_BYTES);
        let message = format!(
            "{source} has {length} bytes, and needs at least {least}; `openssl rand -hex 32` makes one"
        );
        io::Error::new(io::ErrorKind::InvalidInput, message)
    })
}

/// One message for every cause, so that a forger learns nothing from it.
fn invalid_state() -> RpcError {
    RpcError::invalid_params(
        "\"requestState\" was altered, has expired, was signed with another key, or belongs to another caller, \
         tool or arguments. To start over, send the request without it",
    )
}

fn unsealed(cause: impl fmt::Display) -> RpcError {
    RpcError::internal(format!("The request's state could not be signed: {cause}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sealing_a_stored_state_again_gives_its_very_bytes() {
        let stored = include_str!("../../../../../stored/v1/request-state.json");
        let keys = Keys::choose(&[Key(b"0123456789abcdef".repeat(2))]).unwrap();
        for retry in serde_json::from_str::<[Value; 2]>(stored).unwrap() {
            let call = &retry["call"];
            let subject = json!(["farm", "tools/call", call["name"], null, call["arguments"]]);
            let binding = Binding(digest(subject));
            let sealed = call["requestState"].as_str().unwrap();
            let State { serial, place, .. } = keys.open(sealed, &binding).unwrap();
            assert_eq!(keys.seal(serial, place, &binding).unwrap(), sealed);
        }
    }
}
