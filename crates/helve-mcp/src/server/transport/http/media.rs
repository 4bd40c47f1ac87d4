//! `Content-Type` and `Accept`.

use axum::http::{HeaderMap, StatusCode, header};

use super::rejection::Rejection;
use super::reply::{EVENTS, JSON};

pub(super) fn check_post(headers: &HeaderMap) -> Result<(), Rejection> {
    let sent = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let sent = sent.and_then(|value| value.split(';').next());
    if !sent.is_some_and(|kind| kind.trim().eq_ignore_ascii_case(JSON)) {
        let why = format_args!("Content-Type must be {JSON}");
        return Err(Rejection::invalid(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
    }
    if !(accepts(headers, JSON, "application/*") && accepts(headers, EVENTS, "text/*")) {
        let why = format_args!("Accept must allow both {JSON} and {EVENTS}");
        return Err(Rejection::invalid(StatusCode::NOT_ACCEPTABLE, why));
    }
    Ok(())
}

pub(super) fn check_listener(headers: &HeaderMap) -> Result<(), Rejection> {
    if accepts(headers, EVENTS, "text/*") {
        return Ok(());
    }
    Err(Rejection::invalid(StatusCode::NOT_ACCEPTABLE, format_args!("Accept must allow {EVENTS}")))
}

/// The most specific range that covers `kind` decides. With no header, anything is accepted.
fn accepts(headers: &HeaderMap, kind: &str, family: &str) -> bool {
    let values = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
    let verdicts = values.flat_map(|value| value.split(',')).filter_map(|range| {
        let mut parts = range.split(';').map(str::trim);
        let name = parts.next()?;
        let breadth = [kind, family, "*/*"].iter().position(|it| name.eq_ignore_ascii_case(it))?;
        let weight = parts.find_map(|part| part.strip_prefix(['q', 'Q'])?.strip_prefix('='));
        Some((breadth, weight.is_some_and(|weight| weight.parse() == Ok(0.0_f32))))
    });
    verdicts.min().map_or_else(|| !headers.contains_key(header::ACCEPT), |(_, refused)| !refused)
}
