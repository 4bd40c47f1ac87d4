//! What is wrong with a value, in the words and the order that every host shares.

mod numbers;
mod outline;
mod place;
mod wording;

use jsonschema::{ValidationError, error::ValidationErrorKind as Kind};
use place::Place;
use serde_json::{Value, json};

use crate::{
    Limits, ToolError,
    schema::{Contract, Errors, Shape},
    text,
    tool::Misfit,
};

const MISSING: &str = "is required but missing.";
/// Past this many, problems are no longer gathered.
const MAX_GATHERED: usize = 1_000;
/// Nor once this many errors have been read, those in the branches of unions included.
const MAX_READ: usize = 2_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Problem {
    /// Unknown keys come first, since they often explain the rest.
    is_declared: bool,
    /// The position in the schema, so that the order of the given keys does not matter.
    rank: Vec<usize>,
    path: String,
    message: String,
}

impl Problem {
    pub(super) fn at_root(message: String) -> Self {
        Self { is_declared: true, rank: Vec::new(), path: String::new(), message }
    }
}

impl From<Misfit> for Problem {
    fn from(Misfit { path, cause }: Misfit) -> Self {
        Self { path, ..Self::at_root(format!("{}.", cause.trim_end_matches('.'))) }
    }
}

#[derive(Default)]
pub(super) struct Problems {
    found: Vec<Problem>,
    is_partial: bool,
    read: usize,
}

/// The problems of a value that the validator refuses. There is at least one.
pub(super) fn find(contract: &Contract, value: &Value) -> Problems {
    let root = Place::root(&contract.shape(), value);
    let errors = contract.errors(value);
    let is_partial = !matches!(errors, Errors::All(_));
    let mut problems = Problems { is_partial, ..Problems::default() };
    match errors {
        Errors::All(all) => all.iter().for_each(|error| problems.add(&root, error)),
        Errors::First(error) => problems.add(&root, &error),
        Errors::TooCostly => problems.add_outline(&root),
    }
    if problems.is_empty() {
        let why = if is_partial { ", and is too large or deep to say where" } else { "" };
        problems.found.push(Problem::at_root(format!("does not fit the schema{why}.")));
    }
    problems
}

impl Problems {
    pub(super) fn one(problem: Problem) -> Self {
        Self { found: vec![problem], ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    fn is_full(&mut self) -> bool {
        let is_full = self.found.len() >= MAX_GATHERED || self.read >= MAX_READ;
        self.is_partial |= is_full;
        is_full
    }

    fn add(&mut self, root: &Place<'_>, error: &ValidationError<'_>) {
        if self.is_full() {
            return;
        }
        self.read += 1;
        let place = root.follow(error.instance_path().as_str());
        match error.kind() {
            Kind::AdditionalProperties { unexpected } => self.add_unknown(&place, unexpected),
            // A failed branch leaves its own keys unevaluated too, and those are not unknown.
            Kind::UnevaluatedProperties { unexpected } => {
                self.add_unknown(
                    &place,
                    unexpected.iter().filter(|key| !place.shape.declares(key)),
                );
            }
            // A closed object with no properties is reported as a whole.
            Kind::FalseSchema
                if error.schema_path().as_str().ends_with("/additionalProperties") =>
            {
                self.add_unknown(
                    &place,
                    place.value.as_object().into_iter().flat_map(|o| o.keys()),
                );
            }
            Kind::Required { property } => {
                let field = place.field(property.as_str().unwrap_or_default());
                self.found.push(field.problem(MISSING.to_owned()));
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                self.add_union(root, &place, error, context)
            }
            kind => self.found.push(place.problem(wording::message(kind, &place))),
        }
    }

    fn add_unknown<'k>(&mut self, object: &Place<'_>, keys: impl IntoIterator<Item = &'k String>) {
        let accepted = object.shape.keys();
        for key in keys {
            if self.is_full() {
                return;
            }
            let problem =
                object.field(key).problem(wording::unknown_key(key, &accepted, object.value));
            self.found.push(Problem { is_declared: false, ..problem });
        }
    }

    /// Where only one branch of a union can be meant, its problems are the ones to report.
    fn add_union(
        &mut self,
        root: &Place<'_>,
        place: &Place<'_>,
        union: &ValidationError<'_>,
        branches: &[Vec<ValidationError<'_>>],
    ) {
        let here = union.instance_path().as_str();
        let is_tag = |error: &ValidationError<'_>| {
            let below = error.instance_path().as_str().strip_prefix(here).unwrap_or_default();
            matches!(error.kind(), Kind::Constant { .. } | Kind::Enum { .. })
                && below.matches('/').count() <= 1
        };
        let is_other_type = |error: &ValidationError<'_>| {
            error.instance_path().as_str() == here && matches!(error.kind(), Kind::Type { .. })
        };
        let typed: Vec<_> =
            branches.iter().filter(|branch| !branch.iter().any(is_other_type)).collect();
        let tagged: Vec<_> = typed.iter().filter(|branch| !branch.iter().any(is_tag)).collect();
        let tags: Vec<_> =
            typed.iter().filter_map(|branch| branch.iter().find(|e| is_tag(e))).collect();
        match (&typed[..], &tagged[..]) {
            ([], _) => self.found.push(place.problem(wording::wrong_type(place))),
            (&[only], _) | (_, &[&only]) => only.iter().for_each(|error| self.add(root, error)),
            (_, []) if tags.iter().all(|tag| tag.instance_path() == tags[0].instance_path()) => {
                let tag = root.follow(tags[0].instance_path().as_str());
                let choices: Vec<_> =
                    tags.iter().flat_map(|tag| wording::choices(tag.kind())).collect();
                self.found.push(tag.problem(wording::one_of(&choices, tag.value)));
            }
            _ => {
                let reasons = typed.iter().filter_map(|branch| {
                    let mut own = Self { read: self.read, ..Self::default() };
                    branch.iter().for_each(|error| own.add(root, error));
                    self.read = own.read;
                    own.found.into_iter().min().map(|first| (first.path, first.message))
                });
                let message = wording::no_form(reasons, &place.path);
                self.found.push(place.problem(message));
            }
        }
    }

