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
/// The most work of a check that is brief, and of one of its matches.
const BRIEF_STEPS: usize = 50_000;
const BRIEF_PATTERN_TIME: Duration = Duration::from_millis(2);
const BRIEF_MATCH: usize = 100_000;

/// Checking a value was given up. It is neither valid nor invalid.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct TooCostly;

pub(super) struct Allowance {
    spent: usize,
    steps: usize,
    pattern_time: Duration,
    longest_match: usize,
    has_run_out: bool,
}

impl Allowance {
    /// A few milliseconds, which nearly every check stays within.
    pub(super) fn brief() -> Self {
        Self::new(BRIEF_STEPS, BRIEF_PATTERN_TIME, BRIEF_MATCH)
    }

    pub(super) fn whole(value: &Value) -> Self {
        let steps = size(value).saturating_mul(STEPS_PER_UNIT).saturating_add(BASE_STEPS);
        Self::new(steps, PATTERN_TIME, usize::MAX)
    }

    fn new(steps: usize, pattern_time: Duration, longest_match: usize) -> Self {
        Self { spent: 0, steps, pattern_time, longest_match, has_run_out: false }
    }

    pub(super) fn spent(&self) -> usize {
        self.spent
    }

    pub(super) fn has_run_out(&self) -> bool {
        self.has_run_out
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), TooCostly> {
        self.spent = self.spent.saturating_add(steps);
        self.require(self.spent <= self.steps)
    }

    pub(super) fn read(&mut self, text: &str) -> Result<(), TooCostly> {
        self.spend(text_size(text))
    }

    /// Runs one match of a pattern, which compares up to `length` characters in each pass.
    pub(super) fn time<T>(
        &mut self,
        length: usize,
        work: impl FnOnce() -> T,
    ) -> Result<T, TooCostly> {
        self.require(length <= self.longest_match && !self.pattern_time.is_zero())?;
        let began = Instant::now();
        let result = work();
        self.pattern_time = self.pattern_time.saturating_sub(began.elapsed());
        Ok(result)
    }

    fn require(&mut self, is_within: bool) -> Result<(), TooCostly> {
        self.has_run_out |= !is_within;
        if is_within { Ok(()) } else { Err(TooCostly) }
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
