//! Gathers the validator's errors in bounded memory.
//!
//! The validator gathers all its errors before it yields any, and offers no way to stop it. Each
//! holds its whole path, and inside a union a copy of its value. Every branch of a union is gone
//! through, so a mistake deep in a recursive one has exponentially many. So a second validator has
//! a keyword in every schema, which charges for what may be kept there and unwinds past the budget.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
};

use jsonschema::{Keyword, ValidationError, ValidationOptions, Validator};
use serde_json::Value;

use super::walk::{self, Object};

const KEYWORD: &str = "x-helve-meter";
/// About how many bytes one value takes, or one error, less its text.
const PART: usize = 100;
/// The budget is this many bytes...
const BASE_BUDGET: usize = 16 << 20;
/// ...and this many times the size of the value.
const COPIES: usize = 4;
/// A value with more parts than this is asked for its first error only.
const MAX_PARTS: usize = 100_000;

thread_local! {
    static ROOM: Cell<usize> = const { Cell::new(0) };
    static LONGEST_PATH: Cell<usize> = const { Cell::new(0) };
}

pub(crate) struct Meter(Validator);

/// As many errors as could be afforded.
pub(crate) enum Errors<'a> {
    All(Vec<ValidationError<'a>>),
    First(ValidationError<'a>),
    TooCostly,
}

impl Meter {
    pub(super) fn new(mut schema: Value, options: ValidationOptions<'_>) -> Option<Self> {
        let (mut pending, mut has_union) = (vec![String::new()], false);
        // A reference may point under a keyword that holds no schemas as far as we know.
        while let Some(pointer) = pending.pop() {
            let Some(target) = schema.pointer_mut(&pointer).filter(|t| t.get(KEYWORD).is_none())
            else {
                continue;
            };
            walk::bottom_up(target, &mut |object| {
                object.insert(KEYWORD.into(), true.into());
                has_union |= object.contains_key("anyOf") || object.contains_key("oneOf");
                pending.extend(object.get("$ref").and_then(Value::as_str).and_then(walk::pointer));
            });
        }
        let options = options
            .with_keyword(KEYWORD, move |parent, _, _| Ok(Box::new(Toll::of(parent, has_union))));
        options.build(&schema).ok().map(Self)
    }

    pub(crate) fn errors<'a>(&'a self, value: &'a Value) -> Errors<'a> {
        let size = Size::of(value);
        let all = || size.afford(|| self.0.iter_errors(value).collect());
        let first = || size.afford(|| self.0.validate(value).err()).flatten();
        let all = (size.parts <= MAX_PARTS).then(all).flatten().map(Errors::All);
        all.or_else(|| first().map(Errors::First)).unwrap_or(Errors::TooCostly)
    }
}

struct Size {
    parts: usize,
    bytes: usize,
    longest_path: usize,
}

impl Size {
    fn of(value: &Value) -> Self {
        let bytes = PART + value.as_str().map_or(0, str::len);
        let mut size = Self { parts: 1, bytes, longest_path: 0 };
        let items = value.as_array().into_iter().flatten().map(|item| (0, item));
        let fields = value.as_object().into_iter().flatten().map(|(key, field)| (key.len(), field));
        for (key, part) in items.chain(fields) {
            let part = Self::of(part);
            size.parts += part.parts;
            size.bytes += key + part.bytes;
            size.longest_path = size.longest_path.max(1 + key + part.longest_path);
        }
        size
    }

    fn afford<T>(&self, gather: impl FnOnce() -> T) -> Option<T> {
        ROOM.set(self.bytes.saturating_mul(COPIES).saturating_add(BASE_BUDGET));
        LONGEST_PATH.set(self.longest_path);
        panic::catch_unwind(AssertUnwindSafe(gather)).ok()
    }
}

/// What one schema charges for each value that errors are gathered for.
struct Toll {
    required: Vec<String>,
    refuses_items: bool,
    copies: bool,
}

impl Toll {
    fn of(schema: &Object, copies: bool) -> Self {
        let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        Self {
            required: required.filter_map(Value::as_str).map(str::to_owned).collect(),
            refuses_items: schema.get("items").is_some_and(|items| *items == false),
            copies,
        }
    }
}

impl<'i> Keyword<'i> for Toll {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        let (missing, refused) = match value {
            Value::Object(fields) => {
                (self.required.iter().filter(|key| !fields.contains_key(*key)).count(), 0)
            }
            Value::Array(items) if self.refuses_items => (0, items.len()),
            _ => (0, 0),
        };
        let copy = if self.copies { Size::of(value).bytes } else { 0 };
        let errors = (PART + LONGEST_PATH.get()).saturating_mul(1 + missing + refused);
        match ROOM.get().checked_sub(copy.saturating_mul(1 + missing).saturating_add(errors)) {
            Some(room) => ROOM.set(room),
            // Unlike a panic, this runs no hook and prints nothing.
            None if cfg!(panic = "unwind") => panic::resume_unwind(Box::new(())),
            None => {}
        }
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        true
    }
}
