//! From an address to an HTTP client, doing no work that the address does not need.

use std::net::IpAddr;

use helve_core::text::{quote, sanitize_line};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{StatusCode, Url};

use crate::client::endpoint::Address;
use crate::client::{ClientError, ErrorKind};

const REDIRECTS: usize = 5;

pub(super) fn url(address: &Address) -> Result<Url, ClientError> {
    let fault = match Url::parse(&address.url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Err(error) if address.url.contains("://") => error.to_string(),
        _ => "it must start with http:// or https://".to_owned(),
    };
    let message = format!("the address {} is not valid: {fault}.", quote(&address.shown()));
    Err(ClientError::new(ErrorKind::Invalid, message))
}

pub(super) fn headers(address: &Address) -> Result<HeaderMap, ClientError> {
    let mut headers = HeaderMap::new();
    for (name, value) in &address.headers {
        insert(&mut headers, name, value.trim_matches([' ', '\t']))?;
    }
    Ok(headers)
}

/// No error shows the value, which may be a credential.
pub(super) fn insert(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), ClientError> {
    let invalid = |fault: &str| {
        // A whole `Name: value` may have been given as the name.
        let name = quote(name.split([':', '=']).next().unwrap_or_default());
        ClientError::new(ErrorKind::Invalid, format!("the header {name} {fault}."))
    };
    let name = name.parse::<HeaderName>().map_err(|_| invalid("has a name that is not valid"))?;
    if ["content-length", "transfer-encoding"].contains(&name.as_str()) {
        return Err(invalid("belongs to the transport, and cannot be set"));
    }
    let mut value = HeaderValue::from_str(value)
        .map_err(|_| invalid("has a line break or another control character in its value"))?;
    value.set_sensitive(true);
    headers.try_insert(name, value).map(drop).map_err(|_| invalid("is one too many"))
}

pub(super) fn client(url: &Url) -> Result<reqwest::Client, ClientError> {
    // reqwest panics without a provider. One that the program chose stays.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange; docs/client.md says so")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("helve/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::custom(redirect));
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" && (is_loopback(url) || !has_tls_proxy()) {
        // Loading the system's roots would take longer than the call.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        let cause =
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        let message = format!("cannot set up an HTTP client: {}.", sanitize_line(&cause));
        ClientError::new(ErrorKind::Unreachable, message)
    })
}

/// Follows only what keeps the method and the body, and keeps the headers from another origin.
fn redirect(attempt: Attempt) -> reqwest::redirect::Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.parse::<IpAddr>().map_or(host == "localhost" || host.ends_with(".localhost"), |ip| {
        ip.to_canonical().is_loopback() || ip.is_unspecified()
    })
}

fn has_tls_proxy() -> bool {
    ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https:")))
}
