//! What a schema allows at one place in a value, seen through references and unions.
//!
//! A shape may allow more than its schema does, and never less. So a value that its shape forbids
//! is surely invalid, which is what lets repair leave every valid value alone.

use std::ptr;

use serde_json::Value;

use super::walk::{self, Object};

/// Past these bounds a shape gives up and allows anything.
const MAX_CHOICES: usize = 64;
const MAX_STEPS: usize = 256;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    pub(crate) const FRACTION: Self = Self(8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    const NONE: Self = Self(0);
    const ALL: Self = Self(127);

    pub(crate) fn of(value: &Value) -> Self {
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

    /// The value of the keyword `type`. None if it names a type that there is not.
    pub(super) fn declared(names: &Value) -> Option<Self> {
        let names = names.as_array().map_or(std::slice::from_ref(names), |all| all);
        names.iter().try_fold(Self::NONE, |all, name| {
            Some(all.or(match name.as_str()? {
                "null" => Self::NULL,
                "boolean" => Self::BOOLEAN,
                "integer" => Self::INTEGER,
                "number" => Self::INTEGER.or(Self::FRACTION),
                "string" => Self::STRING,
                "array" => Self::ARRAY,
                "object" => Self::OBJECT,
                _ => return None,
            }))
        })
    }

    fn allowed_by(schema: &Object) -> Self {
        let named = schema.get("type").and_then(Self::declared).unwrap_or(Self::ALL);
        let listed = values(schema)
            .map_or(Self::ALL, |all| all.iter().map(Self::of).fold(Self::NONE, Self::or));
        Self(named.0 & listed.0)
    }

    pub(crate) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

fn values(schema: &Object) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| Some(schema.get("enum")?.as_array()?))
}

/// One way to be valid: schemas that all apply.
type Choice<'s> = Vec<&'s Object>;

#[derive(Clone)]
pub(crate) struct Shape<'s> {
    root: &'s Value,
    choices: Vec<Choice<'s>>,
}

impl<'s> Shape<'s> {
    /// The sum of [breadths](Self::breadth) at which a walk over a value stops asking.
    pub(crate) const MAX_WORK: usize = 20_000_000;

    pub(crate) fn of(root: &'s Value) -> Self {
        Self { root, choices: expand(root, root, &mut Search::default()) }
    }

    /// Whether the schema says nothing here, so that nothing below needs a look.
    pub(crate) fn is_anything(&self) -> bool {
        self.choices.iter().any(Vec::is_empty)
    }

    /// About how much work one question to this shape takes.
    pub(crate) fn breadth(&self) -> usize {
        let keys = |schema: &Object| {
            schema.get("properties").and_then(Value::as_object).map_or(0, Object::len)
        };
        self.schemas().map(|schema| 1 + keys(schema) + values(schema).map_or(0, <[_]>::len)).sum()
    }

    pub(crate) fn types(&self) -> Types {
        self.choices.iter().map(|choice| types(choice)).fold(Types::NONE, Types::or)
    }

    /// The choices that an object with these fields can mean, by the tags of a tagged union.
    pub(crate) fn narrow(&self, fields: &Object) -> Self {
        let fits = |schema: &&Object| {
            properties(schema).all(|(key, property)| {
                let tags = property
                    .as_object()
                    .filter(|tag| !tag.contains_key("$ref") && !is_foreign(self.root, tag))
                    .and_then(values)
                    .filter(|tags| tags.iter().all(Value::is_string));
                tags.zip(fields.get(key).filter(|v| v.is_string()))
                    .is_none_or(|(tags, tag)| tags.contains(tag))
            })
        };
        let objects =
            || self.choices.iter().filter(|choice| types(choice).intersects(Types::OBJECT));
        let mut choices: Vec<_> =
            objects().filter(|choice| choice.iter().all(fits)).cloned().collect();
        if choices.is_empty() {
            choices.extend(objects().cloned());
        }
        Self { root: self.root, choices }
    }

    pub(crate) fn field(&self, key: &str) -> Self {
        self.below(Types::OBJECT, |schema| {
            match schema.get("properties").and_then(|properties| properties.get(key)) {
                None if schema.contains_key("patternProperties") => None,
                None => schema.get("additionalProperties"),
                declared => declared,
            }
        })
    }

    pub(crate) fn item(&self, index: usize) -> Self {
        self.below(Types::ARRAY, |schema| match (schema.get("prefixItems"), schema.get("items")) {
            (_, Some(Value::Array(tuple))) => tuple.get(index).or(schema.get("additionalItems")),
            (Some(tuple), rest) => tuple.get(index).or(rest),
            (None, items) => items,
        })
    }

