//! Bridges to and from servers written on rmcp 3. This is the only place where rmcp's types are
//! public, so it follows rmcp's major version.
//!
//! A [`Mount`] makes an rmcp server's tools and resources a toolset, in process. A [`Delegate`] lets an rmcp
//! server answer for a toolset. `docs/from-rmcp.md` has an example of each.

mod delegate;
mod mount;
mod peer;
mod resources;

pub use delegate::Delegate;
pub use mount::{Mount, MountError};
