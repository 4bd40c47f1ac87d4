//! What the host answers.

use std::fmt;

use helve_core::Value;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::redact::redact;

/// The answer to one request. It serialises, and displays, as its line on the wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    invoke_id: String,
    result: Result<Value, String>,
    used: Option<u64>,
    /// The answer to an operation repeats its output's fields at the top level.
    is_operation: bool,
}

impl Reply {
    pub(super) fn success(invoke_id: String, output: Value) -> Self {
        Self { invoke_id, result: Ok(output), used: None, is_operation: false }
    }

    pub(super) fn operation(invoke_id: String, output: Value) -> Self {
        Self { is_operation: true, ..Self::success(invoke_id, output) }
    }

    /// `None` stands for an id that could not be read.
    pub(super) fn failure(invoke_id: Option<String>, error: &str) -> Self {
        let invoke_id = invoke_id.unwrap_or_else(|| "unknown".to_owned());
        Self { invoke_id, result: Err(redact(error)), used: None, is_operation: false }
    }

    pub(super) fn with_used(self, used: Option<u64>) -> Self {
        Self { used, ..self }
    }

    pub(super) fn to_line(&self) -> Vec<u8> {
        // JSON values cannot fail to serialise.
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// The request's id, or `unknown` if it had none that could be read.
    pub fn invoke_id(&self) -> &str {
        &self.invoke_id
    }

    /// Whether the request succeeded.
    pub fn is_ok(&self) -> bool {
        self.result.is_ok()
    }

    /// The result of a success, which is an object.
    pub fn output(&self) -> Option<&Value> {
        self.result.as_ref().ok()
    }

    /// The text of a failure.
    pub fn error(&self) -> Option<&str> {
        self.result.as_ref().err().map(String::as_str)
    }

    /// The milliseconds that a call took, whatever the unit of the tool's cost. `None` if the
    /// request reached no tool.
    pub fn used(&self) -> Option<u64> {
        self.used
    }
}

impl Serialize for Reply {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("invoke_id", &self.invoke_id)?;
        map.serialize_entry("ok", &self.is_ok())?;
        match &self.result {
            Ok(output) => map.serialize_entry("output", output)?,
            Err(error) => map.serialize_entry("error", error)?,
        }
        if let Some(used) = self.used {
            map.serialize_entry("used", &used)?;
        }
        let repeated = self.output().and_then(Value::as_object).filter(|_| self.is_operation);
        for (key, value) in repeated.into_iter().flatten() {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
