//! Where subschemas stand in a schema. A property that is named `format` or `$ref` is no keyword,
//! and neither is anything under `default`, `enum` or `examples`.

use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

const BY_NAME: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
const DIRECT: [&str; 16] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contentSchema",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];

/// A subschema's place in its parent: the keyword, and the name under it if it has one.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) keyword: &'a str,
    pub(crate) name: Option<&'a str>,
}

impl Place<'_> {
    /// Whether the subschema describes the same value as its parent.
    pub(crate) fn is_same_value(self) -> bool {
        matches!(
            self.keyword,
            "allOf"
                | "anyOf"
                | "oneOf"
                | "not"
                | "if"
                | "then"
                | "else"
                | "dependentSchemas"
                | "dependencies"
        )
    }
}

/// Visits each direct subschema.
pub(crate) fn children(schema: &mut Object, mut visit: impl FnMut(Place<'_>, &mut Value)) {
    for (keyword, value) in schema {
        let place = Place { keyword, name: None };
        match value {
            Value::Object(named) if BY_NAME.contains(&place.keyword) => {
                // Draft 7 has lists of keys among the schemas of `dependencies`.
                let is_keys = |child: &Value| keyword == "dependencies" && child.is_array();
                for (name, child) in named.iter_mut().filter(|(_, child)| !is_keys(child)) {
                    visit(Place { name: Some(name), ..place }, child);
                }
            }
            _ if !DIRECT.contains(&place.keyword) => {}
            Value::Array(list) => list.iter_mut().for_each(|child| visit(place, child)),
            child => visit(place, child),
        }
    }
}

/// Each direct subschema, with its keyword.
pub(crate) fn subschemas(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    schema.as_object().into_iter().flatten().flat_map(|(keyword, value)| {
        let children = match value {
            // Draft 7 has lists of keys among the schemas of `dependencies`.
            Value::Object(named) if BY_NAME.contains(&keyword.as_str()) => {
                named.values().filter(|child| !child.is_array()).collect()
            }
            _ if !DIRECT.contains(&keyword.as_str()) => Vec::new(),
            Value::Array(list) => list.iter().collect(),
            child => vec![child],
        };
        children.into_iter().map(move |child| (keyword.as_str(), child))
    })
}

/// The direct subschemas that describe the same value as `schema`.
pub(crate) fn same_value_children(schema: &Value) -> impl Iterator<Item = &Value> {
    let is_same_value = |keyword| Place { keyword, name: None }.is_same_value();
    subschemas(schema).filter_map(move |(keyword, child)| is_same_value(keyword).then_some(child))
}

/// Visits every schema object, children before their parent.
pub fn bottom_up(schema: &mut Value, visit: &mut impl FnMut(&mut Object)) {
    if let Value::Object(object) = schema {
        children(object, |_, child| bottom_up(child, visit));
        visit(object);
    }
}

/// The target of every `$ref`.
pub(crate) fn references(schema: &mut Value) -> Vec<String> {
    let mut found = Vec::new();
    bottom_up(schema, &mut |object| {
        found.extend(object.get("$ref").and_then(Value::as_str).map(str::to_owned));
    });
    found
}

/// What a local `$ref` points at.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
    root.pointer(&pointer.decode_utf8().ok()?)
}

pub(crate) fn is_required(schema: &Object, key: &str) -> bool {
    schema
        .get("required")
        .and_then(Value::as_array)
        .is_some_and(|keys| keys.iter().any(|k| k == key))
}

pub(crate) fn has_type(schema: &Value, name: &str) -> bool {
    match &schema["type"] {
        Value::Array(names) => names.iter().any(|held| held == name),
        held => held == name,
    }
}
