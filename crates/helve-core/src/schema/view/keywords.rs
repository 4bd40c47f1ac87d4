//! What each keyword holds.

use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// The keywords that list the alternatives for a value.
pub const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

/// The kind of value that a keyword takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Schema,
    SchemaList,
    /// An object with a schema under each key.
    SchemaMap,
    Number,
    PositiveNumber,
    Count,
    Text,
    Flag,
    List,
    Any,
}

impl Form {
    /// None for a keyword that is unknown, names a schema, or has a grammar of its own as `type` has.
    pub fn of(keyword: &str) -> Option<Self> {
        Some(match keyword {
            "items" | "additionalItems" | "unevaluatedItems" | "contains" => Self::Schema,
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => Self::Schema,
            "not" | "if" | "then" | "else" | "contentSchema" => Self::Schema,
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => Self::SchemaList,
            "properties" | "patternProperties" | "$defs" | "definitions" => Self::SchemaMap,
            "dependentSchemas" | "dependencies" => Self::SchemaMap,
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Self::Number,
            "multipleOf" => Self::PositiveNumber,
            "minLength" | "maxLength" | "minProperties" | "maxProperties" => Self::Count,
            "minItems" | "maxItems" | "minContains" | "maxContains" => Self::Count,
            "title" | "description" | "pattern" | "format" => Self::Text,
            "contentEncoding" | "contentMediaType" => Self::Text,
            "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => Self::Flag,
            "enum" | "examples" => Self::List,
            "const" | "default" => Self::Any,
            _ => return None,
        })
    }

    /// Whether draft 2020-12 allows a keyword of this form that value. Schemas in it are not read.
    pub fn fits(self, value: &Value) -> bool {
        match self {
            Self::Schema => value.is_object() || value.is_boolean(),
            Self::SchemaList => value.as_array().is_some_and(|list| !list.is_empty()),
            Self::SchemaMap => value.is_object(),
            Self::Number => value.is_number(),
            Self::PositiveNumber => value.as_f64() > Some(0.0),
            Self::Count => count(value).is_some(),
            Self::Text => value.is_string(),
            Self::Flag => value.is_boolean(),
            Self::List => value.is_array(),
            Self::Any => true,
        }
    }
}

/// A whole number that is not negative, also where it is written as `2.0`.
pub(crate) fn count(value: &Value) -> Option<u64> {
    let whole = || value.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0);
    value.as_u64().or_else(|| Some(whole()? as u64))
}

/// The declared keys with their schemas, in written order.
pub fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// The keys that an object must have.
pub fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The schemas that a value must satisfy too.
pub fn all_of(schema: &Value) -> &[Value] {
    schema["allOf"].as_array().map_or(&[], Vec::as_slice)
}

/// The branches of each union. A value must satisfy some branch of each.
pub fn unions(schema: &Value) -> impl Iterator<Item = &Vec<Value>> {
    UNIONS.into_iter().filter_map(|keyword| schema[keyword].as_array())
}

/// The only values that a schema allows, if it lists them.
pub(crate) fn values(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| Some(schema["enum"].as_array()?))
}
