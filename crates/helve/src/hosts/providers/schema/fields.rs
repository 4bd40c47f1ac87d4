//! Reads what arrays and objects hold.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::read::{Reader, Spot, Words, all};
use super::tree::{Field, Fields, Kind, Node, Rest, path_to};
use crate::hosts::providers::Note;

impl<'s> Reader<'s> {
    /// A tuple becomes a list of any of its members, since few APIs take tuples.
    pub(super) fn array(&mut self, words: &Words<'s>, spot: &Spot) -> Result<Node, Note> {
        let path = format!("{}[]", spot.path);
        let tuple = all(words, &["prefixItems"]).into_iter().find(|list| list.is_array());
        let mut rest = all(words, &["items"]);
        if rest.is_empty() && tuple.is_some() {
            rest = all(words, &["additionalItems", "unevaluatedItems"]);
        }
        let members = tuple.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let members = members.iter().map(|member| self.child(&[member], spot, path.clone()));
        let mut choices = members.collect::<Result<Vec<_>, _>>()?;

        let mut node = Node::default();
        if !choices.is_empty() {
            let order: Vec<_> = choices.iter().map(summary).collect();
            let sentence = format!("The first items are, in order: {}.", order.join(", "));
            self.describe_keyword(&mut node, "prefixItems", sentence, spot);
        }
        let others = self.child(&rest, spot, path)?;
        if others.kind == Kind::Never {
            node.keywords.insert("maxItems".into(), choices.len().into());
        }
        if choices.is_empty() || !rest.is_empty() {
            choices.push(others);
        }
        let item = Node::union(choices);
        // An array needs `items` even when it must be empty.
        let item = if item.kind == Kind::Never { Kind::Scalar("string").into() } else { item };
        Ok(Node { kind: Kind::Array(Box::new(item)), ..node })
    }

    /// One object, with the keys of the choices of all its `unions` folded in.
    pub(super) fn object(
        &mut self,
        words: &Words<'s>,
        unions: Words<'s>,
        spot: &Spot,
    ) -> Result<Node, Note> {
        let others = all(words, &["additionalProperties", "unevaluatedProperties"]);
        let rest = if !all(words, &["patternProperties"]).is_empty() {
            Rest::Open(Box::default())
        } else if others.is_empty() {
            Rest::Unstated
        } else {
            match self.child(&others, spot, path_to(&spot.path, "*"))? {
                Node { kind: Kind::Never, .. } => Rest::Closed,
                node => Rest::Open(Box::new(node)),
            }
        };
        let required = all(words, &["required"]).into_iter().filter_map(Value::as_array);
        let required: Vec<_> = required.flatten().filter_map(Value::as_str).collect();
        let declared = all(words, &["properties"]).into_iter().filter_map(Value::as_object);
        let declared = declared.flatten().map(|(key, schema)| (key.as_str(), Some(schema)));
        let keys = group(declared.chain(required.iter().map(|key| (*key, None))));

        let mut fields = Fields { named: Vec::new(), rest };
        for (key, mentions) in keys {
            self.spend(key.len())?;
            let is_required = mentions.contains(&None);
            let mut schemas: Vec<_> = mentions.into_iter().flatten().collect();
            if schemas.is_empty() && matches!(fields.rest, Rest::Open(_)) {
                schemas.extend(others.iter().filter(|schema| schema.is_object()));
            }
            let node = self.child(&schemas, spot, path_to(&spot.path, key))?;
            match node.kind {
                Kind::Never if is_required => return Ok(node),
                Kind::Never => {}
                _ => fields.named.push(Field { key: key.to_owned(), node, is_required }),
            }
        }

        let mut node = Node::default();
        let mut inside = spot.beside();
        inside.must_inline = true;
        for (keyword, choices) in unions {
            let choices = choices.as_array().into_iter().flatten();
            let choices = choices.map(|choice| self.node(Vec::new(), &[choice], &inside));
            let mut choices = choices.collect::<Result<Vec<_>, _>>()?;
            choices.retain(|choice| choice.kind != Kind::Never);
            if choices.is_empty() {
                return Ok(Kind::Never.into());
            }
            let choices: Vec<_> = choices.iter().flat_map(Node::choices).collect();
            let how_many = if keyword == "oneOf" { "exactly" } else { "at least" };
            let forms: Vec<_> = choices.iter().map(|choice| form(choice)).collect();
            let sentence = format!("Use {how_many} one of these forms: {}.", forms.join(" | "));
            // Folding copies what was read, once for each union around it.
            self.spend(sentence.len() + fields.named.len())?;
            self.describe_keyword(&mut node, keyword, sentence, spot);
            fold(&mut fields, &choices);
        }
        Ok(Node { kind: Kind::Object(fields), ..node })
    }
}

