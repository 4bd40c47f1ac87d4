//! A tool's schema as components of the document.
//!
//! There `#` means the document and not the schema, so the target of each reference becomes a
//! component of its own, wherever in the schema it stood.

use std::collections::HashMap;
use std::ptr;

use helve_core::__private::view::View;
use helve_core::{Value, json};
use serde_json::Map;

use super::dialect::Converter;

/// Adds `root` and all that it refers to, under names that start with `name`. Returns a reference.
pub(super) fn add(components: &mut Map<String, Value>, name: &str, root: &Value) -> Value {
    let mut hoist = Hoist { components, keys: HashMap::new(), pending: Vec::new() };
    let reference = hoist.reference(root, name);
    let view = View::indexed(root);
    while let Some((key, schema)) = hoist.pending.pop() {
        let mut relocate = |reference: &str, target| {
            let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
            hoist.reference(target, &format!("{name}.{last}"))
        };
        let converted = Converter { view: &view, relocate: &mut relocate }.convert(schema);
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
