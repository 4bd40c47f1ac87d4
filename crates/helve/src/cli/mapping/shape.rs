//! What a schema lets a value be, and so what a piece of text on the command line stands for.

use helve_core::__private::{read_arguments, read_number, resolve_reference, stands_for};
use helve_core::Value;

/// How many subschemas are read for one value. References may form cycles, or fan out.
const SUBSCHEMAS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "null" => Self::Null,
            "boolean" => Self::Boolean,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "string" => Self::String,
            "array" => Self::Array,
            "object" => Self::Object,
            _ => return None,
        })
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) if stands_for(value).is_some() => Self::Integer,
            Value::Object(_) => Self::Object,
        }
    }
}

/// A schema, or one that it refers to or combines.
pub(in crate::cli) struct Part<'a> {
    pub(in crate::cli) schema: &'a Value,
    /// Whether every value must satisfy it, as against one alternative of several.
    pub(super) binding: bool,
}

/// The `schemas` and all that they refer to or combine, the nearest first.
pub(in crate::cli) fn parts<'a>(
    root: &'a Value,
    schemas: impl IntoIterator<Item = &'a Value>,
) -> Vec<Part<'a>> {
    let mut found: Vec<_> =
        schemas.into_iter().take(SUBSCHEMAS).map(|schema| Part { schema, binding: true }).collect();
    let mut next = 0;
    while let Some(&Part { schema, binding }) = found.get(next) {
        next += 1;
        let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let target = schema["$ref"].as_str().and_then(|to| resolve_reference(root, to));
        let all = target.into_iter().chain(listed("allOf")).map(|schema| Part { schema, binding });
        let any =
            listed("anyOf").chain(listed("oneOf")).map(|schema| Part { schema, binding: false });
        for part in all.chain(any) {
            if found.len() < SUBSCHEMAS
                && !found.iter().any(|seen| std::ptr::eq(seen.schema, part.schema))
            {
                found.push(part);
            }
        }
    }
    found
}

/// The kinds of value that a schema names. With none, it takes anything.
#[derive(Clone, Debug, Default)]
pub(in crate::cli) struct Shape {
    kinds: Vec<Kind>,
    pub(super) choices: Vec<Value>,
}

impl Shape {
    pub(in crate::cli) fn of(parts: &[Part<'_>]) -> Self {
        let mut shape = Self::default();
        for &Part { schema, .. } in parts {
            let choices =
                schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
            let types = schema["type"]
                .as_array()
                .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
            let named = types.iter().filter_map(|name| Kind::named(name.as_str()?));
            let implied = [("items", Kind::Array), ("properties", Kind::Object)]
                .into_iter()
                .filter(|(keyword, _)| {
                    schema.get("type").is_none() && schema.get(keyword).is_some()
                })
                .map(|(_, kind)| kind);
            for kind in named.chain(implied).chain(choices.clone().map(Kind::of)) {
                if !shape.has(kind) {
                    shape.kinds.push(kind);
                }
            }
            shape.choices.extend(choices.cloned());
        }
        shape
    }

    fn has(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    /// Whether `kind` is named, and nothing else but null.
    fn is_only(&self, kind: Kind) -> bool {
        self.has(kind) && self.kinds.iter().all(|named| [kind, Kind::Null].contains(named))
    }

    pub(in crate::cli) fn is_boolean(&self) -> bool {
        self.is_only(Kind::Boolean)
    }

    pub(in crate::cli) fn is_only_array(&self) -> bool {
        self.is_only(Kind::Array)
    }

    pub(super) fn names_array(&self) -> bool {
        self.has(Kind::Array)
    }

    pub(super) fn names_kind_of(&self, value: &Value) -> bool {
        let kind = Kind::of(value);
        self.has(kind) || (kind == Kind::Integer && self.has(Kind::Number))
    }

    pub(super) fn admits(&self, value: &Value) -> bool {
        self.kinds.is_empty() || self.names_kind_of(value)
    }

    pub(super) fn value_name(&self) -> &'static str {
        let names = [
            (Kind::String, "TEXT"),
            (Kind::Integer, "INTEGER"),
            (Kind::Number, "NUMBER"),
            (Kind::Boolean, "BOOLEAN"),
            (Kind::Array, "JSON"),
            (Kind::Object, "JSON"),
        ];
        names.into_iter().find(|(kind, _)| self.is_only(*kind)).map_or("VALUE", |(_, name)| name)
    }

    /// The value that `text` stands for.
    pub(in crate::cli) fn read(&self, text: &str) -> Value {
        let as_text = || Value::from(text);
        if self.is_only(Kind::String) && !self.has(Kind::Null)
            || self.choices.iter().any(|choice| choice == text)
        {
            return as_text();
        }
        let json = read_arguments(text).ok();
        if self.kinds.is_empty() || self.has(Kind::String) {
            // Text would do, so it becomes something else only where nothing of it is lost.
            let exact = |value: &Value| match value {
                Value::Array(_) | Value::Object(_) => stands_for(value).is_none(),
                Value::String(_) => false,
                scalar => serde_json::to_string(scalar).is_ok_and(|written| written == text),
            };
            return json.filter(|value| self.admits(value) && exact(value)).unwrap_or_else(as_text);
        }
        let numeric = self.has(Kind::Integer) || self.has(Kind::Number);
        json.or_else(|| read_number(text).filter(|_| numeric)).unwrap_or_else(as_text)
    }
}
