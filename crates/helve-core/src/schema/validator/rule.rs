//! A compiled schema.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use super::{assertion::Assertion, pattern::Pattern};

/// A position in [`Validator::nodes`]. The root is 0.
pub(super) type NodeId = usize;

/// A node, and the address of the value that it is applied to.
pub(super) type Visit = (NodeId, *const Value);

pub(crate) struct Validator {
    pub(super) nodes: Vec<Node>,
    /// The `$dynamicAnchor`s of each resource. Empty if no reference is dynamic.
    pub(super) dynamic_anchors: Vec<BTreeMap<String, NodeId>>,
}

/// One schema, less its subschemas.
#[derive(Default)]
pub(super) struct Node {
    pub(super) rules: Vec<Rule>,
    /// Which of the document's resources, each with an `$id`, it is part of.
    pub(super) resource: usize,
    /// `unevaluatedProperties` and `unevaluatedItems`, which apply after the rules.
    pub(super) leftover_fields: Option<NodeId>,
    pub(super) leftover_items: Option<NodeId>,
}

impl Node {
    pub(super) fn is_false(&self) -> bool {
        matches!(self.rules[..], [Rule::Assert(Assertion::Never)])
    }
}

pub(super) enum Rule {
    Assert(Assertion),
    Required(Vec<String>),
    /// Applies to an object that has the key.
    Dependent(String, NodeId),
    Fields(Fields),
    Names(NodeId),
    Items {
        tuple: Vec<NodeId>,
        rest: Option<NodeId>,
    },
    Contains(Contains),
    /// One of `allOf`.
    Also(NodeId),
    Reference(NodeId),
    /// The outermost resource in use that has this anchor takes the place of the node.
    DynamicReference(String, NodeId),
    AnyOf(Vec<NodeId>),
    OneOf(Vec<NodeId>),
    Not(NodeId),
    If {
        test: NodeId,
        then: Option<NodeId>,
        otherwise: Option<NodeId>,
    },
}

pub(super) struct Fields {
    pub(super) declared: BTreeMap<String, NodeId>,
    pub(super) patterns: Vec<(Arc<Pattern>, NodeId)>,
    pub(super) other: Option<NodeId>,
}

pub(super) struct Contains {
    pub(super) item: NodeId,
    pub(super) min: Option<u64>,
    pub(super) max: Option<u64>,
    /// From 2020-12 on, an item that fits is not left over.
    pub(super) evaluates: bool,
}
