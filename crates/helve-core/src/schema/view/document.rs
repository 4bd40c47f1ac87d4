//! A whole schema: its draft, and where its references lead.

use std::{ptr, rc::Rc};

use serde_json::Value;

use super::{
    draft::Draft,
    keywords::{all_of, unions},
    resources::{self, Resources, Target},
};

/// How many schemas are read for one value. References may form cycles, or fan out.
pub(super) const MAX_PARTS: usize = 256;

/// A whole schema. One that names no known draft is read as 2020-12.
#[derive(Clone, Debug)]
pub struct View<'s> {
    pub(super) root: &'s Value,
    pub(super) draft: Draft,
    resources: Option<Rc<Resources<'s>>>,
}

/// A schema that speaks of a value.
#[derive(Clone, Copy, Debug)]
pub struct Part<'s> {
    pub schema: &'s Value,
    /// Whether every value must satisfy it, as against one alternative of several.
    pub is_binding: bool,
}

impl<'s> View<'s> {
    /// A view that costs nothing to make. It follows only pointers from the root, as in `#/$defs/a`.
    pub fn of(root: &'s Value) -> Self {
        let draft = root["$schema"].as_str().and_then(Draft::named).unwrap_or(Draft::Of2020);
        Self { root, draft, resources: None }
    }

    /// A view that reads the whole schema first, and follows `$id`s and anchors as the validator does.
    pub fn indexed(root: &'s Value) -> Self {
        Self { resources: Resources::of(root, Draft::Of2020).ok().map(Rc::new), ..Self::of(root) }
    }

    /// Where a reference that stands in `schema` leads.
    pub fn resolve(&self, schema: &Value, reference: &str) -> Option<&'s Value> {
        let Some(resources) = &self.resources else {
            return resources::point(self.root, reference);
        };
        match resources.resolve(reference, resources.holding(schema).unwrap_or(0))? {
            Target::Schema(target, _) => Some(target),
            Target::MetaSchema(_) | Target::Unknown => None,
        }
    }

    /// Where the `$ref` of `schema` leads.
    pub fn target(&self, schema: &Value) -> Option<&'s Value> {
        self.resolve(schema, schema["$ref"].as_str()?)
    }

    /// Whether `schema` has a reference which, in this draft, silences the keywords beside it.
    pub fn is_only_a_reference(&self, schema: &Value) -> bool {
        self.draft.is_only_a_reference(schema)
    }

    /// The members of a tuple, and the schema of the items after them.
    pub(crate) fn items(&self, schema: &'s Value) -> (&'s [Value], &'s Value) {
        let (tuple, rest) = self.draft.items(schema);
        (tuple.and_then(Value::as_array).map_or(&[], Vec::as_slice), &schema[rest])
    }

    /// The `schemas` and all that they refer to or combine, each once, the nearest first.
    pub fn parts(&self, schemas: impl IntoIterator<Item = &'s Value>) -> Vec<Part<'s>> {
        let given = schemas.into_iter().take(MAX_PARTS);
        let mut found: Vec<_> = given.map(|schema| Part { schema, is_binding: true }).collect();
        let mut next = 0;
        while let Some(&Part { schema, is_binding }) = found.get(next) {
            next += 1;
            let all = self.target(schema).into_iter().chain(all_of(schema));
            let any = unions(schema).flatten().map(|schema| Part { schema, is_binding: false });
            for part in all.map(|schema| Part { schema, is_binding }).chain(any) {
                if found.len() < MAX_PARTS && !found.iter().any(|p| ptr::eq(p.schema, part.schema))
                {
                    found.push(part);
                }
            }
        }
        found
    }

    /// Whether a schema may mean less than it seems to: it has a keyword that the root's draft
    /// lacks, or a draft or a root for references of its own.
    pub(super) fn is_foreign(&self, schema: &Value) -> bool {
        let is_root = ptr::eq(self.root, schema);
        schema.as_object().into_iter().flatten().any(|(keyword, value)| match keyword.as_str() {
            "const" | "prefixItems" => self.draft.lacks(keyword),
            "$schema" => *value != self.root["$schema"],
            "$id" => !is_root && value.as_str().is_some_and(|id| !id.starts_with('#')),
            _ => false,
        })
    }
}
