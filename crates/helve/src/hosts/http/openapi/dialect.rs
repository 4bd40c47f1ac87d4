//! Any draft of JSON Schema as 2020-12, the dialect of OpenAPI 3.1.
//!
//! An imported schema may be of any draft, or of none, and one bad keyword would spoil the whole
//! document. So a keyword is carried over only if it is known and has a value of the right kind.

use helve_core::__private::view::{
    Form, Types, View, dependency_keyword, modern_name, type_list, unions,
};
use helve_core::{Value, json};
use serde_json::Map;

pub(super) struct Converter<'a, 's> {
    pub(super) view: &'a View<'s>,
    /// Gives a reference, with its target, its place in the document.
    pub(super) relocate: &'a mut dyn FnMut(&str, &'s Value) -> String,
}

impl Converter<'_, '_> {
    pub(super) fn convert(&mut self, schema: &Value) -> Value {
        let Value::Object(keywords) = schema else {
            return if schema == false { json!({"not": {}}) } else { json!({}) };
        };
        let is_alone = self.view.is_only_a_reference(schema);
        let mut converted = Map::new();
        for (keyword, value) in keywords {
            let keyword = match modern_name(keyword, schema) {
                other if is_alone && !matches!(other, "$ref" | "title" | "description") => continue,
                "$dynamicRef" | "$recursiveRef" => "$ref",
                "dependencies" => {
                    converted.extend(self.dependencies(value));
                    continue;
                }
                other => other,
            };
            converted.extend(self.value(keyword, value, schema).map(|v| (keyword.to_owned(), v)));
        }
        converted.into()
    }

    fn dependencies(&mut self, needs: &Value) -> Map<String, Value> {
        let mut split = json!({"dependentRequired": {}, "dependentSchemas": {}});
        for (key, need) in needs.as_object().into_iter().flatten() {
            split[dependency_keyword(need)][key] =
                names(need).unwrap_or_else(|| self.convert(need));
        }
        let mut split = split.as_object_mut().map(std::mem::take).unwrap_or_default();
        split.retain(|_, part| *part != json!({}));
        split
    }

    /// The value of one keyword of `schema`, if it is carried over.
    fn value(&mut self, keyword: &str, value: &Value, schema: &Value) -> Option<Value> {
        let keep = |is_fit: bool| is_fit.then(|| value.clone());
        match (keyword, Form::of(keyword)) {
            ("$ref", _) => {
                let reference = value.as_str()?;
                Some((self.relocate)(reference, self.view.resolve(schema, reference)?).into())
            }
            ("$defs" | "definitions" | "additionalItems", _) => None,
            (
                "additionalProperties" | "unevaluatedProperties" | "items" | "unevaluatedItems",
                _,
            ) if value.is_boolean() => Some(value.clone()),
            ("dependentRequired", _) => {
                let needs = value.as_object()?.iter();
                Some(needs.filter_map(|(key, needs)| Some((key.clone(), names(needs)?))).collect())
            }
            ("required", _) => names(value),
            ("type", _) => Some(names(value).unwrap_or_else(|| value.clone()))
                .filter(|names| Types::declared(names).is_some_and(|types| types != Types::NONE)),
            ("default", _) => keep(suits(value, schema)),
            (_, Some(Form::Schema)) => Some(self.convert(value)),
            (_, Some(form)) if !form.fits(value) => None,
            (_, Some(Form::SchemaList)) => {
                Some(value.as_array()?.iter().map(|part| self.convert(part)).collect())
            }
            (_, Some(Form::SchemaMap)) => {
                let parts = value.as_object()?.iter();
                Some(parts.map(|(name, part)| (name.clone(), self.convert(part))).collect())
            }
            (_, form) => keep(form.is_some() || keyword.starts_with("x-")),
        }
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

/// Whether a default is of its schema's type and among its choices. Many generators write `null`
/// for "none", and tools that read OpenAPI refuse that.
fn suits(default: &Value, schema: &Value) -> bool {
    let is_of = |name: &Value| match Types::declared(name) {
        Some(types) => types.admits(default),
        None => !default.is_null(),
    };
    let mut branches = unions(schema).peekable();
    if schema["type"].is_null() && branches.peek().is_some() {
        return branches.flatten().any(|branch| suits(default, branch));
    }
    type_list(&schema["type"]).iter().any(is_of)
        && schema["enum"].as_array().is_none_or(|choices| choices.contains(default))
}
