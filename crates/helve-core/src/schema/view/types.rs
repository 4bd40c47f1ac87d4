//! The types of JSON, and the keyword `type`.

use serde_json::Value;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Types(u8);

const NAMES: [(&str, Types); 7] = [
    ("string", Types::STRING),
    ("integer", Types::INTEGER),
    ("number", Types::NUMBER),
    ("boolean", Types::BOOLEAN),
    ("array", Types::ARRAY),
    ("object", Types::OBJECT),
    ("null", Types::NULL),
];

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const FRACTION: Self = Self(8);
    pub const NUMBER: Self = Self::INTEGER.or(Self::FRACTION);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ALL: Self = Self(127);

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() != 0.0) => Self::FRACTION,
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// Empty for a name that JSON Schema lacks.
    pub fn named(name: &str) -> Self {
        NAMES.iter().find(|(known, _)| *known == name).map_or(Self::NONE, |(_, types)| *types)
    }

    /// The value of the keyword `type`, less the names that are unknown.
    pub fn known(names: &Value) -> Self {
        let names = type_list(names).iter().filter_map(Value::as_str);
        names.map(Self::named).fold(Self::NONE, Self::or)
    }

    /// The value of the keyword `type`. None if some name in it is unknown.
    pub fn declared(names: &Value) -> Option<Self> {
        type_list(names).iter().try_fold(Self::NONE, |all, name| {
            Some(Self::named(name.as_str()?))
                .filter(|one| *one != Self::NONE)
                .map(|one| all.or(one))
        })
    }

    /// The fewest names that cover the set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let unused = if self.intersects(Self::FRACTION) { "integer" } else { "number" };
        let used = NAMES.into_iter().filter(move |(_, types)| self.intersects(*types));
        used.map(|(name, _)| name).filter(move |name| *name != unused)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn intersects(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }

    pub fn admits(self, value: &Value) -> bool {
        self.intersects(Self::of(value))
    }
}

/// The value of the keyword `type`, which is one name or a list of them, as a list.
pub fn type_list(names: &Value) -> &[Value] {
    names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice)
}

/// Whether a schema names `null` as a choice, as that of an `Option` does.
pub(crate) fn is_nullable(schema: &Value) -> bool {
    Types::known(&schema["type"]).intersects(Types::NULL)
        || schema["enum"].as_array().is_some_and(|values| values.contains(&Value::Null))
        || schema["anyOf"].as_array().is_some_and(|choices| choices.iter().any(is_nullable))
}

/// The keywords that bound the length of this schema's type, if it has a length.
pub(crate) fn length_keywords(schema: &Value) -> Option<(&'static str, &'static str)> {
    [
        (Types::STRING, ("minLength", "maxLength")),
        (Types::ARRAY, ("minItems", "maxItems")),
        (Types::OBJECT, ("minProperties", "maxProperties")),
    ]
    .into_iter()
    .find_map(|(kind, keywords)| Types::known(&schema["type"]).intersects(kind).then_some(keywords))
    .or_else(|| schema["anyOf"].as_array()?.iter().find_map(length_keywords))
}
