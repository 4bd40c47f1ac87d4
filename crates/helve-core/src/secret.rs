use std::{cmp::Reverse, fmt, sync::Arc};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{Caller, Outcome, ToolResult, text};

const MASK: &str = "[redacted]";

pub(crate) type Provider = Arc<
    dyn Fn(String, Option<Caller>) -> BoxFuture<'static, ToolResult<Option<String>>> + Send + Sync,
>;

/// The value of a declared secret. `Debug` does not show it.
#[derive(Clone)]
pub struct Secret(pub(crate) String);

impl Secret {
    /// The value itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

pub(crate) fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

pub(crate) fn guidance(name: &str) -> String {
    format!(
        "Ask the user to set {} in the environment of this program, then restart it. Do not ask \
         for the value in the conversation.",
        text::shorten(name, 80)
    )
}

/// One call's secrets, and their removal from all that leaves the call.
#[derive(Default)]
pub(crate) struct Secrets {
    values: Vec<(String, Secret)>,
    /// Each value as it may be spelled in text, the longest first.
    spellings: Vec<String>,
}

impl Secrets {
    pub(crate) fn new(values: Vec<(String, Secret)>) -> Self {
        let mut spellings = Vec::new();
        for (_, Secret(value)) in &values {
            // As it is, as JSON and `{:?}` write it, and as the sanitisers leave it.
            for quoted in [Value::from(&**value).to_string(), format!("{value:?}")] {
                spellings.push(quoted[1..quoted.len() - 1].to_owned());
            }
            spellings.extend([
                value.clone(),
                text::sanitize_line(value),
                text::sanitize_text(value),
            ]);
        }
        spellings.retain(|spelling| !spelling.trim().is_empty());
        spellings.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        spellings.dedup();
        Self { values, spellings }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Secret> {
        self.values.iter().find(|(held, _)| held == name).map(|(_, secret)| secret)
    }

    pub(crate) fn redact_text(&self, text: &mut String) {
        for spelling in &self.spellings {
            if text.contains(spelling) {
                *text = text.replace(spelling, MASK);
            }
        }
    }

    pub(crate) fn redact_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.redact_text(text),
            Value::Number(number) if self.spellings.contains(&number.to_string()) => {
                *value = MASK.into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_value(item)),
            Value::Object(fields) => self.redact_fields(fields),
            _ => {}
        }
    }

    fn redact_fields(&self, fields: &mut serde_json::Map<String, Value>) {
        for (mut key, mut value) in std::mem::take(fields) {
            self.redact_text(&mut key);
            self.redact_value(&mut value);
            fields.insert(key, value);
        }
    }

    pub(crate) fn redact(&self, outcome: &mut Outcome) {
        if self.spellings.is_empty() {
            return;
        }
        self.redact_text(&mut outcome.text);
        outcome.data.iter_mut().for_each(|data| self.redact_value(data));
        outcome.content.iter_mut().for_each(|block| self.redact_block(&mut block.0));
        if let Some(error) = &mut outcome.error {
            self.redact_text(&mut error.0.code);
            self.redact_text(&mut error.0.message);
            self.redact_fields(&mut error.0.details);
        }
    }

    /// A block's own keys, its kind and its Base64 stay whole: a chance match would corrupt them.
    fn redact_block(&self, block: &mut Value) {
        for (key, value) in block.as_object_mut().into_iter().flatten() {
            match key.as_str() {
                "type" | "data" | "blob" => {}
                "resource" => self.redact_block(value),
                _ => self.redact_value(value),
            }
        }
    }
}
