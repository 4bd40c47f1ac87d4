//! A tool's schema as components of the document.
//!
//! There `#` means the document and not the schema, so the target of each reference becomes a
//! component of its own, wherever in the schema it stood.

use std::collections::HashMap;
use std::ptr;

use helve_core::{Value, json};
use percent_encoding::percent_decode_str;
use serde_json::Map;

use super::dialect::Dialect;

/// Adds `root` and all that it refers to, under names that start with `name`. Returns a reference.
pub(super) fn add(components: &mut Map<String, Value>, name: &str, root: &Value) -> Value {
    let mut hoist = Hoist { components, keys: HashMap::new(), pending: Vec::new() };
    let reference = hoist.reference(root, name);
    let dialect = Dialect::of(root);
    while let Some((key, schema)) = hoist.pending.pop() {
        let converted = dialect.convert(schema, &mut |reference| {
            let target = resolve(root, reference)?;
            let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
            Some(hoist.reference(target, &format!("{name}.{last}")))
        });
        hoist.components.insert(key, converted);
    }
    json!({"$ref": reference})
}

struct Hoist<'a> {
    components: &'a mut Map<String, Value>,
    /// The component of each schema, by address.
    keys: HashMap<*const Value, String>,
    pending: Vec<(String, &'a Value)>,
}

impl<'a> Hoist<'a> {
    fn reference(&mut self, schema: &'a Value, wanted: &str) -> String {
        let key = self.keys.entry(ptr::from_ref(schema)).or_insert_with(|| {
            let mut key =
                wanted.replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_");
            while self.components.contains_key(&key) {
                key = format!("{key}-{}", self.components.len());
            }
            self.components.insert(key.clone(), Value::Null);
            self.pending.push((key.clone(), schema));
            key
        });
        format!("#/components/schemas/{key}")
    }
}

/// The part of `root` that a pointer, an anchor or an id names.
fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let (base, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    let resource = match base {
        "" => root,
        _ => find(root, &|schema| {
            id(schema).is_some_and(|id| {
                let id = id.trim_end_matches('#');
                id == base || id.strip_suffix(base).is_some_and(|rest| rest.ends_with('/'))
            })
        })?,
    };
    let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
    if fragment.is_empty() || fragment.starts_with('/') {
        return resource.pointer(&fragment);
    }
    find(resource, &|schema| {
        schema["$anchor"] == *fragment
            || schema["$dynamicAnchor"] == *fragment
            || id(schema).and_then(|id| id.strip_prefix('#')) == Some(&fragment)
    })
}

fn id(schema: &Value) -> Option<&str> {
    schema["$id"].as_str().or(schema["id"].as_str())
}

fn find<'a>(value: &'a Value, is_it: &impl Fn(&Value) -> bool) -> Option<&'a Value> {
    match value {
        Value::Object(_) if is_it(value) => Some(value),
        Value::Object(members) => members.values().find_map(|member| find(member, is_it)),
        Value::Array(items) => items.iter().find_map(|item| find(item, is_it)),
        _ => None,
    }
}
