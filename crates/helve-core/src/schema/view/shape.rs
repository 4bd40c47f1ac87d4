//! What a schema allows at one place in a value, seen through references and unions.
//!
//! A shape may allow more than its schema does, and never less. So a value that its shape forbids
//! is surely invalid, which is what lets repair leave every valid value alone.

use std::{cell::LazyCell, collections::HashMap, ptr};

use serde_json::Value;

use super::{
    aliases::aliases_of,
    document::{MAX_PARTS, View},
    keywords::{Object, all_of, properties, required, unions, values},
    types::Types,
};

/// Past this many, or [`MAX_PARTS`], a shape gives up and allows anything.
const MAX_CHOICES: usize = 64;

/// One way to be valid: schemas that all apply.
type Choice<'s> = Vec<&'s Value>;

#[derive(Clone)]
pub(crate) struct Shape<'s> {
    view: View<'s>,
    choices: Vec<Choice<'s>>,
}

impl<'s> Shape<'s> {
    /// The sum of [breadths](Self::breadth) at which a walk over a value stops asking.
    pub(crate) const MAX_WORK: usize = 20_000_000;

    pub(crate) fn of(root: &'s Value) -> Self {
        let view = View::of(root);
        Self { choices: Search::new(&view).expand(root), view }
    }

    /// Whether the schema says nothing here, so that nothing below needs a look.
    pub(crate) fn is_anything(&self) -> bool {
        self.choices.iter().any(Vec::is_empty)
    }

    /// About how much work one question to this shape takes.
    pub(crate) fn breadth(&self) -> usize {
        let keys = |schema: &Value| schema["properties"].as_object().map_or(0, Object::len);
        self.schemas().map(|schema| 1 + keys(schema) + values(schema).map_or(0, <[_]>::len)).sum()
    }

    pub(crate) fn types(&self) -> Types {
        self.choices.iter().map(|choice| types(choice)).fold(Types::NONE, Types::or)
    }

    /// The choices that an object with these fields can mean, by the tags of a tagged union.
    pub(crate) fn narrow(&self, fields: &Object) -> Self {
        // A key that only one choice declares is no tag: it points to that choice, whatever it holds.
        let declarers = LazyCell::new(|| {
            let mut counts = HashMap::<&str, usize>::new();
            (self.schemas().flat_map(properties))
                .for_each(|(key, _)| *counts.entry(key).or_default() += 1);
            counts
        });
        let fits = |schema: &&Value| {
            properties(schema).all(|(key, property)| {
                let tags = Some(property)
                    .filter(|tag| tag.get("$ref").is_none() && !self.view.is_foreign(tag))
                    .and_then(values)
                    .filter(|tags| tags.iter().all(Value::is_string));
                tags.zip(fields.get(key).filter(|v| v.is_string()))
                    .is_none_or(|(tags, tag)| tags.contains(tag) || declarers[key.as_str()] == 1)
            })
        };
        let objects =
            || self.choices.iter().filter(|choice| types(choice).intersects(Types::OBJECT));
        let mut choices: Vec<_> =
            objects().filter(|choice| choice.iter().all(fits)).cloned().collect();
        if choices.is_empty() {
            choices.extend(objects().cloned());
        }
        Self { view: self.view.clone(), choices }
    }

    /// The choices that are `likely`, each as a shape of its own, or all of them if none is.
    pub(crate) fn prefer(&self, likely: impl Fn(&Self) -> bool) -> Self {
        let with = |choices| Self { view: self.view.clone(), choices };
        let is_likely = |choice: &&Choice<'s>| likely(&with(vec![(*choice).clone()]));
        let choices: Vec<_> = self.choices.iter().filter(is_likely).cloned().collect();
        if choices.is_empty() { self.clone() } else { with(choices) }
    }

    /// Whether some choice takes any string, or lists this one.
    pub(crate) fn takes_text(&self, text: &str) -> bool {
        let lists =
            |schema: &&Value| values(schema).is_none_or(|all| all.iter().any(|v| v == text));
        (self.choices.iter())
            .any(|choice| types(choice).intersects(Types::STRING) && choice.iter().all(lists))
    }

    pub(crate) fn field(&self, key: &str) -> Self {
        self.below(Types::OBJECT, |schema| match schema["properties"].get(key) {
            // Where a key must match the only pattern, that pattern's schema applies.
            None if schema.get("patternProperties").is_some() => (schema["patternProperties"]
                .as_object())
            .filter(|patterns| patterns.len() == 1 && schema["additionalProperties"] == false)
            .and_then(|patterns| patterns.values().next()),
            None => schema.get("additionalProperties"),
            declared => declared,
        })
    }

    pub(crate) fn item(&self, index: usize) -> Self {
        self.below(Types::ARRAY, |schema| {
            let (tuple, rest) = self.view.draft.items(schema);
            tuple.and_then(|tuple| tuple.get(index)).or(schema.get(rest))
        })
    }

    /// From this index on, every item has the same shape.
    pub(crate) fn tuple_len(&self) -> usize {
        let tuples =
            self.schemas().filter_map(|schema| self.view.draft.items(schema).0?.as_array());
        tuples.map(Vec::len).max().unwrap_or(0)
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

    /// The patterns of the keys that are accepted beside the declared ones.
    pub(crate) fn key_patterns(&self) -> impl Iterator<Item = &'s str> {
        let patterns = self.schemas().filter_map(|schema| schema["patternProperties"].as_object());
        patterns.flatten().filter(|(_, schema)| **schema != false).map(|(key, _)| key.as_str())
    }

