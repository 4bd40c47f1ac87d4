//! A schema with one spelling for each thing.

use serde_json::{Map, Value};

pub(super) type Object = Map<String, Value>;

pub(super) struct Tree {
    /// Always an object.
    pub(super) root: Node,
    /// What could not be inlined: recursive schemas, and those past the bound on size.
    pub(super) definitions: Vec<Definition>,
}

pub(super) struct Definition {
    pub(super) node: Node,
    /// The argument where it stands written out, if there is one.
    pub(super) shown_at: Option<String>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// Annotations, and the constraints that apply to its kind.
    pub(super) keywords: Object,
    /// Constraints that no target is given as keywords, as sentences.
    pub(super) told: Vec<String>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Any,
    /// No value is valid. Its parent leaves it out, so a finished tree has none.
    Never,
    /// By JSON Schema's name for it.
    Scalar(&'static str),
    Array(Box<Node>),
    Object(Fields),
    /// Two or more choices, none of them a union.
    Union(Vec<Node>),
    /// A place in [`Tree::definitions`].
    Reference(usize),
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Fields {
    pub(super) named: Vec<Field>,
    pub(super) rest: Rest,
}

/// The keys that an object does not name.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Rest {
    #[default]
    Unstated,
    Closed,
    Open(Box<Node>),
}

#[derive(Clone, PartialEq)]
pub(super) struct Field {
    pub(super) key: String,
    pub(super) node: Node,
    pub(super) is_required: bool,
}

impl Fields {
    /// Whether it is a map, of which nothing would be left if it were closed.
    pub(super) fn is_free_form(&self) -> bool {
        self.named.is_empty() && self.rest != Rest::Closed
    }
}

impl From<Kind> for Node {
    fn from(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }
}

impl Node {
    /// What accepts any of `choices`.
    pub(super) fn union(choices: impl IntoIterator<Item = Self>) -> Self {
        /// Looking for repeats is quadratic, and only saves space.
        const COMPARED: usize = 32;
        let mut flat: Vec<Self> = Vec::new();
        for mut choice in choices {
            let parts = match std::mem::take(&mut choice.kind) {
                Kind::Never => continue,
                Kind::Union(mut parts) => {
                    if let Some(first) = parts.first_mut() {
                        first.annotate(choice);
                    }
                    parts
                }
                kind => vec![Self { kind, ..choice }],
            };
            for part in parts {
                if !flat.iter().take(COMPARED).any(|known| *known == part) {
                    flat.push(part);
                }
            }
        }
        if flat.len() > 1 {
            return Kind::Union(flat).into();
        }
        flat.pop().unwrap_or_else(|| Kind::Never.into())
    }

    /// Takes on the words of a schema that stood around it.
    pub(super) fn annotate(&mut self, mut outer: Self) {
        if let (Some(Value::String(first)), Some(Value::String(second))) =
            (outer.keywords.get_mut("description"), self.keywords.get("description"))
            && first != second
        {
            *first = format!("{first}\n{second}");
        }
        self.keywords.extend(outer.keywords);
        self.told.extend(outer.told);
    }

    pub(super) fn choices(&self) -> &[Self] {
        match &self.kind {
            Kind::Union(choices) => choices,
            _ => std::slice::from_ref(self),
        }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar("null"))
    }

    pub(super) fn is_nullable(&self) -> bool {
        self.choices().iter().any(Self::is_null)
    }

    pub(super) fn without_null(&self) -> Self {
        let Kind::Union(choices) = &self.kind else { return self.clone() };
        let mut node = Self::union(choices.iter().filter(|choice| !choice.is_null()).cloned());
        if node.kind == Kind::Never {
            return self.clone();
        }
        node.annotate(self.words());
        node.keywords.retain(|keyword, value| keyword != "default" || !value.is_null());
        node
    }

    /// Its keywords and sentences alone.
    pub(super) fn words(&self) -> Self {
        Self { kind: Kind::Any, keywords: self.keywords.clone(), told: self.told.clone() }
    }

    /// Whether, as an optional argument, its `null` says something that leaving it out does not.
    /// Most generators add `null` to whatever is optional, so it takes a sign from the author: a
    /// default other than `null`, or without a default, a description that speaks of `null`.
    pub(super) fn has_meaningful_null(&self) -> bool {
        let speaks_of_null = |node: &Self| {
            let about = node.keywords.get("description").and_then(Value::as_str).unwrap_or("");
            about.split(|c: char| !c.is_alphabetic()).any(|word| word.eq_ignore_ascii_case("null"))
        };
        self.is_nullable()
            && match self.keywords.get("default") {
                Some(default) => !default.is_null(),
                None => speaks_of_null(self) || self.choices().iter().any(speaks_of_null),
            }
    }
}

impl Tree {
    /// Every key that it names, at any depth.
    pub(super) fn keys(&self) -> Vec<&str> {
        let mut pending: Vec<_> = self.definitions.iter().map(|known| &known.node).collect();
        pending.push(&self.root);
        let mut keys = Vec::new();
        while let Some(node) = pending.pop() {
            match &node.kind {
                Kind::Array(item) => pending.push(item),
                Kind::Union(choices) => pending.extend(choices),
                Kind::Object(Fields { named, rest }) => {
                    keys.extend(named.iter().map(|field| field.key.as_str()));
                    pending.extend(named.iter().map(|field| &field.node));
                    if let Rest::Open(rest) = rest {
                        pending.push(rest);
                    }
                }
                Kind::Any | Kind::Never | Kind::Scalar(_) | Kind::Reference(_) => {}
            }
        }
        keys
    }
}

/// The path of a field, in notes. Long keys are cut, and so is the start of a long path, since a
/// path is copied at every step and into every note.
pub(super) fn path_to(parent: &str, key: &str) -> String {
    const MAX_BYTES: usize = 256;
    let key: String = key.chars().take(64).collect();
    let path = if parent.is_empty() { key } else { format!("{parent}.{key}") };
    match path.len().saturating_sub(MAX_BYTES) {
        0 => path,
        over => format!("…{}", &path[path.ceil_char_boundary(over)..]),
    }
}
