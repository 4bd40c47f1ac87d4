//! Who may use the inspector, and what a browser may do with its answers.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::post;
use ctutils::CtEq;
use helve_core::{code, json};
use serde::Deserialize;

use super::reply::{self, Reply, RequestError};
use crate::hosts::http::{Guard, GuardError};

/// Long enough for a browser's cold start.
const CODE_LIFETIME: Duration = Duration::from_mins(2);
const CODE_REQUEST_BYTES: usize = 1 << 10;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
         media-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// Where the page is. What lets one in is in the fragment, which a browser sends nowhere.
pub(crate) struct Addresses {
    /// To be printed.
    pub(crate) with_token: String,
    /// For a browser's arguments, which other users can read. It works once, and soon.
    pub(crate) with_code: String,
}

pub(super) struct Access {
    address: SocketAddr,
    keys: Arc<Keys>,
    bearer: Guard,
    /// Keeps other users from spending the code first, on a system that tells users apart.
    local: Guard,
}

struct Keys {
    token: String,
    code: String,
    made: Instant,
    is_spent: AtomicBool,
}

impl Access {
    pub(super) fn new(address: SocketAddr) -> Result<Self, GuardError> {
        let random = || uuid::Uuid::new_v4().simple().to_string();
        let (token, code) = (random() + &random(), random());
        Ok(Self {
            address,
            bearer: Guard::new().bearer(&token)?.listening_on(address)?,
            local: Guard::new().listening_on(address).unwrap_or_default(),
            keys: Arc::new(Keys { token, code, made: Instant::now(), is_spent: false.into() }),
        })
    }

    pub(super) fn addresses(&self) -> Addresses {
        Addresses {
            with_token: format!("http://{}/#token={}", self.address, self.keys.token),
            with_code: format!("http://{}/#code={}", self.address, self.keys.code),
        }
    }

    pub(super) fn local_guard(&self) -> Guard {
        self.local.clone()
    }

    /// `api` needs the token, and the page's own `files` do not.
    pub(super) fn wrap(&self, api: Router, files: Router) -> Router {
        let exchange =
            Router::new().route("/api/token", post(exchange)).with_state(Arc::clone(&self.keys));
        (self.bearer.wrap(api, files, None))
            .merge(self.local.wrap(exchange, Router::new(), None))
            .fallback(|uri: Uri| async move { reply::unknown("route", uri.path()) })
            .layer(map_response(harden))
    }
}

async fn exchange(State(keys): State<Arc<Keys>>, body: Body) -> Reply {
    #[derive(Deserialize)]
    struct Given {
        code: String,
    }
    let given: Given = reply::read(body, CODE_REQUEST_BYTES).await?;
    if given.code.as_bytes().ct_eq(keys.code.as_bytes()).to_bool()
        && keys.made.elapsed() < CODE_LIFETIME
        && !keys.is_spent.swap(true, SeqCst)
    {
        return Ok(reply::ok(&json!({"token": keys.token})));
    }
    let reason =
        "this address has been used, or has expired. Open the one that the program printed.";
    Err(RequestError::new(StatusCode::UNAUTHORIZED, code::DENIED, reason))
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
