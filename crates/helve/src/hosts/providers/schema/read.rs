//! Brings any JSON Schema, of any draft, to a [`Tree`].

use std::collections::{HashMap, HashSet};
use std::ptr;

use helve_core::__private::view::{Form, Types, UNIONS, View, all_of, modern_name};
use helve_core::text::quote;
use serde_json::Value;

use super::keywords::{Role, is_well_formed, role, sentence};
use super::tree::{Definition, Kind, Node, Object, Tree};
use crate::hosts::providers::{Note, NoteKind};

/// Roughly how many bytes of schema are read before references stop being inlined. A few dozen
/// references can stand for billions of schemas.
const INLINE_BUDGET: usize = 256 * 1024;
/// Past this many, the tool is given up. No model's context would hold it.
const BUDGET: usize = 4 * 1024 * 1024;
/// How deep schemas may nest. References stop being inlined half way.
const MAX_DEPTH: usize = 40;

/// The keywords of all the schemas that apply to one value, the outermost first, under their
/// names in draft 2020-12.
pub(super) type Words<'s> = Vec<(&'s str, &'s Value)>;

pub(super) fn all<'s>(words: &Words<'s>, keywords: &[&str]) -> Vec<&'s Value> {
    words.iter().filter(|(word, _)| keywords.contains(word)).map(|(_, value)| *value).collect()
}

/// Where a schema stands.
#[derive(Clone, Default)]
pub(super) struct Spot {
    pub(super) path: String,
    depth: usize,
    /// How many of the open references were entered for the values around this one.
    outer: usize,
    /// Whether its structure is needed, so that only recursion stops inlining.
    pub(super) must_inline: bool,
    is_root: bool,
}

impl Spot {
    /// For another schema of the same value.
    pub(super) fn beside(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }
}

pub(super) struct Reader<'s> {
    view: View<'s>,
    /// The targets of the references being inlined, each with the path where it was entered.
    open: Vec<(&'s Value, String)>,
    kept: Vec<(&'s Value, Option<String>)>,
    /// Places in `kept`, by address.
    places: HashMap<*const Value, usize>,
    spent: usize,
    notes: Vec<Note>,
}

/// What was found for one value.
#[derive(Default)]
struct Gathered<'s> {
    words: Words<'s>,
    references: Vec<usize>,
    is_never: bool,
}

pub(super) fn read(root: &Value) -> Result<(Tree, Vec<Note>), Note> {
    let (view, open, places) = (View::of(root), vec![(root, String::new())], HashMap::new());
    let mut reader = Reader { view, open, kept: Vec::new(), places, spent: 0, notes: Vec::new() };
    let start = Spot { must_inline: true, ..Spot::default() };
    let root = reader.node(Vec::new(), &[root], &Spot { is_root: true, ..start.clone() })?;
    if !matches!(root.kind, Kind::Object(_)) {
        let remedy = "Make its input an object that some arguments satisfy.";
        return Err(Note::new(NoteKind::NotExported, "", "its schema accepts no call", remedy));
    }
    let mut definitions = Vec::new();
    while let Some((schema, shown_at)) = reader.kept.get(definitions.len()).cloned() {
        let path = shown_at.clone().unwrap_or_default();
        reader.open = vec![(schema, path.clone())];
        let node = reader.node(Vec::new(), &[schema], &Spot { path, ..start.clone() })?;
        let node = if node.kind == Kind::Never { Node::default() } else { node };
        definitions.push(Definition { node, shown_at });
    }
    Ok((Tree { root, definitions }, reader.notes))
}

