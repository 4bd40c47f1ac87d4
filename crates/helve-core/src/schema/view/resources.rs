//! What a reference can name in one schema document: the parts with an `$id`, and anchors.

use std::{collections::HashMap, ptr};

use fluent_uri::{Uri, UriRef};
use serde_json::Value;

use super::{draft::Draft, walk};
use crate::text::quote;

/// The address of a document that gives none.
const DEFAULT_URI: &str = "json-schema:///";
/// Each relative `$id` copies the address above it.
const MAX_URI_BYTES: usize = 2_048;
/// The dynamic anchor that draft 2019-09 writes as `$recursiveAnchor`.
pub(crate) const RECURSIVE: &str = "";

#[derive(Debug)]
pub(crate) struct Resource<'s> {
    uri: String,
    root: &'s Value,
    pub(crate) draft: Draft,
    anchors: HashMap<&'s str, &'s Value>,
    pub(crate) dynamic_anchors: HashMap<&'s str, &'s Value>,
}

/// Where a reference leads.
pub(crate) enum Target<'s> {
    /// A schema, and the resource that it was looked up in.
    Schema(&'s Value, usize),
    /// The definition of a draft.
    MetaSchema(Draft),
    /// A part of one, which is not checked.
    Unknown,
}

#[derive(Debug, Default)]
pub(crate) struct Resources<'s> {
    pub(crate) all: Vec<Resource<'s>>,
    by_uri: HashMap<String, usize>,
    by_schema: HashMap<*const Value, usize>,
}

impl<'s> Resources<'s> {
    /// `draft` is that of a document which names none.
    pub(crate) fn of(root: &'s Value, draft: Draft) -> Result<Self, String> {
        let mut resources = Self::default();
        resources.add(root, None, draft)?;
        Ok(resources)
    }

    /// None for a schema under a keyword that is not known to hold any.
    pub(crate) fn holding(&self, schema: &Value) -> Option<usize> {
        self.by_schema.get(&ptr::from_ref(schema)).copied()
    }

    pub(crate) fn resolve(&self, reference: &str, from: usize) -> Option<Target<'s>> {
        let (address, fragment) =
            reference.split_at(reference.find('#').unwrap_or(reference.len()));
        let at = match address {
            "" => from,
            _ => match self.by_uri.get(&join(&self.all[from].uri, address)?) {
                Some(at) => *at,
                None if fragment.len() > 1 => {
                    return Draft::named(address).map(|_| Target::Unknown);
                }
                None => return Draft::named(address).map(Target::MetaSchema),
            },
        };
        let resource = &self.all[at];
        let schema = match fragment.get(1..) {
            None => resource.root,
            Some(name) => resource.anchors.get(name).copied().or(point(resource.root, fragment))?,
        };
        Some(Target::Schema(schema, at))
    }

    fn add(
        &mut self,
        schema: &'s Value,
        parent: Option<usize>,
        inherited: Draft,
    ) -> Result<(), String> {
        let base = parent.map_or(DEFAULT_URI, |at| &self.all[at].uri);
        let draft = match schema["$schema"].as_str() {
            Some(uri) if parent.is_none() => Draft::named(uri)
                .ok_or_else(|| format!("{} is no known draft of JSON Schema", quote(uri)))?,
            uri => uri.and_then(Draft::named).unwrap_or(inherited),
        };
        let id = schema[if draft == Draft::Four { "id" } else { "$id" }].as_str();
        let id = id.filter(|_| !draft.is_only_a_reference(schema)).unwrap_or_default();
        let (address, name) = id.split_once('#').unwrap_or((id, ""));
        let at = match parent {
            Some(at) if address.is_empty() => at,
            _ => {
                let uri = join(base, address).ok_or_else(|| format!("{} is no URI", quote(id)))?;
                self.by_uri.entry(uri.clone()).or_insert(self.all.len());
                let (anchors, dynamic_anchors) = Default::default();
                self.all.push(Resource { uri, root: schema, draft, anchors, dynamic_anchors });
                self.all.len() - 1
            }
        };
        self.by_schema.insert(schema, at);

        let resource = &mut self.all[at];
        let dynamic = schema["$dynamicAnchor"].as_str().filter(|_| !draft.lacks("$dynamicAnchor"));
        let plain = if draft <= Draft::Seven { Some(name) } else { schema["$anchor"].as_str() };
        let names = plain.into_iter().chain(dynamic).filter(|name| !name.is_empty());
        resource.anchors.extend(names.map(|name| (name, schema)));
        let is_recursive = schema["$recursiveAnchor"] == true && ptr::eq(schema, resource.root);
        let dynamic = dynamic.or(is_recursive.then_some(RECURSIVE));
        resource.dynamic_anchors.extend(dynamic.map(|name| (name, schema)));
        walk::subschemas(schema).try_for_each(|(_, child)| self.add(child, Some(at), draft))
    }
}

/// The part of `root` that a fragment such as `#/$defs/a%20b` points at.
pub(super) fn point<'s>(root: &'s Value, fragment: &str) -> Option<&'s Value> {
    let pointer = percent_encoding::percent_decode_str(fragment.strip_prefix('#')?);
    root.pointer(&pointer.decode_utf8().ok()?)
}

fn join(base: &str, address: &str) -> Option<String> {
    let uri = UriRef::parse(address).ok()?.resolve_against(&Uri::parse(base).ok()?).ok()?;
    Some(uri.normalize().into_string()).filter(|uri| uri.len() <= MAX_URI_BYTES)
}