    /// From this index on, every item has the same shape.
    pub(crate) fn tuple_len(&self) -> usize {
        let tuples =
            self.schemas().flat_map(|schema| [schema.get("prefixItems"), schema.get("items")]);
        tuples.flatten().filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0)
    }

    /// The declared keys, in written order.
    pub(crate) fn keys(&self) -> Vec<&'s str> {
        let mut seen = std::collections::HashSet::new();
        self.schemas()
            .flat_map(properties)
            .map(|(key, _)| key.as_str())
            .filter(|key| seen.insert(*key))
            .collect()
    }

    pub(crate) fn declares(&self, key: &str) -> bool {
        self.schemas().any(|schema| declares(schema, key))
    }

    /// Whether some choice declares `key` and does not require it.
    pub(crate) fn is_optional(&self, key: &str) -> bool {
        self.choices.iter().any(|choice| {
            choice.iter().any(|schema| declares(schema, key))
                && !choice.iter().any(|schema| walk::is_required(schema, key))
        })
    }

    /// Whether the schema has no word on undeclared keys.
    pub(crate) fn is_silent_on_extras(&self) -> bool {
        const WORDS: [&str; 3] =
            ["additionalProperties", "unevaluatedProperties", "patternProperties"];
        !self.schemas().any(|schema| WORDS.iter().any(|word| schema.contains_key(*word)))
    }

    /// The defaults of the fields, where there is only one choice.
    pub(crate) fn defaults(&self) -> impl Iterator<Item = (&'s String, &'s Value)> {
        let optional = self.schemas().filter(|_| self.choices.len() == 1).flat_map(properties);
        optional
            .filter(|(key, _)| self.is_optional(key))
            .filter_map(|(key, property)| Some((key, property.get("default")?)))
            .filter(|(_, default)| !default.is_null())
    }

    pub(crate) fn schemas(&self) -> impl Iterator<Item = &'s Object> {
        self.choices.iter().flatten().copied()
    }

    fn below(&self, container: Types, pick: impl Fn(&'s Object) -> Option<&'s Value>) -> Self {
        let (root, mut search) = (self.root, Search::default());
        let choices = self
            .choices
            .iter()
            .filter(|choice| types(choice).intersects(container))
            .flat_map(|choice| {
                let parts = choice.iter().filter_map(|schema| pick(schema));
                parts.fold(anything(), |all, part| both(all, expand(root, part, &mut search)))
            })
            .collect();
        Self { root, choices: bounded(choices) }
    }
}

fn properties(schema: &Object) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn declares(schema: &Object, key: &str) -> bool {
    schema.get("properties").is_some_and(|properties| properties.get(key).is_some())
}

fn types(choice: &[&Object]) -> Types {
    Types(choice.iter().fold(Types::ALL.0, |all, schema| all & Types::allowed_by(schema).0))
}

fn anything<'s>() -> Vec<Choice<'s>> {
    vec![Vec::new()]
}

fn bounded(choices: Vec<Choice<'_>>) -> Vec<Choice<'_>> {
    let is_small = choices.len() <= MAX_CHOICES && choices.iter().all(|c| c.len() <= MAX_STEPS);
    if is_small { choices } else { anything() }
}

fn both<'s>(left: Vec<Choice<'s>>, right: Vec<Choice<'s>>) -> Vec<Choice<'s>> {
    // A schema that applies twice would double at each level of a recursive one.
    let join = |l: &Choice<'s>, r: &Choice<'s>| -> Choice<'s> {
        let new = r.iter().filter(|schema| !l.iter().any(|held| ptr::eq(*held, **schema)));
        l.iter().chain(new).copied().collect()
    };
    bounded(left.iter().flat_map(|l| right.iter().map(move |r| join(l, r))).collect())
}

fn is_draft(root: &Value, name: &str) -> bool {
    root["$schema"].as_str().is_some_and(|draft| draft.contains(name))
}

/// Whether a schema may mean less than it seems to: it has a keyword that the root's draft lacks,
/// or a draft or a root for references of its own.
fn is_foreign(root: &Value, schema: &Object) -> bool {
    let is_root = || root.as_object().is_some_and(|root| ptr::eq(root, schema));
    schema.iter().any(|(keyword, value)| match keyword.as_str() {
        "const" => is_draft(root, "draft-04"),
        "prefixItems" => is_draft(root, "draft-0") || is_draft(root, "2019"),
        "$schema" => *value != root["$schema"],
        "$id" => !is_root() && value.as_str().is_some_and(|id| !id.starts_with('#')),
        _ => false,
    })
}

#[derive(Default)]
struct Search<'s> {
    steps: usize,
    /// The targets of the references being followed. To enter one again adds nothing.
    open: Vec<&'s Value>,
}

fn follow<'s>(root: &'s Value, reference: &str, search: &mut Search<'s>) -> Vec<Choice<'s>> {
    let is_new = |target: &&Value| !search.open.iter().any(|open| ptr::eq(*open, *target));
    let Some(target) = walk::resolve(root, reference).filter(is_new) else { return anything() };
    search.open.push(target);
    let choices = expand(root, target, search);
    search.open.pop();
    choices
}

fn expand<'s>(root: &'s Value, schema: &'s Value, search: &mut Search<'s>) -> Vec<Choice<'s>> {
    let object = match schema {
        Value::Bool(false) => return Vec::new(),
        Value::Object(object)
            if search.steps < MAX_STEPS && !object.is_empty() && !is_foreign(root, object) =>
        {
            object
        }
        _ => return anything(),
    };
    search.steps += 1;
    let mut choices = vec![vec![object]];
    if let Some(reference) = object.get("$ref").and_then(Value::as_str) {
        let target = follow(root, reference, search);
        // Up to draft 7, a reference silences the keywords beside it.
        if is_draft(root, "draft-0") {
            return target;
        }
        choices = both(choices, target);
    }
    for part in object.get("allOf").and_then(Value::as_array).into_iter().flatten() {
        choices = both(choices, expand(root, part, search));
    }
    for union in ["anyOf", "oneOf"].iter().filter_map(|keyword| object.get(*keyword)?.as_array()) {
        let any = union.iter().flat_map(|branch| expand(root, branch, search)).collect();
        choices = both(choices, bounded(any));
    }
    choices
}
