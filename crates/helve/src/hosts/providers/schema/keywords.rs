//! What each keyword of JSON Schema is for, and how it reads as a sentence.

use helve_core::__private::view::{Form, Types};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Says something of a value, of whatever type.
    Annotation,
    /// Narrows values of this type, and holds no schema.
    Constraint(Types),
    /// Narrows values of these types, with schemas that we do not rewrite.
    Condition(Types),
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
            Role::Constraint(Types::NUMBER)
        }
        "minLength" | "maxLength" | "pattern" | "format" | "contentEncoding"
        | "contentMediaType" => Role::Constraint(Types::STRING),
        "minItems" | "maxItems" | "uniqueItems" => Role::Constraint(Types::ARRAY),
        "minProperties" | "maxProperties" => Role::Constraint(Types::OBJECT),
        "contains" | "minContains" | "maxContains" => Role::Condition(Types::ARRAY),
        "patternProperties" | "propertyNames" | "dependentRequired" | "dependentSchemas"
        | "dependencies" => Role::Condition(Types::OBJECT),
        "not" | "if" | "then" | "else" => Role::Condition(Types::ALL),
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
    // A count is passed on only if it is written with no fraction.
    Form::of(keyword)
        .is_some_and(|form| form.fits(value) && (form != Form::Count || value.is_u64()))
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
