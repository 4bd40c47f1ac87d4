//! Whether the references of someone else's schema can be followed, found without compiling it.

use std::{collections::HashMap, ptr};

use serde_json::Value;

use super::walk;
use crate::text;

/// The longest chain of schemas that may apply to one value. Each link takes a stack frame.
const MAX_DEPTH: usize = 128;
/// The most schemas that may apply to one value. A few dozen references can stand for billions.
const MAX_WEIGHT: usize = 100_000;

/// Follows each reference through all that applies to the same value. A schema may refer to itself
/// from a property or an item, as a tree does, since the value ends.
///
/// `Ok(false)` if some reference is no pointer into the schema, which only the compiler can judge.
pub(super) fn follow(root: &Value, references: &[String]) -> Result<bool, String> {
    let mut search = Search { root, weights: HashMap::new() };
    let mut all_found = true;
    for reference in references {
        let Some(target) = walk::resolve(root, reference) else {
            all_found = false;
            continue;
        };
        search
            .weigh(target, 0)
            .map_err(|flaw| format!("refers to {}, which {flaw}", text::quote(reference)))?;
    }
    Ok(all_found)
}

struct Search<'s> {
    root: &'s Value,
    /// By address. `None` while the schema is being weighed.
    weights: HashMap<*const Value, Option<Weight>>,
}

#[derive(Clone, Copy)]
struct Weight {
    schemas: usize,
    depth: usize,
}

impl<'s> Search<'s> {
    fn weigh(&mut self, schema: &'s Value, above: usize) -> Result<Weight, String> {
        let too_deep = || format!("leads through more than {MAX_DEPTH} schemas");
        if let Some(known) = self.weights.get(&ptr::from_ref(schema)) {
            return known.ok_or_else(|| "leads into a cycle of references".to_owned());
        }
        if above > MAX_DEPTH {
            return Err(too_deep());
        }
        self.weights.insert(schema, None);
        let mut weight = Weight { schemas: 1, depth: 0 };
        let target = schema["$ref"].as_str().and_then(|target| walk::resolve(self.root, target));
        for part in target.into_iter().chain(walk::same_value_children(schema)) {
            let part = self.weigh(part, above + 1)?;
            weight.schemas += part.schemas;
            weight.depth = weight.depth.max(part.depth + 1);
            if weight.schemas > MAX_WEIGHT {
                return Err(format!("stands for more than {MAX_WEIGHT} schemas"));
            }
        }
        if weight.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        self.weights.insert(schema, Some(weight));
        Ok(weight)
    }
}
