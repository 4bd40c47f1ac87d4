//! Who may reach the routes, and how often.

mod checks;
mod cors;
mod error;
mod rate;
mod rejection;
mod site;
mod user;

use std::net::SocketAddr;

use axum::http::request::Parts;
use helve_core::{Caller, ToolResult, Value};

pub use self::error::GuardError;
pub(super) use self::error::misconfigured;
use self::rate::Rate;
pub(super) use self::rejection::Rejection;
#[cfg(feature = "oauth-server")]
pub(super) use self::site::is_loopback_name;
use self::site::{Sites, Unlisted};
pub(super) use self::user::SameUser;
use super::auth::{Authentication, Lookup, Token};

/// What a request must pass before it reaches a tool: its `Host` and `Origin`, authentication, the
/// caller's rate, and a JSON content type.
///
/// A new guard suits one user's machine: that user's programs may call, and web pages may not.
/// Users are told apart under [`Http::serve`](super::Http::serve), and not in a mounted router.
/// There is one way of authenticating at a time; the last one set holds.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let guard = helve::http::Guard::new()
///     .allow_host("tools.example.com")?
///     .bearer("a long random text")?
///     .rate_limit(50);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Guard {
    sites: Sites,
    authentication: Authentication,
    is_waived: bool,
    /// Set for a listener that is to serve only this process's user.
    same_user: Option<SameUser>,
    rate: Rate,
}

impl Guard {
    /// Loopback names only, no other origin, and no authentication.
    pub fn new() -> Self {
        Self::default()
    }

    /// Accepts a further `Host`: `NAME` on any port, `NAME:PORT`, or `*.DOMAIN`.
    ///
    /// # Errors
    /// `host` has none of these forms.
    pub fn allow_host(mut self, host: &str) -> Result<Self, GuardError> {
        self.sites.allow_host(host)?;
        Ok(self)
    }

    /// Lets the web pages of one origin, such as `https://app.example.com`, call and read answers.
    ///
    /// # Errors
    /// `origin` is not `SCHEME://HOST[:PORT]`. No value stands for every page.
    pub fn allow_origin(mut self, origin: &str) -> Result<Self, GuardError> {
        self.sites.allow_origin(origin)?;
        Ok(self)
    }

    /// Requires `Authorization: Bearer TOKEN`. All who hold the token are the caller `bearer`.
    ///
    /// # Errors
    /// The token is empty, or could not be sent in a header.
    pub fn bearer(mut self, token: &str) -> Result<Self, GuardError> {
        self.authentication = Authentication::Token(Token::new(token)?);
        Ok(self)
    }

    /// Requires an access token of an OAuth issuer, and accepts the resource's name as a `Host`.
    #[cfg(feature = "oauth-server")]
    pub fn oauth(mut self, server: super::ResourceServer) -> Self {
        self.sites.allow_own_name(server.host());
        self.authentication = Authentication::OAuth(std::sync::Arc::new(server.into()));
        self
    }