impl<'s> Reader<'s> {
    /// Reads what all of `schemas` say of a value inside the one at `parent`.
    pub(super) fn child(
        &mut self,
        schemas: &[&'s Value],
        parent: &Spot,
        path: String,
    ) -> Result<Node, Note> {
        let (depth, outer) = (parent.depth + 1, self.open.len());
        self.node(Vec::new(), schemas, &Spot { path, depth, outer, ..Spot::default() })
    }

    pub(super) fn node(
        &mut self,
        words: Words<'s>,
        schemas: &[&'s Value],
        spot: &Spot,
    ) -> Result<Node, Note> {
        self.spend(16 + words.iter().map(|word| weight(*word)).sum::<usize>())?;
        if spot.depth > MAX_DEPTH {
            return Ok(self.loosen(spot, &format!("schemas nest more than {MAX_DEPTH} deep")));
        }
        let entered = self.open.len();
        let is_alone = words.is_empty() && schemas.len() == 1 && !spot.must_inline;
        let mut found = Gathered { words, ..Gathered::default() };
        for schema in schemas {
            self.gather(schema, &mut found, spot, is_alone, 0)?;
        }
        let mut around = Node::default();
        for (keyword, value) in &found.words {
            if role(keyword) == Role::Annotation && is_well_formed(keyword, value) {
                around.keywords.entry(*keyword).or_insert_with(|| (*value).clone());
            }
        }
        found.words.retain(|(keyword, _)| role(keyword) != Role::Annotation);
        let adds_structure = !all(&found.words, &["properties", "anyOf", "oneOf"]).is_empty();
        let mut node = match found.references[..] {
            _ if found.is_never => Kind::Never.into(),
            [] => self.shape(found.words, spot)?,
            [place] if !adds_structure => {
                self.constrain(Kind::Reference(place).into(), Types::ALL, &found.words, spot)
            }
            _ => self.loosen(spot, "a recursive schema is combined with another"),
        };
        self.open.truncate(entered);
        node.annotate(around);
        Ok(node)
    }

    /// Collects a schema's keywords, through `$ref` and `allOf`.
    fn gather(
        &mut self,
        schema: &'s Value,
        found: &mut Gathered<'s>,
        spot: &Spot,
        is_alone: bool,
        hops: usize,
    ) -> Result<(), Note> {
        self.spend(1 + self.open.len())?;
        let Some(object) = schema.as_object() else {
            found.is_never |= *schema == false;
            return Ok(());
        };
        if hops > MAX_DEPTH {
            self.loosen(spot, &format!("more than {MAX_DEPTH} schemas lead one to the next"));
            return Ok(());
        }
        for (keyword, value) in object {
            self.spend(weight((keyword, value)))?;
            match role(keyword) {
                Role::Bookkeeping => {}
                Role::Unknown => {
                    let reason = format!("the keyword {} is left out", quote(keyword));
                    self.note(NoteKind::Changed, spot, &reason, "Say it in the description.");
                }
                _ if keyword == "not" && is_anything(value) => found.is_never = true,
                _ => found.words.push((modern_name(keyword, schema), value)),
            }
        }
        let parts = all_of(schema);
        let is_alone = is_alone
            && parts.len() + usize::from(object.contains_key("$ref")) == 1
            && !["properties", "anyOf", "oneOf"].iter().any(|word| object.contains_key(*word));
        if let Some(reference) = object.get("$ref").and_then(Value::as_str)
            && let Some(target) = self.enter(schema, reference, found, spot, is_alone)
        {
            self.gather(target, found, spot, is_alone, hops + 1)?;
        }
        parts.iter().try_for_each(|part| self.gather(part, found, spot, is_alone, hops + 1))
    }

    /// The target of a reference, if it is to be inlined.
    fn enter(
        &mut self,
        schema: &Value,
        reference: &str,
        found: &mut Gathered<'s>,
        spot: &Spot,
        is_alone: bool,
    ) -> Option<&'s Value> {
        let Some(target) = self.view.resolve(schema, reference) else {
            self.loosen(spot, &format!("{} is no pointer into the schema", quote(reference)));
            return None;
        };
        let address = ptr::from_ref(target);
        let open = self.open.iter().rposition(|(schema, _)| ptr::eq(*schema, target));
        let is_costly = self.spent > INLINE_BUDGET || spot.depth > MAX_DEPTH / 2;
        match open {
            // It applies to this very value already.
            Some(place) if place >= spot.outer => return None,
            Some(_) => {}
            None if is_alone && target.is_object() && is_costly => {}
            None if is_alone && self.places.contains_key(&address) => {}
            None => {
                self.open.push((target, spot.path.clone()));
                return Some(target);
            }
        }
        found.references.push(*self.places.entry(address).or_insert_with(|| {
            self.kept.push((target, open.map(|place| self.open[place].1.clone())));
            self.kept.len() - 1
        }));
        None
    }

    fn shape(&mut self, mut words: Words<'s>, spot: &Spot) -> Result<Node, Note> {
        let is_union =
            |(word, value): &(&str, &Value)| UNIONS.contains(word) && Form::SchemaList.fits(value);
        // No API takes a union at the root, and strict modes take none beside `properties`.
        let folds = spot.is_root || !all(&words, &["properties"]).is_empty();
        if let Some(place) = words.iter().position(is_union).filter(|_| !folds) {
            let (keyword, choices) = words.remove(place);
            let choices = choices.as_array().into_iter().flatten();
            let choices = choices.map(|choice| self.node(words.clone(), &[choice], &spot.beside()));
            let mut node = Node::union(choices.collect::<Result<Vec<_>, _>>()?);
            if keyword == "oneOf" && may_overlap(node.choices()) {
                node.told.push("Exactly one of the choices must match.".to_owned());
            }
            return Ok(node);
        }
        let values = values(&words);
        let Some(types) = types(&words, values.as_deref(), spot.is_root) else {
            return Ok(self.constrain(Node::default(), Types::ALL, &words, spot));
        };
        let mut choices = Vec::new();
        for name in types.names() {
            let named = Types::named(name);
            let of_type = |value: &&&Value| named.admits(value);
            let values: Option<Vec<Value>> = (values.as_ref())
                .map(|values| values.iter().filter(of_type).map(|&value| value.clone()).collect());
            if values.as_ref().is_some_and(Vec::is_empty) {
                continue;
            }
            let mut node = match name {
                "array" => self.array(&words, spot)?,
                "object" => {
                    let unions = words.iter().copied().filter(is_union).collect();
                    self.object(&words, unions, spot)?
                }
                _ => Kind::Scalar(name).into(),
            };
            if let Some(values) = values.filter(|_| name != "null") {
                node.keywords.insert("enum".into(), values.into());
            }
            choices.push(self.constrain(node, named, &words, spot));
        }
        Ok(Node::union(choices))
    }

    /// Gives a node the constraints that apply to any of `types`.
    fn constrain(&mut self, mut node: Node, types: Types, words: &Words<'s>, spot: &Spot) -> Node {
        for &(keyword, value) in words {
            let is_told = match role(keyword) {
                Role::Constraint(to) if to.intersects(types) && is_well_formed(keyword, value) => {
                    node.keywords.entry(keyword).or_insert_with(|| value.clone()) != value
                }
                Role::Condition(to) => to.intersects(types) && types != Types::NULL,
                _ => false,
            };
            if is_told {
                self.describe_keyword(&mut node, keyword, sentence(keyword, value), spot);
            }
        }
        node
    }

    pub(super) fn describe_keyword(
        &mut self,
        node: &mut Node,
        keyword: &str,
        sentence: String,
        spot: &Spot,
    ) {
        node.told.push(sentence);
        let reason = format!("\"{keyword}\" is stated in the description");
        let remedy = "Calls are still checked. Separate tools or plain keys are easier on a model.";
        self.note(NoteKind::Described, spot, &reason, remedy);
    }

    fn loosen(&mut self, spot: &Spot, reason: &str) -> Node {
        self.note(NoteKind::Loosened, spot, reason, "Write this part out as a plain schema.");
        Node::default()
    }

    fn note(&mut self, kind: NoteKind, spot: &Spot, reason: &str, remedy: &'static str) {
        self.spent += 64;
        self.notes.push(Note::new(kind, &spot.path, reason, remedy));
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), Note> {
        self.spent += bytes;
        if self.spent <= BUDGET {
            return Ok(());
        }
        let reason = format!("its schema, written out, passes {} MiB", BUDGET >> 20);
        Err(Note::new(NoteKind::NotExported, "", &reason, "Split it into smaller tools."))
    }
}

/// About how much a keyword adds to what is written, less the schemas in it that are read later.
fn weight((keyword, value): (&str, &Value)) -> usize {
    let is_copied = match role(keyword) {
        Role::Annotation | Role::Constraint(_) | Role::Condition(_) => true,
        Role::Structure => matches!(keyword, "enum" | "const" | "required" | "type" | "$ref"),
        Role::Bookkeeping | Role::Unknown => false,
    };
    keyword.len() + if is_copied { value.to_string().len() } else { 0 }
}

fn is_anything(schema: &Value) -> bool {
    *schema == true || schema.as_object().is_some_and(Object::is_empty)
}

/// The only values that are allowed, if they are listed.
fn values<'s>(words: &Words<'s>) -> Option<Vec<&'s Value>> {
    let lists = words.iter().filter_map(|&(keyword, value)| match keyword {
        "const" => Some(vec![value]),
        "enum" => Some(value.as_array()?.iter().collect()),
        _ => None,
    });
    lists.reduce(|mut known: Vec<_>, list| {
        let list: HashSet<_> = list.into_iter().collect();
        known.retain(|value| list.contains(value));
        known
    })
}

/// The types that are stated, or else those that the other keywords imply.
fn types(words: &Words<'_>, values: Option<&[&Value]>, is_root: bool) -> Option<Types> {
    let stated = all(words, &["type"]).into_iter().map(Types::known).reduce(Types::and);
    if is_root {
        return Some(stated.unwrap_or(Types::ALL).and(Types::OBJECT));
    }
    let listed = values.map(|all| all.iter().map(|v| Types::of(v)).fold(Types::NONE, Types::or));
    let implied = |keywords: &[&str], types| (!all(words, keywords).is_empty()).then_some(types);
    (stated.or(listed))
        .or_else(|| implied(&["properties", "required", "additionalProperties"], Types::OBJECT))
        .or_else(|| implied(&["items", "prefixItems"], Types::ARRAY))
}

/// Whether one value might match two of the choices, as far as their types and constants show.
fn may_overlap(choices: &[Node]) -> bool {
    let mut seen = HashSet::new();
    choices.iter().filter(|choice| !choice.keywords.contains_key("enum")).any(|choice| {
        !seen.insert(match choice.kind {
            Kind::Scalar("integer") => "number",
            Kind::Scalar(name) => name,
            Kind::Array(_) => "array",
            _ => "object",
        })
    })
}
