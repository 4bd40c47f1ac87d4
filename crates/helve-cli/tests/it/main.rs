//! The integration tests of the `helve` binary, a module a topic.
#![allow(clippy::unwrap_used, reason = "a test's own functions fail it by panicking")]

mod kill;
mod workspace;