    /// Asks `lookup` who sent each request.
    ///
    /// `None` answers 401, and an error with the code `denied` answers 403 with its message. Any
    /// other error, or no answer in 10 seconds, is logged and answers 503.
    pub fn authenticate<F>(mut self, lookup: impl Fn(Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ToolResult<Option<Caller>>> + Send + 'static,
    {
        self.authentication = Authentication::Lookup(Lookup::new(lookup));
        self
    }

    /// Answers 401 unless a layer around the router has put a [`Caller`] in the request's extensions.
    pub fn require_caller(mut self) -> Self {
        self.authentication = Authentication::Layer;
        self
    }

    /// Serves other users, and permits an address other than loopback, with no authentication.
    /// Whoever can reach the port can then call every tool.
    pub fn allow_unauthenticated(mut self) -> Self {
        self.is_waived = true;
        self
    }

    /// Bounds each caller to `per_second` requests, of which ten seconds' worth may come at once.
    /// 0 means no bound.
    ///
    /// The default is 1,000, and spares a program on this machine that comes through no proxy and
    /// has no identity of its own. A rate set here spares nobody, and is counted in the toolset's
    /// [store](helve_core::Policy::store), if it has one.
    pub fn rate_limit(mut self, per_second: u32) -> Self {
        self.rate = Rate::Set(per_second);
        self
    }

    pub(crate) fn authenticates(&self) -> bool {
        !matches!(self.authentication, Authentication::None)
    }

    /// Whether there is none, and nobody has accepted that.
    fn lacks_authentication(&self) -> bool {
        !self.authenticates() && !self.is_waived
    }

    /// Whether it is safe to listen on `address`.
    fn check_address(&self, address: SocketAddr) -> Result<(), GuardError> {
        if is_loopback(address) || !self.lacks_authentication() {
            return Ok(());
        }
        let oauth = if cfg!(feature = "oauth-server") { " or give --oauth-issuer" } else { "" };
        Err(misconfigured(format!(
            "{address} is not a loopback address, so anyone who reaches it could call every tool.\n\
             Set HELVE_HTTP_TOKEN{oauth}, or accept that with --allow-unauthenticated. \
             In code, set the same on the Guard."
        )))
    }

    /// This guard, for a listener on `address`. Beyond loopback, clients use names we cannot know.
    pub(crate) fn listening_on(mut self, address: SocketAddr) -> Result<Self, GuardError> {
        self.check_address(address)?;
        self.same_user = self.lacks_authentication().then(|| SameUser::at(address)).transpose()?;
        if !is_loopback(address) {
            // A page that points its own name at this server gains nothing if it needs a token.
            let is_safe = self.authentication.needs_token();
            self.sites.unlisted = if is_safe { Unlisted::Names } else { Unlisted::Addresses };
        }
        Ok(self)
    }

    /// What each connection must pass, if only this user may call.
    pub(super) fn same_user(&self) -> Option<SameUser> {
        self.same_user.clone()
    }

    /// The OpenAPI security scheme of the protected routes, if it is known.
    pub(crate) fn security_scheme(&self) -> Option<Value> {
        self.authentication.security_scheme()
    }
}

fn is_loopback(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_goes_without_authentication_or_a_waiver() -> ToolResult<()> {
        for address in ["127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            Guard::new().check_address(address.parse()?)?;
        }
        let accepted = [
            Guard::new().bearer("t")?,
            Guard::new().allow_unauthenticated(),
            Guard::new().require_caller(),
            Guard::new().authenticate(|_| async { Ok(None) }),
            #[cfg(feature = "oauth-server")]
            Guard::new().oauth(crate::hosts::http::ResourceServer::new(
                "https://a.test",
                "https://b.test",
            )?),
        ];
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[::ffff:192.0.2.1]:1"] {
            let refused = Guard::new().allow_host("a.test")?.check_address(address.parse()?);
            assert!(refused.is_err_and(|error| error.to_string().contains("HELVE_HTTP_TOKEN")));
            for guard in &accepted {
                guard.check_address(address.parse()?)?;
            }
        }
        Ok(())
    }

    #[test]
    fn beyond_loopback_only_a_token_makes_any_name_safe() -> ToolResult<()> {
        let token = Guard::new().bearer("t")?;
        for (guard, address, expected) in [
            (token.clone(), "127.0.0.1:1", [false, false]),
            (token.clone(), "0.0.0.0:1", [true, true]),
            (token.allow_host("b.test")?, "0.0.0.0:1", [true, false]),
            (Guard::new().allow_unauthenticated(), "0.0.0.0:1", [true, false]),
            (Guard::new().require_caller(), "0.0.0.0:1", [true, false]),
        ] {
            let sites = guard.listening_on(address.parse()?)?.sites;
            assert_eq!(["192.0.2.1:1", "a.test"].map(|host| sites.accepts_host(host)), expected);
        }
        Ok(())
    }

    #[test]
    fn debug_output_holds_nothing_of_the_token() -> ToolResult<()> {
        let [one, other] = ["one", "other"].map(|token| Guard::new().bearer(token));
        assert_eq!(format!("{:?}", one?), format!("{:?}", other?));
        Ok(())
    }
}
