//! From a request to a `Call`. The arguments stay text: judging them is the pipeline's job.

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, StatusCode, header::ACCEPT};
use futures_util::StreamExt;
use helve_core::text::shorten;
use helve_core::{Call, json};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::answer::RequestError;

/// How much of a foreign error's text a refusal shows.
const CAUSE_CHARS: usize = 200;

pub(in crate::hosts) async fn text(body: Body, limit: usize) -> Result<String, RequestError> {
    let too_large = || {
        let reason = format!(
            "the request's body is over the limit of {limit} bytes (HELVE_MESSAGE_BYTE_LIMIT)."
        );
        RequestError::invalid(StatusCode::PAYLOAD_TOO_LARGE, reason)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    // No room is reserved for the declared length, which costs a client nothing to declare.
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| malformed("could not be read", error))?;
        if chunk.len() > limit - bytes.len() {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    String::from_utf8(bytes).map_err(|error| malformed("is not UTF-8", error))
}

/// With a `name`, the text is the arguments. Without, it is `{name, args}`.
pub(super) fn call(name: Option<String>, text: String) -> Result<Call, RequestError> {
    // A slip such as "arguments" must not run the tool with none.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Envelope<'a> {
        name: String,
        #[serde(borrow)]
        args: Option<&'a RawValue>,
    }
    const SHAPE: &str = r#"must be {"name": "…", "args": {…}}"#;

    if let Some(name) = name {
        return Ok(Call::from_text(name, text));
    }
    // Serde would also read the fields from an array.
    if !text.trim_start().starts_with('{') {
        return Err(malformed(SHAPE, "it is not a JSON object"));
    }
    let Envelope { name, args } =
        serde_json::from_str(&text).map_err(|error| malformed(SHAPE, error))?;
    Ok(match args {
        Some(args) => Call::from_text(name, args.get()),
        None => Call::new(name, json!({})),
    })
}

pub(in crate::hosts) fn malformed(fault: &str, cause: impl ToString) -> RequestError {
    let cause = shorten(&cause.to_string(), CAUSE_CHARS);
    RequestError::invalid(StatusCode::BAD_REQUEST, format!("the request's body {fault}: {cause}."))
}

/// Whether `Accept` names an event stream, and likes JSON no better.
pub(super) fn wants_stream(headers: &HeaderMap) -> bool {
    let weight = |wanted: &str| {
        let lines = headers.get_all(ACCEPT).iter().filter_map(|line| line.to_str().ok());
        let named = lines.flat_map(|line| line.split(',')).find_map(|range| {
            let mut parts = range.split(';').map(str::trim);
            parts.next().filter(|kind| kind.eq_ignore_ascii_case(wanted))?;
            Some(parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0))
        });
        named.unwrap_or(0.0_f32)
    };
    let stream = weight("text/event-stream");
    stream > 0.0 && stream >= weight("application/json")
}
