//! `Host` and `Origin`: the name that a request was sent to, and the web page that sent it.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::{HeaderValue, header};
use helve_core::text::quote;

use super::{GuardError, Rejection, misconfigured};

#[derive(Clone, Debug, Default)]
pub(super) struct Sites {
    hosts: Vec<(String, Option<u16>)>,
    own_name: Option<String>,
    origins: Vec<String>,
    pub(super) unlisted: Unlisted,
}

/// The hosts that pass without being listed. Each takes in those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Unlisted {
    #[default]
    Loopback,
    /// Any IP address: unlike a name, a page cannot point its own at us.
    Addresses,
    /// Any name, unless some are listed.
    Names,
}

impl Sites {
    pub(super) fn allow_host(&mut self, host: &str) -> Result<(), GuardError> {
        let (prefix, rest) = host.strip_prefix("*.").map_or(("", host), |domain| (".", domain));
        let (name, port) = split(rest).ok_or_else(|| {
            misconfigured(format!("{} is no host. Write NAME, NAME:PORT or *.DOMAIN.", quote(host)))
        })?;
        self.hosts.push((format!("{prefix}{}", name.to_ascii_lowercase()), port));
        Ok(())
    }

    #[cfg(feature = "oauth-server")]
    pub(super) fn allow_own_name(&mut self, name: &str) {
        self.own_name = Some(name.to_owned());
    }

    pub(super) fn allow_origin(&mut self, origin: &str) -> Result<(), GuardError> {
        let lower = origin.strip_suffix('/').unwrap_or(origin).to_ascii_lowercase();
        let Some((scheme, (name, port))) = split_origin(&lower) else {
            let origin = quote(origin);
            return Err(misconfigured(format!(
                "{origin} is no origin. Write SCHEME://HOST[:PORT]."
            )));
        };
        // As a browser writes it.
        self.origins.push(match port.filter(|port| Some(*port) != default_port(scheme)) {
            Some(port) => format!("{scheme}://{name}:{port}"),
            None => format!("{scheme}://{name}"),
        });
        Ok(())
    }

    pub(super) fn has_origins(&self) -> bool {
        !self.origins.is_empty()
    }

    /// Gives the request's origin if it is a listed one, whose pages need CORS.
    pub(super) fn check(&self, request: &Parts) -> Result<Option<HeaderValue>, Rejection> {
        // HTTP/2 names the host in the URI. A request that names none is not from a browser.
        let in_uri = request.uri.authority().map(|authority| authority.as_str());
        let mut host = None;
        for named in request.headers.get_all(header::HOST).iter().map(text).chain(in_uri) {
            if !self.accepts_host(named) {
                return Err(Rejection::forbidden(format!(
                    "this server does not answer to the Host {}. Its operator can add it with --allow-host.",
                    quote(named)
                )));
            }
            host = Some(named);
        }
        let mut listed = None;
        for value in request.headers.get_all(header::ORIGIN) {
            let origin = text(value);
            if self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin)) {
                listed = Some(value.clone());
            } else if !host.is_some_and(|host| is_same(origin, host)) {
                return Err(Rejection::forbidden(format!(
                    "pages of the Origin {} may not call this server. Its operator can add one with --allow-origin.",
                    quote(origin)
                )));
            }
        }
        Ok(listed)
    }

    pub(super) fn accepts_host(&self, host: &str) -> bool {
        let Some((name, port)) = split(host) else { return false };
        if is_loopback_name(name)
            || (self.unlisted != Unlisted::Loopback && address(name).is_some())
            || (self.unlisted == Unlisted::Names && self.hosts.is_empty())
        {
            return true;
        }
        let name = name.to_ascii_lowercase();
        self.own_name.as_ref() == Some(&name)
            || self.hosts.iter().any(|(allowed, only)| {
                (name == *allowed || (allowed.starts_with('.') && name.ends_with(allowed)))
                    && only.is_none_or(|only| port.map_or(matches!(only, 80 | 443), |p| p == only))
            })
    }
}

pub(crate) fn is_loopback_name(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost")
        || address(name).is_some_and(|ip| ip.to_canonical().is_loopback())
}

fn address(name: &str) -> Option<IpAddr> {
    match name.strip_prefix('[') {
        Some(rest) => rest.strip_suffix(']')?.parse().ok().map(IpAddr::V6),
        None => name.parse().ok().map(IpAddr::V4),
    }
}

fn text(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or("(not ASCII)")
}

/// `NAME[:PORT]`, with nothing else.
fn split(host: &str) -> Option<(&str, Option<u16>)> {
    let (name, port) = match host.rsplit_once(':') {
        Some((name, port)) if !host.ends_with(']') => (name, Some(port.parse().ok()?)),
        _ => (host, None),
    };
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    (!name.is_empty() && (is_name || address(name).is_some())).then_some((name, port))
}

fn split_origin(origin: &str) -> Option<(&str, (&str, Option<u16>))> {
    let (scheme, host) = origin.split_once("://")?;
    let is_scheme =
        scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    (is_scheme && !scheme.is_empty()).then_some((scheme, split(host)?))
}

fn default_port(scheme: &str) -> Option<u16> {
    match scheme {
        "http" => Some(80),
        "https" => Some(443),
        _ => None,
    }
}

/// Whether a page came from the very host that it calls. TLS may have ended at a proxy.
fn is_same(origin: &str, host: &str) -> bool {
    let (Some((scheme, page)), Some(host)) = (split_origin(origin), split(host)) else {
        return false;
    };
    default_port(scheme).is_some_and(|default| {
        page.0.eq_ignore_ascii_case(host.0)
            && page.1.unwrap_or(default) == host.1.unwrap_or(default)
    })
}
