//! Arguments and results as a span holds them: on request, short, and with no secret.

use std::sync::LazyLock;

use serde_json::Value;

use crate::{
    govern::{
        credential::{credentials_in, is_credential, names_credential},
        redact::{MASK, Redactor},
    },
    text,
};

const VARIABLE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
/// With a full queue of spans, this keeps what a dead collector costs to some tens of megabytes.
const CHARS: usize = 4_096;
/// A shorter value of a variable turns up in any text by chance.
const MIN_SECRET_BYTES: usize = 8;

/// The credentials in the environment, the collector's among them, which no tool need declare.
static INHERITED: LazyLock<Redactor> = LazyLock::new(|| {
    let variables: Vec<_> = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, value)| is_credential(name, value))
        .collect();
    let mut secrets = Vec::new();
    for (name, value) in &variables {
        secrets.extend(credentials_in(value).into_iter().chain([&**value]));
        if name.starts_with("OTEL_") {
            let values = value.split(',').filter_map(|header| Some(header.split_once('=')?.1));
            secrets
                .extend(values.flat_map(|value| value.split("%20")).flat_map(|it| it.split(' ')));
        }
    }
    Redactor::new(secrets.into_iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES))
});

/// Whether the operator has asked for arguments and results.
pub(crate) fn is_captured() -> bool {
    static IS_ASKED: LazyLock<bool> = LazyLock::new(|| {
        let value = std::env::var(VARIABLE).unwrap_or_default().trim().to_ascii_lowercase();
        matches!(&*value, "true" | "span_only" | "span_and_event")
    });
    *IS_ASKED
}

/// A value as text, without `secrets` or whatever looks like a credential.
pub(crate) fn captured<'a>(
    mut value: Value,
    secrets: impl Iterator<Item = &'a Redactor>,
) -> String {
    secrets.for_each(|secrets| secrets.redact_value(&mut value));
    INHERITED.redact_value(&mut value);
    mask(&mut value);
    match value {
        Value::String(text) => text::shorten(&text, CHARS),
        value => text::shorten(&value.to_string(), CHARS),
    }
}

fn mask(value: &mut Value) {
    match value {
        Value::String(text) => *text = without_credentials(text),
        Value::Array(items) => items.iter_mut().for_each(mask),
        Value::Object(fields) => {
            for (name, value) in fields {
                if names_credential(name) { *value = MASK.into() } else { mask(value) }
            }
        }
        _ => {}
    }
}

/// The start of a text, with whatever looks like a credential masked.
pub fn without_credentials(text: &str) -> String {
    // More is searched than is kept, so that the cut hides no credential from the search.
    let start = &text[..text.floor_char_boundary(8 * CHARS)];
    let kept = start.char_indices().nth(CHARS).map_or(start.len(), |(at, _)| at);
    let mut masked = start[..kept].to_owned();
    let found = Redactor::new(credentials_in(start));
    if kept == text.len() {
        found.redact_text(&mut masked);
    } else {
        found.redact_cut_text(&mut masked);
        masked.push('…');
    }
    masked
}