    /// Refuses a key that an open schema would let through, where it is surely a slip for a
    /// declared key that is absent.
    pub(super) fn add_near_misses(&mut self, shape: &Shape<'_>, value: &Value) {
        self.add_near_misses_at(&Place::root(shape, value));
    }

    fn add_near_misses_at(&mut self, place: &Place<'_>) {
        let is_container = |value: &Value| value.is_object() || value.is_array();
        match place.value {
            _ if place.shape.is_anything() => {}
            Value::Object(fields) => {
                if place.shape.is_silent_on_extras() {
                    let absent: Vec<_> = place
                        .shape
                        .keys()
                        .into_iter()
                        .filter(|k| !fields.contains_key(*k))
                        .collect();
                    let is_slip = |key: &&String| {
                        !place.shape.declares(key)
                            && absent.iter().any(|meant| text::is_near_miss(key, meant))
                    };
                    self.add_unknown(place, fields.keys().filter(is_slip));
                }
                for (key, _) in fields.iter().filter(|(_, value)| is_container(value)) {
                    self.add_near_misses_at(&place.field(key));
                }
            }
            Value::Array(items) => {
                for index in (0..items.len()).filter(|index| is_container(&items[*index])) {
                    self.add_near_misses_at(&place.item(index));
                }
            }
            _ => {}
        }
    }

    /// `lead` is the start of the first sentence, and `root` names the value as a whole.
    pub(super) fn into_error(
        mut self,
        code: &str,
        lead: &str,
        root: &str,
        limits: &Limits,
    ) -> ToolError {
        self.found.sort();
        self.found.dedup();
        let total = self.found.len();
        let at_least = if self.is_partial { "at least " } else { "" };
        let mut message = format!("{lead} {at_least}{}.", text::count(total as u64, "problem"));
        let mut listed = Vec::new();
        for Problem { path, message: problem, .. } in self.found.iter().take(limits.problems) {
            message
                .push_str(&format!("\n- {}: {problem}", if path.is_empty() { root } else { path }));
            listed.push(json!({"path": path, "message": problem}));
        }
        if total > listed.len() {
            let (more, limit) = (total - listed.len(), limits.problems);
            message.push_str(&format!("\n- and {more} more; one error lists at most {limit}."));
        }
        ToolError::new(code, message).with_detail("problems", listed)
    }
}
