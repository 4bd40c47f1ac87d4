//! OAuth for HTTP servers. `settings` is what a user chooses, `credentials` answers a server's
//! challenges, `login` and `issuer` obtain tokens, and `store` keeps them.

mod browser;
mod credentials;
mod issuer;
mod login;
mod record;
mod settings;
mod store;

pub(crate) use credentials::{Challenge, Credentials};
pub use settings::OAuth;

use super::error::refused;
