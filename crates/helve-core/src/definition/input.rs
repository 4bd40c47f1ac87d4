use std::any::TypeId;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text;

/// What a tool may take as an argument, or as all of them: any type that serde can read and
/// schemars can describe.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's argument",
    label = "not a tool argument",
    note = "put `#[helve::data]` on a type of your own; take shared values as `State<T>`"
)]
pub trait Input: DeserializeOwned + JsonSchema + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for T {}

/// A value that fits its schema and not its Rust type, as a malformed address might.
#[derive(Debug)]
pub struct DecodeError {
    pub(crate) path: String,
    pub(crate) cause: String,
}

/// Reads `value`, which stands at `key` in the arguments (or is all of them, for no key).
pub(crate) fn decode<T: Input>(value: &Value, key: &str) -> Result<T, DecodeError> {
    let value = if TypeId::of::<T>() == TypeId::of::<()>() { &Value::Null } else { value };
    // Tracking the path costs time, so it is left for the second try.
    T::deserialize(value).or_else(|_| serde_path_to_error::deserialize(value)).map_err(|error| {
        let below =
            if error.path().iter().len() == 0 { String::new() } else { error.path().to_string() };
        let dot =
            if key.is_empty() || below.is_empty() || below.starts_with('[') { "" } else { "." };
        DecodeError {
            path: text::shorten(&format!("{key}{dot}{below}"), 200),
            cause: text::shorten(&error.inner().to_string(), 200),
        }
    })
}
