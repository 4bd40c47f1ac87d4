//! Arguments and results as a span holds them: on request, short, and with no secret.

use std::sync::LazyLock;

use serde_json::Value;

use crate::{
    govern::{mask::Masker, redact::Redactor},
    text,
};

const VARIABLE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
/// With a full queue of spans, this keeps what a dead collector costs to some tens of megabytes.
const CHARS: usize = 4_096;

/// Whether the operator has asked for arguments and results.
pub(crate) fn is_captured() -> bool {
    static IS_ASKED: LazyLock<bool> = LazyLock::new(|| {
        let value = std::env::var(VARIABLE).unwrap_or_default().trim().to_ascii_lowercase();
        matches!(&*value, "true" | "span_only" | "span_and_event")
    });
    *IS_ASKED
}

/// A value as text, without `secrets` or what `masker` takes out.
pub(crate) fn captured<'a>(
    mut value: Value,
    secrets: impl Iterator<Item = &'a Redactor>,
    masker: &mut Masker,
) -> String {
    secrets.for_each(|secrets| secrets.redact_value(&mut value));
    masker.value(&mut value);
    match value {
        Value::String(text) => text::shorten(&text, CHARS),
        value => text::shorten(&value.to_string(), CHARS),
    }
}
