//! Bearer tokens: reading one from a request, and the one that a server shares with its clients.

use std::fmt;

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use ctutils::CtEq;
use helve_core::Caller;
use sha2::{Digest, Sha256};

use crate::hosts::http::guard::{GuardError, Rejection, misconfigured};

/// Only the digest is kept, so that a comparison does not even show the token's length.
#[derive(Clone)]
pub(crate) struct Token {
    digest: [u8; 32],
    caller: Caller,
}

impl Token {
    pub(crate) fn new(token: &str) -> Result<Self, GuardError> {
        // A secret read from a file often ends in a line break.
        let token = token.trim_ascii();
        if token.is_empty() {
            return Err(misconfigured("the bearer token is empty."));
        }
        if !token.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
            return Err(misconfigured("the bearer token must be printable ASCII, on one line."));
        }
        Ok(Self { digest: Sha256::digest(token).into(), caller: Caller::new("bearer") })
    }

    pub(super) fn identify(&self, given: Option<String>) -> Result<Caller, Rejection> {
        let given = given.ok_or_else(missing)?;
        if Sha256::digest(given)[..].ct_eq(&self.digest[..]).to_bool() {
            return Ok(self.caller.clone());
        }
        Err(Rejection::unauthorized("the bearer token is not this server's.")
            .challenge(r#"Bearer error="invalid_token""#))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").finish_non_exhaustive()
    }
}

/// Removes the request's credentials, and gives them if they are a bearer token.
pub(super) fn take(request: &mut Parts) -> Option<String> {
    let value = request.headers.remove(AUTHORIZATION)?;
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_ascii().to_owned())
}

pub(super) fn missing() -> Rejection {
    Rejection::unauthorized("this server needs the header Authorization: Bearer TOKEN.")
}
