//! Maps a model's arguments back to the schema that the tool's author wrote.

use std::collections::{HashMap, HashSet};
use std::ptr;

use helve_core::__private::view::Types;
use helve_core::__private::{count_values, read_arguments};
use serde_json::Value;

use super::dialect::Dialect;
use super::tree::{Fields, Kind, Node, Object, Rest, Tree};
use crate::hosts::names::Names;

/// Each level takes a stack frame. The pipeline refuses arguments long before they nest this deep.
const MAX_DEPTH: usize = 256;

/// What was done to one schema.
pub(in crate::hosts::providers) struct Mapping {
    pub(super) tree: Tree,
    pub(super) keys: Names,
    pub(super) dialect: Dialect,
}

impl Mapping {
    /// Never fails and drops nothing but strict mode's nulls: what does not fit stays as it is.
    /// So does JSON text, once it adds up to more than `room` values.
    pub(in crate::hosts::providers) fn restore(&self, arguments: &mut Value, mut room: usize) {
        if arguments.is_object() {
            self.value(arguments, &self.choices([&self.tree.root]), 0, &mut room);
        }
    }

    /// All that these nodes may stand for, through unions and references. The flag says that
    /// Gemini's subset has the model write it as JSON text.
    fn choices<'t>(&'t self, nodes: impl IntoIterator<Item = &'t Node>) -> Vec<(&'t Node, bool)> {
        let mut pending: Vec<_> = nodes.into_iter().map(|node| (node, false)).collect();
        let (mut found, mut seen, mut next) = (Vec::new(), HashSet::new(), 0);
        while let Some(&(node, is_cut)) = pending.get(next) {
            next += 1;
            match &node.kind {
                _ if !seen.insert(ptr::from_ref(node)) => {}
                Kind::Union(choices) => pending.extend(choices.iter().map(|node| (node, is_cut))),
                Kind::Reference(place) => pending.push((&self.tree.definitions[*place].node, true)),
                Kind::Any => found.push((node, true)),
                Kind::Object(fields) => found.push((node, is_cut || fields.named.is_empty())),
                Kind::Array(_) => found.push((node, is_cut)),
                Kind::Scalar(_) | Kind::Never => found.push((node, false)),
            }
        }
        found
    }

    fn value(&self, value: &mut Value, choices: &[(&Node, bool)], depth: usize, room: &mut usize) {
        if depth > MAX_DEPTH {
            return;
        }
        if self.dialect == Dialect::GeminiOpenApi
            && let Value::String(text) = value
            && choices.iter().any(|(_, is_text)| *is_text)
            && !choices.iter().any(|(node, _)| matches!(node.kind, Kind::Scalar("string")))
            && let Some(left) = room.checked_sub(count_values(text))
            && let Ok(meant @ (Value::Object(_) | Value::Array(_))) = read_arguments(text)
        {
            (*value, *room) = (meant, left);
        }
        match value {
            Value::Array(items) => {
                let choices = self.choices(choices.iter().filter_map(|(node, _)| {
                    if let Kind::Array(item) = &node.kind { Some(&**item) } else { None }
                }));
                items.iter_mut().for_each(|item| self.value(item, &choices, depth + 1, room));
            }
            Value::Object(object) => {
                let shapes = choices.iter().filter_map(|(node, _)| {
                    if let Kind::Object(fields) = &node.kind { Some(fields) } else { None }
                });
                if let Some(fields) = shapes.min_by_key(|fields| self.misfits(object, fields)) {
                    self.object(object, fields, depth, room);
                }
            }
            _ => {}
        }
    }

    /// How badly an object fits one choice of a union, judged by its own keys and their values.
    fn misfits(&self, object: &Object, fields: &Fields) -> usize {
        let (mut known, mut misfits) = (0, 0);
        for field in &fields.named {
            let Some(value) = object.get(self.keys.on_host(&field.key)) else {
                misfits += usize::from(field.is_required);
                continue;
            };
            known += 1;
            let is_left_out = value.is_null() && !field.is_required;
            let fits = is_left_out || field.node.choices().iter().any(|node| may_be(node, value));
            misfits += usize::from(!fits);
        }
        let is_open = matches!(fields.rest, Rest::Open(_)) || fields.is_free_form();
        misfits + if is_open { 0 } else { object.len() - known }
    }

    fn object(&self, object: &mut Object, fields: &Fields, depth: usize, room: &mut usize) {
        let named: HashMap<_, _> = fields.named.iter().map(|f| (f.key.as_str(), f)).collect();
        // A key given under both its names keeps both, so that neither value is lost.
        let given: HashSet<_> =
            named.keys().copied().filter(|key| object.contains_key(*key)).collect();
        for (key, mut value) in std::mem::take(object) {
            let own = self.keys.own(&key);
            let (own, node) = match (named.get(own), &fields.rest) {
                (Some(field), _) if own == key || !given.contains(own) => {
                    if value.is_null()
                        && !field.is_required
                        && self.dialect == Dialect::OpenAiStrict
                    {
                        continue;
                    }
                    (own, Some(&field.node))
                }
                (_, Rest::Open(rest)) => (key.as_str(), Some(&**rest)),
                _ => (key.as_str(), None),
            };
            self.value(&mut value, &self.choices(node), depth + 1, room);
            object.insert(own.to_owned(), value);
        }
    }
}

fn may_be(node: &Node, value: &Value) -> bool {
    let values = node.keywords.get("enum").and_then(Value::as_array);
    values.is_none_or(|values| values.contains(value))
        && match node.kind {
            Kind::Scalar(name) => Types::named(name).admits(value),
            Kind::Array(_) => value.is_array(),
            Kind::Object(ref fields) => value.is_object() || fields.named.is_empty(),
            _ => true,
        }
}
