//! How much work checking one value may take.

use std::time::{Duration, Instant};

use serde_json::Value;

/// A step is about the work of applying one keyword to one value. Any value may take this many...
const BASE_STEPS: usize = 4_000_000;
/// ...and this many more for each unit of its [`size`].
const STEPS_PER_UNIT: usize = 256;
/// Reading this much text counts as one step.
const BYTES_PER_STEP: usize = 64;
/// The regular expression engine counts no steps, so its share is a time.
const PATTERN_TIME: Duration = Duration::from_secs(2);

/// Checking a value was given up. It is neither valid nor invalid.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct TooCostly;

pub(super) struct Meter<'a> {
    spent: usize,
    allowed: usize,
    /// Measured only if the base does not suffice, which is rare.
    unmeasured: Option<&'a Value>,
    pattern_time: Duration,
}

impl<'a> Meter<'a> {
    pub(super) fn new(value: &'a Value) -> Self {
        Self {
            spent: 0,
            allowed: BASE_STEPS,
            unmeasured: Some(value),
            pattern_time: Duration::ZERO,
        }
    }

    pub(super) fn spent(&self) -> usize {
        self.spent
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), TooCostly> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent > self.allowed {
            self.allowed += self.unmeasured.take().map_or(0, size).saturating_mul(STEPS_PER_UNIT);
        }
        if self.spent > self.allowed { Err(TooCostly) } else { Ok(()) }
    }

    pub(super) fn read(&mut self, text: &str) -> Result<(), TooCostly> {
        self.spend(text_size(text))
    }

    /// Runs one match of a pattern.
    pub(super) fn time<T>(&mut self, work: impl FnOnce() -> T) -> Result<T, TooCostly> {
        if self.pattern_time > PATTERN_TIME {
            return Err(TooCostly);
        }
        let began = Instant::now();
        let result = work();
        self.pattern_time += began.elapsed();
        Ok(result)
    }
}

/// The steps that it takes to read all of a value.
pub(super) fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text_size(text),
        Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Object(fields) => {
            1 + fields.iter().map(|(key, field)| text_size(key) + size(field)).sum::<usize>()
        }
        _ => 1,
    }
}

fn text_size(text: &str) -> usize {
    1 + text.len() / BYTES_PER_STEP
}
