//! Approval and a handler's questions, on their way to the client and back.
//!
//! The pipeline's `Question` becomes an [`ask::Ask`]. A legacy client is sent its requests while the call waits
//! (`legacy`). A modern one gets them as the result of a `round`, and answers in its next request. Between two rounds
//! the call is either ended, to be made again from its signed `state`, or `parked` in this process.

mod ask;
mod conversation;
mod host_link;
mod legacy;
mod parked;
mod peer;
mod round;
mod state;
#[cfg(test)]
mod tests;
mod used;

pub(super) use ask::Ask;
pub use host_link::HostLink;
pub(super) use legacy::Requests;
pub use peer::Peer;
pub(super) use round::{Ending, Round, Rounds};
pub(super) use state::{Key, Keys, Subject};
