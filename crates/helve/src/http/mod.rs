//! Tools over HTTP.

mod auth;
mod guard;

#[cfg(feature = "oauth-server")]
pub use auth::ResourceServer;
pub use guard::Guard;
