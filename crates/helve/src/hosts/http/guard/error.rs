//! A guard's setting that cannot be used.

use std::fmt;

/// A host, origin, token, URL or scope that a [`Guard`](super::Guard) cannot use, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuardError(String);

pub(in crate::hosts::http) fn misconfigured(message: impl Into<String>) -> GuardError {
    GuardError(message.into())
}

impl fmt::Display for GuardError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for GuardError {}
