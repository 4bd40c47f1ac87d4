//! A remote tool's definition.

use std::sync::Arc;

use helve_core::text::quote;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{ClientError, ErrorKind};

/// A tool as its server lists it, with every field, known or not. Cheap to clone.
///
/// It serialises to that same JSON, so it can be stored and used with a later connection.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition(Arc<Value>);

impl Definition {
    /// The name to call it by.
    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or_default()
    }

    /// The name to show people.
    pub fn title(&self) -> Option<&str> {
        self.0["title"].as_str().or(self.0["annotations"]["title"].as_str())
    }

    /// What it does.
    pub fn description(&self) -> Option<&str> {
        self.0["description"].as_str()
    }

    /// The schema of its arguments, unchecked; `null` if the server gave none.
    pub fn input_schema(&self) -> &Value {
        &self.0["inputSchema"]
    }

    /// The schema of its data, if it declares one.
    pub fn output_schema(&self) -> Option<&Value> {
        self.0.get("outputSchema").filter(|schema| !schema.is_null())
    }

    /// The whole definition.
    pub fn as_json(&self) -> &Value {
        &self.0
    }

    /// Whether a legacy server runs it only as a task.
    pub(super) fn requires_task(&self) -> bool {
        self.0["execution"]["taskSupport"] == "required"
    }
}

impl TryFrom<Value> for Definition {
    type Error = ClientError;

    /// Takes any object that has a name.
    fn try_from(tool: Value) -> Result<Self, ClientError> {
        if tool["name"].as_str().is_none_or(str::is_empty) {
            let message = format!("the tool {} has no name.", quote(&tool.to_string()));
            return Err(ClientError::new(ErrorKind::Protocol, message));
        }
        Ok(Self(Arc::new(tool)))
    }
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Definition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer)?.try_into().map_err(serde::de::Error::custom)
    }
}
