//! Keeping credentials off the page, beyond those that the pipeline knows of for each call.

use std::path::Path;
use std::sync::Arc;

use helve_core::__private::{Redactor, credentials_in, is_credential, names_credential};
use helve_core::{Toolset, Value};

pub(super) const MASK: &str = "[redacted]";
/// A shorter value turns up in other text by chance.
const MIN_SECRET_BYTES: usize = 8;
/// A variable that only looks like a credential may hold a word, such as `postgres`.
const MIN_UNDECLARED_BYTES: usize = 16;

/// The secrets in the environment: those that any tool declares, and what looks like one.
pub(super) fn known(toolset: &Toolset) -> Arc<Redactor> {
    let declared: std::collections::HashSet<_> = toolset.secret_names().collect();
    let secret = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let (name, value) = (name.into_string().ok()?, value.into_string().ok()?);
        let is_secret = match declared.contains(&*name) {
            true => value.len() >= MIN_SECRET_BYTES,
            false => {
                value.len() >= MIN_UNDECLARED_BYTES
                    && !Path::new(&value).is_absolute()
                    && is_credential(&name, &value)
            }
        };
        is_secret.then_some(value)
    };
    let values: Vec<_> = std::env::vars_os().filter_map(secret).collect();
    Arc::new(Redactor::new(values.iter().map(String::as_str)))
}

/// Takes out of `arguments` what looks like a credential, and gives what finds it in a result.
pub(super) fn mask_arguments(arguments: &mut Value) -> Redactor {
    /// Each costs a pass over the result.
    const MOST: usize = 32;
    let mut found = Vec::new();
    mask(arguments, "", &mut found);
    let telling = found.iter().map(String::as_str).filter(|it| it.len() >= MIN_SECRET_BYTES);
    Redactor::new(telling.take(MOST))
}

fn mask(value: &mut Value, name: &str, found: &mut Vec<String>) {
    match value {
        Value::String(text) => *text = masked(name, text, found),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, name, found)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, it)| mask(it, key, found)),
        _ => {}
    }
}

/// The value of the option or field `name`, less any credential.
pub(crate) fn mask_text(name: &str, text: &str) -> String {
    masked(name, text, &mut Vec::new())
}

fn masked(name: &str, text: &str, found: &mut Vec<String>) -> String {
    // Among a tool's arguments, these are a store's key and a place in a list.
    let is_ordinary = ["key", "keys"].contains(&name)
        || name.to_lowercase().replace(['_', '-'], "").ends_with("pagetoken");
    if !is_ordinary && !text.is_empty() && names_credential(name) && is_credential(name, text) {
        found.push(text.to_owned());
        return MASK.to_owned();
    }
    let mut parts = credentials_in(text);
    parts.retain(|part| !part.is_empty());
    parts.sort_unstable_by_key(|part| part.as_ptr());
    let (mut clean, mut done) = (String::new(), 0);
    for part in parts {
        // Each part is a slice of the text.
        let start = part.as_ptr().addr().saturating_sub(text.as_ptr().addr());
        if let Some(before) = text.get(done..start) {
            clean.extend([before, MASK]);
        }
        done = done.max(start + part.len());
        found.push(part.to_owned());
    }
    clean + text.get(done..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use helve_core::json;

    use super::*;

    #[test]
    fn only_credentials_are_taken_out_of_arguments() {
        let mut arguments = json!({"key": "a", "page_token": "b", "db": {"password": "hunter2222"},
            "urls": ["https://ann:p@h.test/p?token=x&p=1"], "max_tokens": 5});
        let mut result = "bad password hunter2222".to_owned();
        mask_arguments(&mut arguments).redact_text(&mut result);
        let expected = json!({"key": "a", "page_token": "b", "db": {"password": MASK},
            "urls": ["https://ann:[redacted]@h.test/p?token=[redacted]&p=1"], "max_tokens": 5});
        assert_eq!((arguments, &*result), (expected, "bad password [redacted]"));
    }
}
