//! What is wrong with a value, in the words and the order that every host shares.

mod numbers;
mod place;
mod wording;

use place::Place;
pub(super) use place::Problem;
use serde_json::{Value, json};

use crate::sort::sort_by;
use crate::{
    Limits, ToolError,
    definition::input::DecodeError,
    schema::{
        Shape,
        validator::{Assertion, Evaluation, Fault, FaultKind, Union, Validator},
    },
    text,
};

const MISSING: &str = "is required but missing.";
const TOO_COSTLY: &str = "cannot be checked against the schema within the limit on work. Send a \
                          smaller value; if it is small, the schema is at fault.";
/// Past this many, problems are no longer gathered.
const MAX_GATHERED: usize = 1_000;
/// Nor once this many faults have been read, those in the branches of unions included.
const MAX_READ: usize = 2_000;
/// The most faults that are held for the branches of one union.
const MAX_IN_BRANCHES: usize = 10_000;

impl From<DecodeError> for Problem {
    fn from(DecodeError { path, cause }: DecodeError) -> Self {
        Self { path, ..Self::at_root(format!("{}.", cause.trim_end_matches('.'))) }
    }
}

#[derive(Default)]
pub(super) struct Problems {
    found: Vec<Problem>,
    is_partial: bool,
    read: usize,
    /// See [`Shape::breadth`].
    work: usize,
}

/// The problems of a value that the validator did not pass. There is at least one.
pub(super) fn find(validator: &Validator, shape: &Shape<'_>, value: &Value) -> Problems {
    let root = Place::root(shape, value);
    let mut problems = validator.evaluate(value, |evaluation| {
        let faults = evaluation.faults();
        let mut problems = Problems { is_partial: faults.is_partial, ..Problems::default() };
        problems.add_all(&root, evaluation, &faults.found);
        problems
    });
    if problems.is_empty() {
        problems.found.push(Problem::at_root("does not fit the schema.".to_owned()));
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
        let is_full = self.found.len() >= MAX_GATHERED
            || self.read >= MAX_READ
            || self.work > Shape::MAX_WORK;
        self.is_partial |= is_full;
        is_full
    }

    fn add_all<'a>(
        &mut self,
        root: &Place<'_>,
        evaluation: &mut Evaluation<'a>,
        faults: &[Fault<'a>],
    ) {
        for fault in faults {
            if self.is_full() {
                return;
            }
            self.read += 1;
            self.add(root, evaluation, fault);
        }
    }

    fn add<'a>(&mut self, root: &Place<'_>, evaluation: &mut Evaluation<'a>, fault: &Fault<'a>) {
        let place = root.follow(&fault.path);
        self.work += place.work;
        let message = match &fault.kind {
            // A failed branch leaves its own keys unevaluated too, and those are not unknown.
            FaultKind::Leftover(key) if place.shape.declares(key) => return,
            FaultKind::Unknown(key) | FaultKind::Leftover(key) => {
                return self.add_unknown(&place, key);
            }
            FaultKind::Missing(key) => {
                return self.found.push(place.field(key).problem(MISSING.to_owned()));
            }
            FaultKind::NoForm(union) => {
                return self.add_union(root, evaluation, &place, fault, union);
            }
            FaultKind::Failed(assertion) => wording::failed(assertion, &place),
            FaultKind::LeftoverItems => "has more items than are allowed.".to_owned(),
            FaultKind::BadKey(key) => format!("cannot have the key {}.", text::quote(key)),
            FaultKind::TooFewMatches(min) => wording::matches("at least", *min),
            FaultKind::TooManyMatches(max) => wording::matches("at most", Some(*max)),
            FaultKind::TooCostly => TOO_COSTLY.to_owned(),
            FaultKind::Forbidden => wording::NOT_ALLOWED.to_owned(),
            FaultKind::SeveralForms => {
                "fits more than one of its forms, and must fit exactly one.".to_owned()
            }
        };
        self.found.push(place.problem(message));
    }

    fn add_unknown(&mut self, object: &Place<'_>, key: &str) {
        let message = wording::unknown_key(key, &object.shape.keys(), object.value);
        self.found.push(Problem { is_declared: false, ..object.field(key).problem(message) });
    }

    /// Where only one branch of a union can be meant, its problems are the ones to report.
    fn add_union<'a>(
        &mut self,
        root: &Place<'_>,
        evaluation: &mut Evaluation<'a>,
        place: &Place<'_>,
        at: &Fault<'a>,
        union: &Union<'a>,
    ) {
        let depth = at.path.len();
        let choices = |fault: &Fault<'a>| match fault.kind {
            FaultKind::Failed(Assertion::Listed(listed)) if fault.path.len() <= depth + 1 => {
                Some(&listed.values)
            }
            _ => None,
        };
        let is_tag = |fault: &&Fault<'a>| choices(fault).is_some();
        let is_other_type = |fault: &Fault<'_>| {
            fault.path.len() == depth && matches!(fault.kind, FaultKind::Failed(Assertion::Type(_)))
        };
        let (mut typed, mut held) = (Vec::new(), 0);
        for branch in evaluation.branches(union, &at.path) {
            held += branch.found.len();
            self.is_partial |= branch.is_partial;
            if held > MAX_IN_BRANCHES {
                return self.found.push(place.problem("fits none of its forms.".to_owned()));
            }
            if !branch.found.iter().any(is_other_type) {
                typed.push(branch.found);
            }
        }
        let tagged: Vec<_> =
            typed.iter().filter(|branch| !branch.iter().any(|f| is_tag(&f))).collect();
        let tags: Vec<_> = typed.iter().filter_map(|branch| branch.iter().find(is_tag)).collect();
        match (&typed[..], &tagged[..]) {
            ([], _) => self.found.push(place.problem(wording::wrong_type(place))),
            ([only], _) | (_, &[only]) => self.add_all(root, evaluation, only),
            (_, []) if tags.iter().all(|tag| tag.path == tags[0].path) => {
                let tag = root.follow(&tags[0].path);
                let choices: Vec<_> =
                    tags.iter().filter_map(|tag| choices(tag)).flatten().collect();
                self.found.push(tag.problem(wording::one_of(&choices, tag.value)));
            }
            _ => {
                let reasons = typed.iter().filter_map(|branch| {
                    let mut own = Self { read: self.read, work: self.work, ..Self::default() };
                    own.add_all(root, evaluation, branch);
                    (self.read, self.work) = (own.read, own.work);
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
        self.work += place.shape.breadth() * place.value.as_object().map_or(1, |o| 1 + o.len());
        match place.value {
            _ if place.shape.is_anything() || self.work > Shape::MAX_WORK => {}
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
                    for key in fields.keys().filter(is_slip) {
                        if self.is_full() {
                            return;
                        }
                        self.add_unknown(place, key);
                    }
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
        sort_by(&mut self.found, Ord::cmp);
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
