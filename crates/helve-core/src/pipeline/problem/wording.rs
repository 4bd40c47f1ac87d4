//! One sentence for each kind of problem. The validator's own words never reach a model, so they
//! cannot change under us.

use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::place::Place;
use crate::{
    schema::Types,
    text::{self, count, quote},
};

/// How many keys, values or forms one sentence lists.
const MAX_LISTED: usize = 50;
const MAX_FORMS: usize = 4;

pub(super) fn message(kind: &Kind, place: &Place<'_>) -> String {
    match kind {
        Kind::Type { .. } => wrong_type(place),
        Kind::Enum { .. } | Kind::Constant { .. } => one_of(&choices(kind), place.value),
        Kind::Minimum { limit } => format!("must be at least {limit}."),
        Kind::Maximum { limit } => format!("must be at most {limit}."),
        Kind::ExclusiveMinimum { limit } => format!("must be greater than {limit}."),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {limit}."),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}."),
        Kind::MinLength { limit } => {
            format!("must be at least {} long.", count(*limit, "character"))
        }
        Kind::MaxLength { limit } => {
            format!("must be at most {} long.", count(*limit, "character"))
        }
        Kind::MinItems { limit } => format!("must have at least {}.", count(*limit, "item")),
        Kind::MaxItems { limit } => format!("must have at most {}.", count(*limit, "item")),
        Kind::AdditionalItems { limit } => {
            format!("must have at most {}.", count(*limit as u64, "item"))
        }
        Kind::UnevaluatedItems { .. } => "has more items than are allowed.".to_owned(),
        Kind::MinProperties { limit } => format!("must have at least {}.", count(*limit, "key")),
        Kind::MaxProperties { limit } => format!("must have at most {}.", count(*limit, "key")),
        Kind::UniqueItems => "must not hold the same item twice.".to_owned(),
        Kind::Contains => "must hold an item of the kind that its schema names.".to_owned(),
        Kind::MinContains { limit } => {
            format!("must hold at least {} of the named kind.", count(*limit, "item"))
        }
        Kind::MaxContains { limit } => {
            format!("must hold at most {} of the named kind.", count(*limit, "item"))
        }
        Kind::Pattern { pattern } => {
            format!("must match the pattern {}.", text::shorten(pattern, 200))
        }
        Kind::BacktrackLimitExceeded { .. } => {
            "is too costly to match against its pattern.".to_owned()
        }
        Kind::Format { format } => {
            format!("must have the format {}{}.", quote(format), example(format))
        }
        Kind::ContentEncoding { content_encoding } => {
            format!("must be encoded as {}.", quote(content_encoding))
        }
        Kind::ContentMediaType { content_media_type } => {
            format!("must hold {}.", quote(content_media_type))
        }
        Kind::PropertyNames { error } => format!("cannot have the key {}.", show(error.instance())),
        Kind::OneOfMultipleValid { .. } => {
            "fits more than one of its forms, and must fit exactly one.".to_owned()
        }
        Kind::FalseSchema | Kind::Not { .. } => "is not allowed.".to_owned(),
        _ => "does not fit the schema.".to_owned(),
    }
}

fn example(format: &str) -> &'static str {
    match format {
        "date" => ", as in 2026-01-31",
        "date-time" => ", as in 2026-01-31T09:30:00Z",
        "time" => ", as in 09:30:00Z",
        "duration" => ", as in PT90M",
        _ => "",
    }
}

pub(super) fn wrong_type(place: &Place<'_>) -> String {
    let allowed = place.shape.types();
    let number = if allowed.intersects(Types::FRACTION) { "a number" } else { "an integer" };
    let names: Vec<_> = [
        (Types::STRING, "a string"),
        (Types::INTEGER.or(Types::FRACTION), number),
        (Types::BOOLEAN, "true or false"),
        (Types::ARRAY, "an array"),
        (Types::OBJECT, "an object"),
        (Types::NULL, "null"),
    ]
    .into_iter()
    .filter_map(|(types, name)| allowed.intersects(types).then_some(name))
    .collect();
    let given = match place.value {
        Value::String(_) => format!("the string {}", show(place.value)),
        Value::Number(number) => format!("the number {number}"),
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        other => other.to_string(),
    };
    // A condition may forbid a type that the shape, which sees no conditions, allows.
    if names.is_empty() || allowed.intersects(Types::of(place.value)) {
        return format!("cannot be {given} here.");
    }
    format!("must be {}, not {given}.", names.join(" or "))
}

pub(super) fn choices(kind: &Kind) -> Vec<&Value> {
    match kind {
        Kind::Enum { options } => options.as_array().into_iter().flatten().collect(),
        Kind::Constant { expected_value } => vec![expected_value],
        _ => Vec::new(),
    }
}

pub(super) fn one_of(choices: &[&Value], given: &Value) -> String {
    if let [only] = choices {
        return format!("must be {}, not {}.", show(only), show(given));
    }
    let listed = list(choices.iter().map(|choice| show(choice)));
    let meant = given
        .as_str()
        .and_then(|given| text::nearest(given, choices.iter().filter_map(|c| c.as_str())));
    format!("must be one of {listed}, not {}.{}", show(given), did_you_mean(meant))
}

pub(super) fn unknown_key(key: &str, accepted: &[&str], object: &Value) -> String {
    if accepted.is_empty() {
        return "unknown key. No keys are accepted.".to_owned();
    }
    let meant =
        text::nearest(key, accepted.iter().copied().filter(|key| object.get(key).is_none()));
    let listed = list(accepted.iter().map(|key| text::shorten(key, 64)));
    format!("unknown key.{} Accepted keys: {listed}.", did_you_mean(meant))
}

/// `reasons` holds the first problem of each form, with its path.
pub(super) fn no_form(reasons: impl Iterator<Item = (String, String)>, here: &str) -> String {
    let reasons: Vec<_> = reasons
        .take(MAX_FORMS)
        .enumerate()
        .map(|(index, (path, message))| {
            let subject = if path == here { String::new() } else { format!("{path}: ") };
            format!(" ({}) {subject}{}", index + 1, text::shorten(&message, 300))
        })
        .collect();
    format!("fits none of its forms.{}", reasons.concat())
}

fn did_you_mean(meant: Option<&str>) -> String {
    meant.map(|meant| format!(" Did you mean {}?", quote(meant))).unwrap_or_default()
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().checked_sub(MAX_LISTED).filter(|more| *more > 0);
    let shown = items.take(MAX_LISTED).chain(more.map(|more| format!("and {more} more")));
    shown.collect::<Vec<_>>().join(", ")
}

fn show(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        other => text::shorten(&other.to_string(), 80),
    }
}
