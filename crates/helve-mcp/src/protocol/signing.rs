//! The envelope of a `requestState`: signed with HMAC-SHA256, and not encrypted.
//!
//! It is `rs1.BODY.TAG`, in URL-safe Base64 with no padding. The body is eight zero bytes and then
//! the payload. The tag also covers a binding, which is not in the envelope: whoever opens it must
//! know the binding already. Clients hold states across an upgrade, so none of this may change.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const PREFIX: &str = "rs1.";
/// Keeps a tag from being good for anything else that the key signs.
const DOMAIN: &[u8] = b"rmcp/mrtr/request-state/v1";
/// The format's field for an expiry, where zero means none. Our payload holds its own.
const NO_EXPIRY: &[u8] = &[0; 8];

pub(crate) struct SigningKey(Hmac<Sha256>);

impl SigningKey {
    pub(crate) const LEAST_BYTES: usize = 32;

    /// `None` if `key` is too short.
    pub(crate) fn new(key: &[u8]) -> Option<Self> {
        Hmac::new_from_slice(key).ok().filter(|_| key.len() >= Self::LEAST_BYTES).map(Self)
    }

    pub(crate) fn seal(&self, payload: &[u8], binding: &str) -> String {
        let body = [NO_EXPIRY, payload].concat();
        let tag = self.mac(&body, binding).finalize().into_bytes();
        format!("{PREFIX}{}.{}", BASE64.encode(body), BASE64.encode(tag))
    }

    /// The payload, if this key sealed it with this binding.
    pub(crate) fn open(&self, sealed: &str, binding: &str) -> Option<Vec<u8>> {
        let (body, tag) = sealed.strip_prefix(PREFIX)?.split_once('.')?;
        let (body, tag) = (BASE64.decode(body).ok()?, BASE64.decode(tag).ok()?);
        // This compares in constant time.
        self.mac(&body, binding).verify_slice(&tag).ok()?;
        body.strip_prefix(NO_EXPIRY).map(Vec::from)
    }

    fn mac(&self, body: &[u8], binding: &str) -> Hmac<Sha256> {
        let length = (binding.len() as u64).to_be_bytes();
        let parts = [DOMAIN, &length, binding.as_bytes(), body];
        parts.into_iter().fold(self.0.clone(), Mac::chain_update)
    }
}
