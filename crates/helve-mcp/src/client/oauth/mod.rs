//! OAuth for HTTP servers. `settings` is what a user chooses, `credentials` answers a server's
//! challenges, `login` and `issuer` obtain tokens, and `store` keeps them.

mod browser;
mod credentials;
mod issuer;
mod login;
mod record;
mod settings;
mod store;

use std::collections::HashSet;

use reqwest::Url;

pub(crate) use credentials::{Attempts, Challenge, Credentials};
pub use settings::OAuth;

use super::{ClientError, ErrorKind};

fn refused(message: impl Into<String>) -> ClientError {
    ClientError::new(ErrorKind::Unauthorized, message)
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn distinct(mut scopes: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    scopes.retain(|scope| seen.insert(scope.clone()));
    scopes
}