    /// The declared key that has this alias.
    pub(crate) fn key_of_alias(&self, alias: &str) -> Option<&'s str> {
        self.aliases().find_map(|(held, key)| (held == alias).then_some(key))
    }

    /// Each alias, with its key.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = (&'s str, &'s str)> {
        let declared = self.schemas().flat_map(properties);
        declared.flat_map(|(key, schema)| aliases_of(schema).map(|alias| (alias, key.as_str())))
    }

    /// Whether each object that it allows has exactly one key, as an externally tagged enum has.
    pub(crate) fn is_keyed(&self) -> bool {
        let has_one_key = |schema: &&Value| {
            schema["additionalProperties"] == false
                && schema.get("patternProperties").is_none()
                && properties(schema).take(2).count() == 1
                && required(schema).take(2).count() == 1
        };
        let mut objects =
            self.choices.iter().filter(|choice| types(choice).intersects(Types::OBJECT)).peekable();
        objects.peek().is_some() && objects.all(|choice| choice.iter().any(has_one_key))
    }

    /// Whether some schema refuses every undeclared key.
    pub(crate) fn is_closed(&self) -> bool {
        let closes = |schema: &Value| {
            schema["additionalProperties"] == false || schema["unevaluatedProperties"] == false
        };
        self.schemas().any(closes) && self.key_patterns().next().is_none()
    }

    /// Whether some choice declares `key` and does not require it.
    pub(crate) fn is_optional(&self, key: &str) -> bool {
        self.choices.iter().any(|choice| {
            choice.iter().any(|schema| declares(schema, key))
                && !choice.iter().any(|schema| required(schema).any(|needed| needed == key))
        })
    }

    /// Whether the schema has no word on undeclared keys.
    pub(crate) fn is_silent_on_extras(&self) -> bool {
        const WORDS: [&str; 3] =
            ["additionalProperties", "unevaluatedProperties", "patternProperties"];
        !self.schemas().any(|schema| WORDS.iter().any(|word| schema.get(word).is_some()))
    }

    /// The defaults of the fields, where there is only one choice.
    pub(crate) fn defaults(&self) -> impl Iterator<Item = (&'s String, &'s Value)> {
        let optional = self.schemas().filter(|_| self.choices.len() == 1).flat_map(properties);
        optional
            .filter(|(key, _)| self.is_optional(key))
            .filter_map(|(key, property)| Some((key, property.get("default")?)))
            .filter(|(_, default)| !default.is_null())
    }

    pub(crate) fn schemas(&self) -> impl Iterator<Item = &'s Value> {
        self.choices.iter().flatten().copied()
    }

    fn below(&self, container: Types, pick: impl Fn(&'s Value) -> Option<&'s Value>) -> Self {
        let mut search = Search::new(&self.view);
        let choices = self
            .choices
            .iter()
            .filter(|choice| types(choice).intersects(container))
            .flat_map(|choice| {
                let parts = choice.iter().filter_map(|schema| pick(schema));
                parts.fold(anything(), |all, part| both(all, search.expand(part)))
            })
            .collect();
        Self { view: self.view.clone(), choices: bounded(choices) }
    }
}

fn declares(schema: &Value, key: &str) -> bool {
    schema["properties"].get(key).is_some()
}

fn types(choice: &[&Value]) -> Types {
    choice.iter().fold(Types::ALL, |all, schema| {
        let named = schema.get("type").and_then(Types::declared).unwrap_or(Types::ALL);
        let listed = values(schema)
            .map_or(Types::ALL, |values| values.iter().map(Types::of).fold(Types::NONE, Types::or));
        all.and(named).and(listed)
    })
}

fn anything<'s>() -> Vec<Choice<'s>> {
    vec![Vec::new()]
}

fn bounded(choices: Vec<Choice<'_>>) -> Vec<Choice<'_>> {
    let is_small = choices.len() <= MAX_CHOICES && choices.iter().all(|c| c.len() <= MAX_PARTS);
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

struct Search<'v, 's> {
    view: &'v View<'s>,
    steps: usize,
    /// The targets of the references being followed. To enter one again adds nothing.
    open: Vec<&'s Value>,
}

impl<'v, 's> Search<'v, 's> {
    fn new(view: &'v View<'s>) -> Self {
        Self { view, steps: 0, open: Vec::new() }
    }

    fn follow(&mut self, schema: &Value) -> Vec<Choice<'s>> {
        let is_new = |target: &&Value| !self.open.iter().any(|open| ptr::eq(*open, *target));
        let Some(target) = self.view.target(schema).filter(is_new) else { return anything() };
        self.open.push(target);
        let choices = self.expand(target);
        self.open.pop();
        choices
    }

    fn expand(&mut self, schema: &'s Value) -> Vec<Choice<'s>> {
        if *schema == false {
            return Vec::new();
        }
        let is_silent = schema.as_object().is_none_or(Object::is_empty);
        if is_silent || self.steps == MAX_PARTS || self.view.is_foreign(schema) {
            return anything();
        }
        self.steps += 1;
        if self.view.is_only_a_reference(schema) {
            return self.follow(schema);
        }
        let mut choices = vec![vec![schema]];
        if schema["$ref"].is_string() {
            choices = both(choices, self.follow(schema));
        }
        for part in all_of(schema) {
            choices = both(choices, self.expand(part));
        }
        for union in unions(schema) {
            let any = union.iter().flat_map(|branch| self.expand(branch)).collect();
            choices = both(choices, bounded(any));
        }
        choices
    }
}
