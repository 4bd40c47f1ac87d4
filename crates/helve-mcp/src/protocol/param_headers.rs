//! How an argument or a name is written in an HTTP header, which client and server must agree on.

use base64::prelude::{BASE64_STANDARD, Engine};
use helve_core::__private::ParamHeader;
use serde_json::Value;

pub(crate) fn header_name(mark: &ParamHeader) -> String {
    format!("Mcp-Param-{}", mark.header)
}

/// `None` for a value that gets no header.
pub(crate) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(flag) => Some(flag.to_string()),
        // A float's `Display` writes 30.0 as 30.
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Text as a header's value: itself if it would arrive unchanged, else in Base64.
#[cfg(feature = "client")]
pub(crate) fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    if is_plain { text.to_owned() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) }
}

/// The text in a header's value. `None` if it claims to be in Base64, and is not.
#[cfg(feature = "http")]
pub(crate) fn decode(value: &str) -> Option<std::borrow::Cow<'_, str>> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => {
            Some(String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?.into())
        }
        None => Some(value.into()),
    }
}
