//! The checks of one request, in their order.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::SystemTime;

use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use helve_core::__private::Store;
use helve_core::{Caller, code};

use super::rate::{Limiter, Rate, Sender};
use super::site::Sites;
use super::user::OtherUser;
use super::{Guard, Rejection, cors, is_loopback};
use crate::hosts::http::auth::Authentication;

struct Checks {
    sites: Sites,
    authentication: Authentication,
    limiter: Option<Limiter>,
    spares_local: bool,
}

impl Guard {
    /// Joins the routes. Those of `open` have only their `Host` and `Origin` checked.
    pub(crate) fn wrap(
        &self,
        protected: Router,
        open: Router,
        store: Option<Arc<dyn Store>>,
    ) -> Router {
        let checks = Arc::new(Checks::new(self, store));
        let mut open = open.merge(self.authentication.routes());
        // Not `layer`, which would also guard the fallback of an application that merges these.
        if open.has_routes() {
            open = open.route_layer(from_fn_with_state(checks.clone(), unprotected));
        }
        protected.route_layer(from_fn_with_state(checks, self::protected)).merge(open)
    }
}

async fn unprotected(checks: State<Arc<Checks>>, request: Request, next: Next) -> Response {
    checks.pass(request, next, false).await
}

async fn protected(checks: State<Arc<Checks>>, request: Request, next: Next) -> Response {
    checks.pass(request, next, true).await
}

impl Checks {
    fn new(guard: &Guard, store: Option<Arc<dyn Store>>) -> Self {
        Self {
            sites: guard.sites.clone(),
            authentication: guard.authentication.clone(),
            limiter: Limiter::new(guard.rate, store),
            spares_local: matches!(guard.rate, Rate::Default),
        }
    }

    async fn pass(&self, request: Request, next: Next, is_protected: bool) -> Response {
        let (mut parts, body) = request.into_parts();
        let origin = match self.sites.check(&parts) {
            Ok(origin) => origin,
            Err(rejection) => return rejection.answer(&parts),
        };
        let mut response = if origin.is_some() && parts.method == Method::OPTIONS {
            cors::preflight(&parts.headers)
        } else if is_protected && let Err(rejection) = self.admit(&mut parts).await {
            rejection.answer(&parts)
        } else {
            next.run(Request::from_parts(parts, body)).await
        };
        if self.sites.has_origins() {
            cors::share(response.headers_mut(), origin);
        }
        response
    }

    async fn admit(&self, parts: &mut Parts) -> Result<(), Rejection> {
        if let Some(OtherUser(message)) = parts.extensions.get()
            && matches!(self.authentication, Authentication::None)
        {
            return Err(Rejection::forbidden(message));
        }
        let identified = self.authentication.identify(parts).await;
        // A failed attempt counts too, against its address.
        self.count(parts, identified.as_ref().ok().and_then(Option::as_ref), SystemTime::now())
            .await?;
        if let Some(caller) = identified? {
            parts.extensions.insert(caller);
        }
        // A page can post any other type, or none, without the browser asking us first.
        if parts.method == Method::POST && !is_json(&parts.headers) {
            let message = "a POST must have the header Content-Type: application/json.";
            return Err(Rejection::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                code::INVALID_INPUT,
                message,
            ));
        }
        Ok(())
    }

    async fn count(
        &self,
        parts: &Parts,
        caller: Option<&Caller>,
        now: SystemTime,
    ) -> Result<(), Rejection> {
        let Some(limiter) = &self.limiter else { return Ok(()) };
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.0);
        let is_nameless =
            caller.is_none() || matches!(self.authentication, Authentication::Token(_));
        if self.spares_local && is_nameless && peer.is_none_or(is_loopback) && !is_proxied(parts) {
            return Ok(());
        }
        let sender = match caller {
            Some(caller) => Sender::Caller(caller.id()),
            None => Sender::at(peer.map(|peer| peer.ip())),
        };
        limiter.count(&sender, now).await
    }
}

fn is_proxied(parts: &Parts) -> bool {
    ["forwarded", "x-forwarded-for", "x-real-ip"]
        .iter()
        .any(|name| parts.headers.contains_key(*name))
}

fn is_json(headers: &HeaderMap) -> bool {
    let kind = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    // Of a list of types a browser judges the last, so a list is never taken for JSON.
    kind.filter(|kind| !kind.contains(','))
        .and_then(|kind| kind.split(';').next())
        .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
}

#[cfg(test)]
mod tests {
    use helve_core::ToolResult;

    use super::*;

    #[tokio::test]
    async fn the_default_rate_spares_only_a_nameless_local_program() -> ToolResult<()> {
        let (ann, token) = (Caller::new("ann"), Guard::new().bearer("t")?);
        for (guard, peer, header, caller, is_spared) in [
            (Guard::new(), "127.0.0.1:1", "accept", None, true),
            (token.clone(), "127.0.0.1:1", "accept", Some(&ann), true),
            (token, "127.0.0.1:1", "x-forwarded-for", Some(&ann), false),
            (Guard::new(), "192.0.2.1:1", "accept", None, false),
            (Guard::new(), "127.0.0.1:1", "accept", Some(&ann), false),
            (Guard::new().rate_limit(1_000), "127.0.0.1:1", "accept", None, false),
        ] {
            let peer = ConnectInfo(peer.parse::<SocketAddr>()?);
            let parts =
                Request::builder().header(header, "x").extension(peer).body(())?.into_parts().0;
            // So far ahead that no count expires meanwhile.
            let now = SystemTime::now() + std::time::Duration::from_secs(3600);
            let (checks, mut admitted) = (Checks::new(&guard, None), 0);
            for _ in 0..10_001 {
                admitted += usize::from(checks.count(&parts, caller, now).await.is_ok());
            }
            assert_eq!(admitted, 10_000 + usize::from(is_spared), "{peer:?} {header} {caller:?}");
        }
        Ok(())
    }

    #[tokio::test]
    async fn a_token_goes_no_further_than_the_guard() -> ToolResult<()> {
        let mut parts =
            Request::builder().header("authorization", "Bearer t").body(())?.into_parts().0;
        assert!(Checks::new(&Guard::new().bearer("t")?, None).admit(&mut parts).await.is_ok());
        assert!(parts.headers.is_empty());
        Ok(())
    }
}
