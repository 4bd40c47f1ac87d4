//! What each keyword of JSON Schema is for, and how it reads as a sentence.

use serde_json::Value;

pub(super) const TYPES: [&str; 7] =
    ["string", "integer", "number", "boolean", "array", "object", "null"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Says something of a value, of whatever type.
    Annotation,
    /// Narrows values of this type, and holds no schema.
    Constraint(&'static str),
    /// Narrows values with schemas that we do not rewrite: of this type, or of any.
    Condition(Option<&'static str>),
    /// Gives a node its kind.
    Structure,
    /// Of no use to a model.
    Bookkeeping,
    Unknown,
}

pub(super) fn role(keyword: &str) -> Role {
    match keyword {
        "description" | "title" | "default" | "examples" | "deprecated" => Role::Annotation,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            Role::Constraint("number")
        }
        "minLength" | "maxLength" | "pattern" | "format" | "contentEncoding"
        | "contentMediaType" => Role::Constraint("string"),
        "minItems" | "maxItems" | "uniqueItems" => Role::Constraint("array"),
        "minProperties" | "maxProperties" => Role::Constraint("object"),
        "contains" | "minContains" | "maxContains" => Role::Condition(Some("array")),
        "patternProperties" | "propertyNames" | "dependentRequired" | "dependentSchemas"
        | "dependencies" => Role::Condition(Some("object")),
        "not" | "if" | "then" | "else" => Role::Condition(None),
        "type"
        | "enum"
        | "const"
        | "anyOf"
        | "oneOf"
        | "allOf"
        | "$ref"
        | "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "properties"
        | "required"
        | "additionalProperties"
        | "unevaluatedProperties" => Role::Structure,
        "$schema" | "$id" | "$anchor" | "$dynamicAnchor" | "$comment" | "$defs" | "definitions"
        | "readOnly" | "writeOnly" | "x-mcp-header" => Role::Bookkeeping,
        _ => Role::Unknown,
    }
}

/// Whether an annotation or constraint has a value that draft 2020-12 allows it. One that has not
/// would have the whole request refused.
pub(super) fn is_well_formed(keyword: &str, value: &Value) -> bool {
    match keyword {
        "default" => true,
        "examples" => value.is_array(),
        "deprecated" | "uniqueItems" => value.is_boolean(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        _ if role(keyword) == Role::Constraint("number") => value.is_number(),
        _ if keyword.starts_with("min") || keyword.starts_with("max") => value.is_u64(),
        _ => value.is_string(),
    }
}

pub(super) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Whether every value of the type `inner` is of the type `outer`.
pub(super) fn is_within(inner: &str, outer: &str) -> bool {
    inner == outer || (inner, outer) == ("integer", "number")
}

/// A keyword, for a model to read.
pub(super) fn sentence(keyword: &str, value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let count = |bound: &str, noun: &str| {
        format!("At {bound} {text} {noun}{}.", if *value == 1 { "" } else { "s" })
    };
    match keyword {
        "minimum" => format!("At least {text}."),
        "maximum" => format!("At most {text}."),
        "exclusiveMinimum" => format!("More than {text}."),
        "exclusiveMaximum" => format!("Less than {text}."),
        "multipleOf" => format!("A multiple of {text}."),
        "minLength" => count("least", "character"),
        "maxLength" => count("most", "character"),
        "minItems" => count("least", "item"),
        "maxItems" => count("most", "item"),
        "minProperties" => count("least", "key"),
        "maxProperties" => count("most", "key"),
        "uniqueItems" => "No item may repeat.".to_owned(),
        "deprecated" => "Deprecated.".to_owned(),
        "pattern" => format!("Must match /{text}/."),
        "format" => format!("Format: {text}."),
        "enum" => format!("One of {value}."),
        "default" => format!("Default: {value}."),
        "examples" => format!("Examples: {value}."),
        _ => format!("JSON Schema \"{keyword}\": {value}."),
    }
}

/// A description, with sentences on a line after it.
pub(in crate::hosts::providers) fn describe(description: &str, told: &[String]) -> String {
    match (description.trim_end(), told.join(" ")) {
        (_, told) if told.is_empty() => description.to_owned(),
        ("", told) => told,
        (description, told) => format!("{description}\n{told}"),
    }
}
