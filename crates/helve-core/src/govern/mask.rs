//! Keeping credentials out of what is shown of a call: in a span, or on the inspector's page.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value};

use super::{
    credential::{credentials_in, is_credential, names_credential},
    redact::{MASK, Redactor},
};
use crate::Outcome;

/// A shorter value turns up in any text by chance.
const MIN_SECRET_BYTES: usize = 8;
/// How many of the credentials in one value are looked for elsewhere, and how long they may be.
/// Each costs passes over all that is masked later.
const MAX_SOUGHT: usize = 32;
const MAX_SOUGHT_BYTES: usize = 8 << 10;

/// The credentials in the environment, the collector's among them, which no tool need declare.
static INHERITED: LazyLock<Arc<Redactor>> = LazyLock::new(|| {
    let is_file = |value: &str| value.starts_with('/') && value.contains('.');
    let variables: Vec<_> = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, value)| is_credential(name, value) && !is_file(value))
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
    Arc::new(Redactor::new(secrets.into_iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES)))
});

/// Masks the secrets that it knows and whatever looks like a credential. It keeps what it finds, so
/// one that has masked a call's arguments also masks their echo in its result.
#[derive(Clone, Debug)]
pub struct Masker(Vec<Arc<Redactor>>);

impl Masker {
    /// One that knows the credentials in the environment, and the variables `declared`.
    pub(crate) fn new<'a>(declared: impl Iterator<Item = &'a str>) -> Self {
        let values: Vec<_> = declared.filter_map(|name| std::env::var(name).ok()).collect();
        let telling = values.iter().map(String::as_str).filter(|it| it.len() >= MIN_SECRET_BYTES);
        Self(vec![Arc::new(Redactor::new(telling)), Arc::clone(&INHERITED)])
    }

    /// Has it mask `secrets` too.
    pub fn add(&mut self, secrets: &Arc<Redactor>) {
        if !self.0.iter().any(|known| Arc::ptr_eq(known, secrets)) {
            self.0.push(Arc::clone(secrets));
        }
    }

    /// Has it mask all that `other` knows.
    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|secrets| self.add(secrets));
    }

    /// Masks only the secrets that it knows.
    pub fn redact(&self, text: &mut String) {
        self.0.iter().for_each(|secrets| secrets.redact_text(text));
    }

    /// Masks a value, and the whole of each part of it that has a credential's name.
    pub fn value(&mut self, value: &mut Value) {
        self.mask(value, Redactor::redact_value, |found, value| found.value(value, true));
    }

    /// Masks a text, which may be JSON.
    pub fn text(&mut self, text: &mut String) {
        self.mask(text, Redactor::redact_text, |found, text| found.text(text, true));
    }

    /// Masks all that an outcome says.
    pub fn outcome(&mut self, outcome: &mut Outcome) {
        self.mask(outcome, Redactor::redact, |found, outcome| {
            outcome.data.iter_mut().for_each(|data| found.value(data, true));
            found.text(&mut outcome.text, true);
            outcome.content.iter_mut().for_each(|block| found.value(&mut block.0, true));
            if let Some(error) = &mut outcome.error {
                found.text(&mut error.0.message, true);
                found.fields(&mut error.0.details, true);
            }
        });
    }

    fn mask<T>(
        &mut self,
        shown: &mut T,
        redact: fn(&Redactor, &mut T),
        search: impl FnOnce(&mut Found, &mut T),
    ) {
        // These go first, as the search might take only a part of one, and leave the rest unknown.
        self.0.iter().for_each(|secrets| redact(secrets, shown));
        let mut found = Found::default();
        search(&mut found, shown);
        if !found.0.is_empty() {
            let secrets = Redactor::new(found.0.iter().map(String::as_str));
            redact(&secrets, shown);
            self.0.push(Arc::new(secrets));
        }
    }
}

/// The value of the option or field `name`, less what looks like a credential.
pub fn mask_text(name: &str, text: &str) -> String {
    if is_secret_name(name) && is_credential(name, text) {
        return MASK.to_owned();
    }
    let mut text = text.to_owned();
    Found::default().text(&mut text, true);
    text
}

fn is_secret_name(name: &str) -> bool {
    // Among a tool's arguments, these are a store's key and a place in a list.
    names_credential(name)
        && !["key", "keys"].contains(&name)
        && !name.to_lowercase().replace(['_', '-'], "").ends_with("pagetoken")
}

/// The credentials that a search has taken out. With `opens_json`, it reads a text that is JSON as
/// such, but not the texts in that, which bounds its depth.
#[derive(Default)]
struct Found(Vec<String>);

impl Found {
    fn add(&mut self, secret: &str) {
        if (MIN_SECRET_BYTES..=MAX_SOUGHT_BYTES).contains(&secret.len())
            && self.0.len() < MAX_SOUGHT
            && secret != MASK
            && !self.0.iter().any(|known| known == secret)
        {
            self.0.push(secret.to_owned());
        }
    }

    /// Takes all that stands under `name`, and says whether that is more than switches.
    fn whole(&mut self, name: &str, value: &Value) -> bool {
        let text = match value {
            Value::Null | Value::Bool(_) => return false,
            Value::Array(items) => {
                return items.iter().filter(|it| self.whole(name, it)).count() > 0;
            }
            Value::Object(all) => {
                return all.values().filter(|it| self.whole(name, it)).count() > 0;
            }
            Value::Number(number) => &number.to_string(),
            Value::String(text) => text,
        };
        self.add(text);
        credentials_in(text).into_iter().for_each(|part| self.add(part));
        is_credential(name, text)
    }

    fn value(&mut self, value: &mut Value, opens_json: bool) {
        match value {
            Value::String(text) => self.text(text, opens_json),
            Value::Array(items) => items.iter_mut().for_each(|it| self.value(it, opens_json)),
            Value::Object(fields) => self.fields(fields, opens_json),
            _ => {}
        }
    }

    fn fields(&mut self, fields: &mut Map<String, Value>, opens_json: bool) {
        let is_media = fields.contains_key("mimeType") || fields.contains_key("uri");
        for (name, value) in fields {
            // A chance match would corrupt Base64.
            let is_binary = is_media
                && ["data", "blob"].contains(&name.as_str())
                && value.as_str().is_some_and(|text| !text.contains([' ', ':', '_', '-', '.']));
            if is_secret_name(name) && self.whole(name, value) {
                *value = MASK.into();
            } else if !is_binary {
                self.value(value, opens_json);
            }
        }
    }

    fn text(&mut self, text: &mut String, opens_json: bool) {
        if opens_json
            && text.trim_start().starts_with(['{', '['])
            && let Ok(given) = serde_json::from_str::<Value>(text)
        {
            let mut value = given.clone();
            self.value(&mut value, false);
            if value != given {
                let is_pretty = text.trim().contains('\n');
                *text = if is_pretty { format!("{value:#}") } else { value.to_string() };
            }
            return;
        }
        let mut parts = credentials_in(text);
        // What is masked already is found with or without its first bracket.
        parts.retain(|part| !part.is_empty() && !part.starts_with(&MASK[1..]));
        if parts.is_empty() {
            return;
        }
        parts.sort_unstable_by_key(|part| part.as_ptr());
        let (mut clean, mut done) = (String::new(), 0);
        for part in parts {
            // Each part is a slice of the text.
            let start = part.as_ptr().addr().saturating_sub(text.as_ptr().addr());
            if let Some(before) = text.get(done..start) {
                clean.extend([before, MASK]);
            }
            done = done.max(start + part.len());
            self.add(part);
        }
        *text = clean + text.get(done..).unwrap_or_default();
    }
}
