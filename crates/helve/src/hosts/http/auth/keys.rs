//! The issuer's keys, kept between requests.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use helve_core::{Value, text::sanitize_line};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, DecodingKeyKind, Header};
use tokio::time::Instant;

use super::{ResourceServer, issuer};

/// The least time between fetches, however many unknown key ids arrive.
const PAUSE: Duration = Duration::from_secs(5);
/// Older keys are still used, while new ones are fetched.
const FRESH: Duration = Duration::from_mins(5);
/// Older keys are not used, even if the issuer is down: it may have withdrawn them.
const USABLE: Duration = Duration::from_hours(1);
/// How many keys one token is tried against.
const CANDIDATES: usize = 4;
const RSA_BYTES: usize = 2048 / 8;

#[derive(Debug)]
pub(super) struct Keys {
    pub(super) server: ResourceServer,
    cache: Mutex<Cache>,
    fetching: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Debug, Default)]
struct Cache {
    keys: Vec<Key>,
    fetched: Option<Instant>,
    tried: Option<Instant>,
    /// Why the last try failed.
    fault: Option<String>,
}

#[derive(Debug)]
struct Key {
    id: Option<String>,
    algorithms: Vec<Algorithm>,
    public: Arc<DecodingKey>,
}

impl Keys {
    pub(super) fn new(server: ResourceServer) -> Arc<Self> {
        Arc::new(Self { server, cache: Mutex::default(), fetching: Arc::default() })
    }

    /// The keys that may have signed a token, or why it cannot be known.
    pub(super) async fn find(
        self: &Arc<Self>,
        token: &Header,
    ) -> Result<Vec<Arc<DecodingKey>>, String> {
        let (found, is_due) = {
            let cache = self.cache();
            let is_due = !is_within(cache.fetched, FRESH) && !is_within(cache.tried, PAUSE);
            (cache.find(token), is_due)
        };
        if !found.is_empty() {
            if is_due {
                self.start_fetch();
            }
            return Ok(found);
        }
        self.start_fetch();
        drop(self.fetching.lock().await);
        let cache = self.cache();
        match (cache.find(token), &cache.fault) {
            (found, Some(fault)) if found.is_empty() => Err(fault.clone()),
            (found, _) => Ok(found),
        }
    }

    /// In a task of its own, so that a client that hangs up neither ends it nor skips the pause.
    fn start_fetch(self: &Arc<Self>) {
        let Ok(turn) = self.fetching.clone().try_lock_owned() else { return };
        if is_within(self.cache().tried, PAUSE) {
            return;
        }
        let keys = self.clone();
        tokio::spawn(async move {
            let fetched = issuer::key_set(&keys.server).await.and_then(|set| parse(&set));
            keys.cache().store(fetched);
            drop(turn);
        });
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cache {
    fn find(&self, token: &Header) -> Vec<Arc<DecodingKey>> {
        if !is_within(self.fetched, USABLE) {
            return Vec::new();
        }
        let fits = |key: &&Key| {
            key.algorithms.contains(&token.alg) && (token.kid.is_none() || token.kid == key.id)
        };
        self.keys.iter().filter(fits).take(CANDIDATES).map(|key| key.public.clone()).collect()
    }

    fn store(&mut self, fetched: Result<Vec<Key>, String>) {
        self.tried = Some(Instant::now());
        match fetched {
            Ok(keys) => (self.keys, self.fetched, self.fault) = (keys, self.tried, None),
            Err(fault) => {
                let fault = sanitize_line(&fault).to_string();
                tracing::warn!(fault, "cannot fetch the OAuth issuer's keys");
                self.fault = Some(fault);
            }
        }
    }
}

fn is_within(time: Option<Instant>, age: Duration) -> bool {
    time.is_some_and(|time| time.elapsed() < age)
}

/// A key of a kind that we do not use costs only itself.
fn parse(set: &Value) -> Result<Vec<Key>, String> {
    let keys = set["keys"].as_array().ok_or(r#"the key set has no array "keys"."#)?;
    Ok(keys.iter().filter_map(signing_key).collect())
}

fn signing_key(jwk: &Value) -> Option<Key> {
    let mut algorithms = match (jwk["kty"].as_str()?, jwk["crv"].as_str()) {
        ("RSA", _) => AlgorithmFamily::Rsa.algorithms().to_vec(),
        ("EC", Some("P-256")) => vec![Algorithm::ES256],
        ("EC", Some("P-384")) => vec![Algorithm::ES384],
        ("OKP", Some("Ed25519")) => vec![Algorithm::EdDSA],
        _ => return None,
    };
    if let Some(only) = jwk["alg"].as_str() {
        algorithms.retain(|algorithm| only.parse().ok() == Some(*algorithm));
    }
    let public = DecodingKey::from_jwk(&serde_json::from_value::<Jwk>(jwk.clone()).ok()?).ok()?;
    let is_sound = match (public.family(), public.kind()) {
        (_, DecodingKeyKind::RsaModulusExponent { n, .. }) => n.len() >= RSA_BYTES,
        (AlgorithmFamily::Ed, DecodingKeyKind::SecretOrDer(bytes)) => bytes.len() == 32,
        (family, _) => family == AlgorithmFamily::Ec,
    };
    let verifies = jwk["use"].as_str().is_none_or(|purpose| purpose == "sig")
        && jwk["key_ops"].as_array().is_none_or(|all| all.iter().any(|one| one == "verify"));
    let id = jwk["kid"].as_str().map(str::to_owned);
    (is_sound && verifies).then(|| Key { id, algorithms, public: Arc::new(public) })
}

#[cfg(test)]
mod tests {
    use helve_core::json;

    use super::*;

    #[test]
    fn only_sound_public_signing_keys_are_kept() {
        let (modulus, point) = ("w".repeat(342), "A".repeat(43));
        for (jwk, algorithms) in [
            (json!({"kty": "RSA", "n": modulus, "e": "AQAB"}), 6),
            (json!({"kty": "RSA", "n": modulus, "e": "AQAB", "alg": "PS256"}), 1),
            (json!({"kty": "RSA", "n": modulus, "e": "AQAB", "alg": "HS256"}), 0),
            (json!({"kty": "RSA", "n": modulus, "e": "AQAB", "use": "enc"}), 0),
            (json!({"kty": "RSA", "n": modulus, "e": "AQAB", "key_ops": ["encrypt"]}), 0),
            (json!({"kty": "RSA", "n": "w".repeat(172), "e": "AQAB"}), 0),
            (json!({"kty": "OKP", "crv": "Ed25519", "x": point}), 1),
            (json!({"kty": "OKP", "crv": "Ed25519", "x": "AAAA"}), 0),
            (json!({"kty": "oct", "k": point}), 0),
            (json!(7), 0),
        ] {
            assert_eq!(
                signing_key(&jwk).map_or(0, |key| key.algorithms.len()),
                algorithms,
                "{jwk}"
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn keys_outlast_an_outage_for_an_hour() {
        let (mut cache, token) = (Cache::default(), Header::new(Algorithm::EdDSA));
        cache.store(parse(
            &json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "x": "A".repeat(43)}]}),
        ));
        for expected in [1, 0] {
            tokio::time::advance(Duration::from_mins(40)).await;
            cache.store(Err("down".into()));
            assert_eq!(cache.find(&token).len(), expected);
        }
    }
}
