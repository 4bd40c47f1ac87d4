//! The keys of one entry, read by type. An error names the key and never shows its value.

use std::collections::HashMap;
use std::time::Duration;

use helve_core::text::quote;

use super::document::Node;

/// The most keys or items in an entry, or in one of its lists or tables.
const MAX_ITEMS: usize = 4096;

pub(super) struct Fields<'a>(Vec<(&'a str, &'a Node)>);

impl<'a> Fields<'a> {
    /// A key that is `null` counts as absent.
    pub(super) fn of(node: &'a Node, what: &str) -> Result<Self, String> {
        let Node::Table(pairs) = node else { return Err(mistyped(what, "an object", node)) };
        bounded(what, pairs.len())?;
        let (mut seen, mut fields) = (HashMap::new(), Vec::new());
        for (key, value) in pairs {
            match seen.insert(key, value) {
                Some(earlier) if earlier != value => {
                    return Err(format!("{what} has the key {} twice; keep one", quote(key)));
                }
                None if *value != Node::Null => fields.push((key.as_str(), value)),
                _ => {}
            }
        }
        Ok(Self(fields))
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|(key, _)| *key)
    }

    pub(super) fn get(&self, key: &str) -> Option<&'a Node> {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    pub(super) fn text(&self, key: &str) -> Result<Option<&'a str>, String> {
        match self.get(key) {
            None => Ok(None),
            Some(Node::Text(text)) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
            Some(other) => Err(mistyped(key, "a string", other)),
        }
    }

    pub(super) fn flag(&self, key: &str) -> Result<Option<bool>, String> {
        match self.get(key) {
            None => Ok(None),
            Some(Node::Flag(flag)) => Ok(Some(*flag)),
            Some(Node::Text(text)) if text == "true" || text == "false" => Ok(Some(text == "true")),
            Some(other) => Err(mistyped(key, "true or false", other)),
        }
    }

    /// A number of units, of which `per_second` make a second.
    pub(super) fn duration(&self, key: &str, per_second: f64) -> Result<Option<Duration>, String> {
        let Some(node) = self.get(key) else { return Ok(None) };
        let number = scalar(node, key).ok().and_then(|text| text.parse::<f64>().ok());
        let seconds = number.map(|number| number / per_second);
        match seconds.filter(|seconds| (0.001..=31_536_000.0).contains(seconds)) {
            Some(seconds) => Ok(Some(Duration::from_secs_f64(seconds))),
            None => Err(format!("{key} must be a number, from a millisecond to a year")),
        }
    }

    pub(super) fn items(&self, key: &str) -> Result<&'a [Node], String> {
        match self.get(key) {
            None => Ok(&[]),
            Some(Node::List(items)) => bounded(key, items.len()).map(|()| items.as_slice()),
            Some(other) => Err(mistyped(key, "an array", other)),
        }
    }

    pub(super) fn list(&self, key: &str) -> Result<Vec<&'a str>, String> {
        let items = self.items(key)?.iter().enumerate();
        items.map(|(index, item)| scalar(item, &format!("{key}[{index}]"))).collect()
    }

    pub(super) fn table(&self, key: &str) -> Result<Vec<(&'a str, &'a str)>, String> {
        let Some(node) = self.get(key) else { return Ok(Vec::new()) };
        let pairs = Self::of(node, key)?.0.into_iter();
        pairs.map(|(name, value)| Ok((name, scalar(value, &place(key, name))?))).collect()
    }
}

/// How an error refers to a table's key.
pub(super) fn place(table: &str, key: &str) -> String {
    format!("{} in {table}", quote(key))
}

/// People write ports and switches without quotes.
fn scalar<'a>(node: &'a Node, what: &str) -> Result<&'a str, String> {
    match node {
        Node::Text(text) | Node::Number(text) => Ok(text),
        Node::Flag(flag) => Ok(if *flag { "true" } else { "false" }),
        other => Err(mistyped(what, "a string", other)),
    }
}

fn bounded(what: &str, items: usize) -> Result<(), String> {
    if items > MAX_ITEMS {
        return Err(format!("{what} is over the limit of {MAX_ITEMS} items"));
    }
    Ok(())
}

pub(super) fn mistyped(what: &str, wanted: &str, found: &Node) -> String {
    format!("{what} must be {wanted}, not {}", found.kind())
}
