//! Which era a request is of, and whether the headers that a proxy may have routed it by agree with its body.

use std::borrow::Cow;
use std::fmt;

use axum::http::{HeaderMap, StatusCode};
use helve_core::text::quote;
use helve_core::{Caller, Toolset};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::rejection::Rejection;
use crate::protocol::header::{METHOD, NAME, PROTOCOL_VERSION};
use crate::protocol::{Meta, Request, Revision, RpcError, meta, param_headers, string};
use crate::server::methods::tasks;

#[derive(Deserialize)]
struct Routed<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    #[serde(borrow)]
    uri: Option<&'a RawValue>,
    #[serde(borrow, rename = "taskId")]
    task: Option<&'a RawValue>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
}

/// The revision in the headers, or `None` if it is a modern one. Clients before 2025-06-18 name none.
pub(super) fn legacy_revision(headers: &HeaderMap) -> Result<Option<Revision>, Rejection> {
    let Some(name) = sole(headers, PROTOCOL_VERSION)? else {
        return Ok(Some(Revision::V2025_03_26));
    };
    let revision = Revision::named(name).ok_or_else(|| Rejection::bad(meta::unsupported(name)))?;
    Ok(Some(revision).filter(|revision| !revision.is_modern()))
}

/// As [`legacy_revision`], for a request. A modern one has passed every check of its headers.
pub(super) fn place(
    request: &Request,
    headers: &HeaderMap,
    toolset: &Toolset,
    caller: Option<&Caller>,
) -> Result<Option<Revision>, Rejection> {
    let read = request.params.read::<Routed>("params");
    let (routed, meta) = match read.and_then(|it| Meta::new(it.meta).map(|meta| (it, meta))) {
        Ok(read) => read,
        Err(error) => return legacy_revision(headers)?.map(Some).ok_or(Rejection::bad(error)),
    };
    let is_legacy = |name: &Cow<str>| Revision::named(name).is_some_and(|it| !it.is_modern());
    match meta.version().filter(|name| !is_legacy(name)) {
        Some(version) => {
            compare(PROTOCOL_VERSION, sole(headers, PROTOCOL_VERSION)?, Some(&version))?
        }
        // The handshake is where the revision is settled.
        None if request.method == "initialize" => return Ok(Some(Revision::NEWEST_LEGACY)),
        None => match (legacy_revision(headers)?, meta.version()) {
            (Some(revision), _) => return Ok(Some(revision)),
            (None, Some(version)) => {
                compare(PROTOCOL_VERSION, sole(headers, PROTOCOL_VERSION)?, Some(&version))?
            }
            (None, None) => {}
        },
    }
    meta.revision(None).map_err(Rejection::bad)?;

    compare(METHOD, sole(headers, METHOD)?, Some(&request.method))?;
    let subject = match &*request.method {
        "initialize" => {
            return Err(Rejection::new(
                StatusCode::NOT_FOUND,
                RpcError::method_not_found(&request.method),
            ));
        }
        "tools/call" | "prompts/get" => routed.name,
        "resources/read" => routed.uri,
        method if tasks::METHODS.contains(&method) => routed.task,
        _ => None,
    };
    // Where there is none, the method refuses its parameters.
    let Some(subject) = subject.and_then(string) else { return Ok(None) };
    compare(NAME, decoded(headers, NAME)?.as_deref(), Some(&subject))?;
    if request.method == "tools/call" {
        compare_arguments(&subject, routed.arguments, headers, toolset, caller)?;
    }
    Ok(None)
}

fn compare_arguments(
    name: &str,
    arguments: Option<&RawValue>,
    headers: &HeaderMap,
    toolset: &Toolset,
    caller: Option<&Caller>,
) -> Result<(), Rejection> {
    let marks = toolset.get(name).map_or(&[][..], |tool| tool.param_headers());
    // A mismatch would give away a tool that policy hides.
    if marks.is_empty() || !toolset.allowed(caller).any(|tool| tool.name() == name) {
        return Ok(());
    }
    for mark in marks {
        let header = param_headers::header_name(mark);
        let sent = decoded(headers, &header)?;
        let value = arguments.and_then(|arguments| scalar_at(arguments.get(), &mark.path));
        let expected = value.as_ref().and_then(param_headers::text);
        // A number may be spelled otherwise, as 30.0 for 30.
        let number = sent.as_deref().filter(|_| value.as_ref().is_some_and(|it| it.is_number()));
        let number = number
            .and_then(|sent| param_headers::text(&sent.parse::<serde_json::Number>().ok()?.into()));
        compare(&header, number.as_deref().or(sent.as_deref()), expected.as_deref())?;
    }
    Ok(())
}

fn compare(header: &str, sent: Option<&str>, in_body: Option<&str>) -> Result<(), Rejection> {
    if sent == in_body {
        return Ok(());
    }
    let sent = sent.map_or_else(|| "missing".to_owned(), quote);
    let in_body = in_body.map_or_else(|| "no such value".to_owned(), quote);
    Err(Rejection::mismatch(format_args!("{header} is {sent}, and the body has {in_body}")))
}

/// With two values, a proxy might have gone by the other.
fn sole<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Rejection> {
    let mut values = headers.get_all(name).iter();
    match (values.next().map(|value| value.to_str()), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) => Ok(Some(value.trim_ascii())),
        (Some(Err(_)), None) => Err(Rejection::mismatch(format_args!("{name} is not ASCII"))),
        (_, Some(_)) => Err(Rejection::mismatch(format_args!("{name} is sent more than once"))),
    }
}

fn decoded<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<Cow<'a, str>>, Rejection> {
    let malformed = || Rejection::mismatch(format_args!("{name} is not UTF-8 text in Base64"));
    sole(headers, name)?.map(|value| param_headers::decode(value).ok_or_else(malformed)).transpose()
}

/// What the handler would find at `path`, without building the rest of the arguments.
fn scalar_at(json: &str, path: &[String]) -> Option<serde_json::Value> {
    let json = json.trim_start();
    match path {
        [] if json.starts_with(['{', '[']) => None,
        [] => serde_json::from_str(json).ok(),
        // The pipeline repairs an object that was sent as JSON text.
        _ if json.starts_with('"') => scalar_at(&serde_json::from_str::<String>(json).ok()?, path),
        [key, rest @ ..] => {
            let member = serde_json::Deserializer::from_str(json).deserialize_map(Member(key));
            scalar_at(member.ok()??.get(), rest)
        }
    }
}

/// Finds one member of an object: the last of that name, as the pipeline does.
struct Member<'a>(&'a str);

impl<'de> Visitor<'de> for Member<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((key, value)) = members.next_entry::<String, _>()? {
            if key == self.0 {
                found = Some(value);
            }
        }
        Ok(found)
    }
}
