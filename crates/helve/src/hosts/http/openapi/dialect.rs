//! Any draft of JSON Schema as 2020-12, the dialect of OpenAPI 3.1.
//!
//! An imported schema may be of any draft, or of none, and one bad keyword would spoil the whole
//! document. So a keyword is carried over only if it is known and has a value of the right kind.

use helve_core::{Value, json};
use serde_json::Map;

const TYPES: [&str; 7] = ["null", "boolean", "object", "array", "number", "integer", "string"];

/// Gives a reference its place in the document, if it has a target.
type Relocate<'a> = dyn FnMut(&str) -> Option<String> + 'a;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// Up to draft 7, whatever stands beside a `$ref` has no effect.
    is_reference_alone: bool,
}

impl Dialect {
    pub(super) fn of(root: &Value) -> Self {
        Self {
            is_reference_alone: root["$schema"].as_str().is_some_and(|uri| uri.contains("draft-0")),
        }
    }

    pub(super) fn convert(self, schema: &Value, relocate: &mut Relocate<'_>) -> Value {
        let Value::Object(keywords) = schema else {
            return if schema == false { json!({"not": {}}) } else { json!({}) };
        };
        let is_alone = self.is_reference_alone && schema["$ref"].is_string();
        let mut converted = Map::new();
        for (keyword, value) in keywords {
            if is_alone && !matches!(keyword.as_str(), "$ref" | "title" | "description") {
                continue;
            }
            if keyword == "dependencies" {
                for (modern, is_list) in [("dependentRequired", true), ("dependentSchemas", false)]
                {
                    let part = value.as_object().into_iter().flatten();
                    let part = part.filter(|(_, needs)| needs.is_array() == is_list);
                    let part: Map<_, _> =
                        part.map(|(key, needs)| (key.clone(), needs.clone())).collect();
                    if !part.is_empty() {
                        converted.extend(self.keyword(modern, &part.into(), schema, relocate));
                    }
                }
            } else {
                converted.extend(self.keyword(keyword, value, schema, relocate));
            }
        }
        converted.into()
    }

    /// One keyword of `schema` under its modern name, or nothing.
    fn keyword(
        self,
        keyword: &str,
        value: &Value,
        schema: &Value,
        relocate: &mut Relocate<'_>,
    ) -> Option<(String, Value)> {
        let keyword = match keyword {
            "items" if value.is_array() => "prefixItems",
            "additionalItems" if schema["items"].is_array() => "items",
            "minimum" if schema["exclusiveMinimum"] == true => "exclusiveMinimum",
            "maximum" if schema["exclusiveMaximum"] == true => "exclusiveMaximum",
            "$dynamicRef" | "$recursiveRef" => "$ref",
            keyword => keyword,
        };
        let keep = |is_fit: bool| is_fit.then(|| value.clone());
        let value = match keyword {
            "$ref" => relocate(value.as_str()?)?.into(),
            "additionalProperties" | "unevaluatedProperties" | "items" | "unevaluatedItems"
                if value.is_boolean() =>
            {
                value.clone()
            }
            "additionalProperties"
            | "unevaluatedProperties"
            | "items"
            | "unevaluatedItems"
            | "contains"
            | "propertyNames"
            | "contentSchema"
            | "not"
            | "if"
            | "then"
            | "else" => self.convert(value, relocate),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
                let parts = value.as_array().filter(|parts| !parts.is_empty())?;
                parts.iter().map(|part| self.convert(part, relocate)).collect()
            }
            "properties" | "patternProperties" | "dependentSchemas" => (value.as_object()?.iter())
                .map(|(name, part)| (name.clone(), self.convert(part, relocate)))
                .collect(),
            "dependentRequired" => (value.as_object()?.iter())
                .filter_map(|(name, needs)| Some((name.clone(), names(needs)?)))
                .collect(),
            "required" => names(value)?,
            "type" if value.is_array() => {
                names(value).filter(|all| all[0].is_string() && types(all).all(is_type))?
            }
            "type" => keep(is_type(value))?,
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                keep(value.is_number())?
            }
            "multipleOf" => keep(value.as_f64()? > 0.0)?,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minContains" | "maxContains"
            | "minProperties" | "maxProperties" => {
                keep(value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0))?
            }
            "title" | "description" | "pattern" | "format" | "contentEncoding"
            | "contentMediaType" => keep(value.is_string())?,
            "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => keep(value.is_boolean())?,
            "enum" | "examples" => keep(value.is_array())?,
            "default" => keep(suits(value, schema))?,
            "const" => value.clone(),
            _ => keep(keyword.starts_with("x-"))?,
        };
        Some((keyword.to_owned(), value))
    }
}

/// The strings of a list, each once.
fn names(list: &Value) -> Option<Value> {
    let mut seen = std::collections::HashSet::new();
    Some(
        list.as_array()?
            .iter()
            .filter_map(Value::as_str)
            .filter(|name| seen.insert(*name))
            .collect(),
    )
}

fn is_type(name: &Value) -> bool {
    TYPES.iter().any(|known| name == known)
}

fn types(declared: &Value) -> impl Iterator<Item = &Value> {
    declared.as_array().map_or(std::slice::from_ref(declared), Vec::as_slice).iter()
}

/// Whether a default is of its schema's type and among its choices. Many generators write `null`
/// for "none", and tools that read OpenAPI refuse that.
fn suits(default: &Value, schema: &Value) -> bool {
    let is_of = |kind: &Value| match kind.as_str() {
        Some("null") => default.is_null(),
        Some("boolean") => default.is_boolean(),
        Some("object") => default.is_object(),
        Some("array") => default.is_array(),
        Some("number") => default.is_number(),
        Some("integer") => default.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("string") => default.is_string(),
        _ => !default.is_null(),
    };
    let mut branches =
        ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).peekable();
    if schema["type"].is_null() && branches.peek().is_some() {
        return branches.flatten().any(|branch| suits(default, branch));
    }
    types(&schema["type"]).any(is_of)
        && schema["enum"].as_array().is_none_or(|choices| choices.contains(default))
}
