//! The ways by which messages reach a session.

#[cfg(feature = "http")]
pub(super) mod http;
mod stdio;
