//! The fixture under load: a long mix of calls, and each limit from both sides.

mod dialect;
mod host;
mod limits;
mod platform;
mod soak;
