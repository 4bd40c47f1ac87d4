//! Where the references of a schema lead in the end: into cycles, or too far.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use serde_json::Value;

use super::{document::View, walk};
use crate::text;

/// The longest chain of schemas that is followed. Each link takes a stack frame.
pub(crate) const MAX_DEPTH: usize = 128;
/// The most schemas that may apply to one value. A few dozen references can stand for billions.
const MAX_WEIGHT: usize = 100_000;

impl<'s> View<'s> {
    /// Follows each reference through all that applies to the same value. A schema may refer to
    /// itself from a property or an item, as a tree does, since the value ends.
    ///
    /// `Ok(false)` if some reference has no target in this view, which the compiler must judge.
    pub(crate) fn check_references(&self) -> Result<bool, String> {
        let mut search = Search { view: self.clone(), weights: HashMap::new() };
        let mut all_found = true;
        for reference in walk::references(self.root) {
            let Some(target) = self.resolve(self.root, reference) else {
                all_found = false;
                continue;
            };
            search
                .weigh(target, 0)
                .map_err(|flaw| format!("refers to {}, which {flaw}", text::quote(reference)))?;
        }
        Ok(all_found)
    }

    /// The references that lead back to themselves, at any depth of a value.
    ///
    /// This is the path-based search for strongly connected components, which reads each target once.
    pub(crate) fn recursive_references(&self) -> HashSet<&'s str> {
        enum Step<'s> {
            Enter(&'s str),
            Leave(usize),
        }
        // The references that may still prove to be in a cycle, and where each component starts.
        let (mut open, mut starts) = (Vec::new(), Vec::new());
        // The place in `open` of each reference that was met, until it leaves.
        let mut places = HashMap::new();
        let mut recursive = HashSet::new();
        let mut steps: Vec<_> = walk::references(self.root).into_iter().map(Step::Enter).collect();
        while let Some(step) = steps.pop() {
            match step {
                Step::Enter(reference) => match places.get(reference) {
                    None => {
                        places.insert(reference, Some(open.len()));
                        starts.push(open.len());
                        steps.push(Step::Leave(open.len()));
                        open.push(reference);
                        let next = self.resolve(self.root, reference).map(references_in_use);
                        steps.extend(next.into_iter().flatten().map(Step::Enter));
                    }
                    Some(&Some(place)) => {
                        recursive.insert(reference);
                        while let Some(start) = starts.pop_if(|start| *start > place) {
                            recursive.insert(open[start]);
                        }
                    }
                    Some(None) => {}
                },
                Step::Leave(place) => {
                    if starts.pop_if(|start| *start == place).is_some() {
                        places.extend(open.drain(place..).map(|reference| (reference, None)));
                    }
                }
            }
        }
        recursive
    }
}

/// The references of a schema, less those in its own definitions.
fn references_in_use(schema: &Value) -> Vec<&str> {
    let used =
        walk::subschemas(schema).filter(|(word, _)| !["$defs", "definitions"].contains(word));
    used.flat_map(|(_, child)| walk::references(child)).chain(schema["$ref"].as_str()).collect()
}

struct Search<'s> {
    view: View<'s>,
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
        for part in self.view.target(schema).into_iter().chain(walk::same_value_children(schema)) {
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
