//! From a request to its [`Caller`].

#[cfg(feature = "oauth-server")]
mod issuer;
#[cfg(feature = "oauth-server")]
mod keys;
mod lookup;
#[cfg(feature = "oauth-server")]
mod resource;
mod token;
#[cfg(feature = "oauth-server")]
mod verifier;

use axum::Router;
use axum::http::request::Parts;
use helve_core::{Caller, Value, json};

pub(super) use self::lookup::Lookup;
use self::lookup::unidentified;
#[cfg(feature = "oauth-server")]
pub use self::resource::ResourceServer;
pub(super) use self::token::Token;
use super::guard::Rejection;

#[derive(Clone, Debug, Default)]
pub(super) enum Authentication {
    #[default]
    None,
    /// The author's layer has named the caller.
    Layer,
    Lookup(Lookup),
    Token(Token),
    #[cfg(feature = "oauth-server")]
    OAuth(std::sync::Arc<verifier::Verifier>),
}

impl Authentication {
    /// A token that is read here is taken out of the request, so nothing further on can forward it.
    pub(super) async fn identify(&self, request: &mut Parts) -> Result<Option<Caller>, Rejection> {
        match self {
            Self::None => Ok(request.extensions.get().cloned()),
            Self::Layer => request.extensions.get().cloned().ok_or_else(unidentified).map(Some),
            Self::Lookup(lookup) => lookup.identify(request).await.map(Some),
            Self::Token(token) => token.identify(token::take(request)).map(Some),
            #[cfg(feature = "oauth-server")]
            Self::OAuth(verifier) => verifier.identify(token::take(request)).await.map(Some),
        }
    }

    /// Whether a caller needs something that no browser adds by itself, as it would a cookie.
    pub(super) fn needs_token(&self) -> bool {
        !matches!(self, Self::None | Self::Layer | Self::Lookup(_))
    }

    pub(super) fn security_scheme(&self) -> Option<Value> {
        self.needs_token().then(|| json!({"type": "http", "scheme": "bearer"}))
    }

    /// The routes that tell a client how to authenticate.
    pub(super) fn routes(&self) -> Router {
        match self {
            #[cfg(feature = "oauth-server")]
            Self::OAuth(verifier) => verifier.server().metadata_routes(),
            _ => Router::new(),
        }
    }
}
