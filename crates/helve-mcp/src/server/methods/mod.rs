//! What each method does with its request.

pub(super) mod call;
pub(super) mod changes;
pub(super) mod check;
pub(super) mod content;
mod content_calls;
pub(super) mod handshake;
pub(super) mod listing;
pub(super) mod tasks;