/// The values of each key, with the keys in the order of their first mention.
fn group<'k, T>(pairs: impl Iterator<Item = (&'k str, T)>) -> Vec<(&'k str, Vec<T>)> {
    let (mut places, mut groups) = (HashMap::new(), Vec::new());
    for (key, value) in pairs {
        let place = *places.entry(key).or_insert(groups.len());
        if place == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[place].1.push(value);
    }
    groups
}

/// Adds the keys of every choice. One is required only if all the choices require it.
fn fold(fields: &mut Fields, choices: &[&Node]) {
    let mut offered = Vec::new();
    for choice in choices {
        match &choice.kind {
            Kind::Object(Fields { named, rest }) => {
                offered.extend(named.iter().map(|field| (field.key.as_str(), field)));
                if matches!(rest, Rest::Open(_)) && fields.rest == Rest::Unstated {
                    fields.rest = Rest::Open(Box::default());
                }
            }
            Kind::Reference(_) => fields.rest = Rest::Open(Box::default()),
            _ => {}
        }
    }
    let places: HashMap<_, _> =
        fields.named.iter().enumerate().map(|(place, field)| (field.key.clone(), place)).collect();
    for (key, mentions) in group(offered.into_iter()) {
        let is_required =
            mentions.iter().filter(|field| field.is_required).count() == choices.len();
        // A choice that only requires a key says nothing of its value.
        let nodes = mentions.iter().map(|field| &field.node).filter(|n| **n != Node::default());
        let node = Node::union(nodes.cloned());
        let mut node = if node.kind == Kind::Never { Node::default() } else { node };
        let Some(known) = places.get(key).map(|place| &mut fields.named[*place]) else {
            fields.named.push(Field { key: key.to_owned(), node, is_required });
            continue;
        };
        known.is_required |= is_required;
        if known.node.kind == Kind::Any && mentions.len() == choices.len() {
            node.annotate(known.node.words());
            known.node = node;
        }
    }
}

/// A choice of a union, such as `{kind: "bed", bed: string, note?: string}`.
fn form(choice: &Node) -> String {
    let Kind::Object(fields) = &choice.kind else { return summary(choice) };
    let keys = fields.named.iter().map(|Field { key, node, is_required }| {
        let mark = if *is_required { "" } else { "?" };
        match node.kind {
            Kind::Any => format!("{key}{mark}"),
            _ => format!("{key}{mark}: {}", summary(node)),
        }
    });
    let about = choice.keywords.get("description").and_then(Value::as_str);
    let remarks: Vec<_> = about.into_iter().chain(choice.told.iter().map(String::as_str)).collect();
    let keys = keys.collect::<Vec<_>>().join(", ");
    if remarks.is_empty() {
        format!("{{{keys}}}")
    } else {
        format!("{{{keys}}} ({})", remarks.join(" "))
    }
}

/// A node's values or types, in a few words.
pub(super) fn summary(node: &Node) -> String {
    let mut words = Vec::new();
    for choice in node.choices() {
        match (choice.keywords.get("enum").and_then(Value::as_array), &choice.kind) {
            (Some(values), _) => words.extend(values.iter().map(Value::to_string)),
            (_, Kind::Scalar(name)) => words.push((*name).to_owned()),
            (_, Kind::Array(_)) => words.push("array".to_owned()),
            (_, Kind::Object(_)) => words.push("object".to_owned()),
            _ => words.push("any value".to_owned()),
        }
    }
    let mut seen = HashSet::new();
    words.retain(|word| seen.insert(word.clone()));
    words.join(" or ")
}
