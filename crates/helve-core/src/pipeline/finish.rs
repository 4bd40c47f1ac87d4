use std::io;

use serde::Serialize;
use serde_json::Value;

use super::{problem, run, validate};
use crate::{
    Content, Context, Cost, Keep, Outcome, Ran, ToolError, ToolResult, Usage, code,
    govern::causes,
    text::{self, Cap},
};

/// How much of an oversized typed result its error shows.
const PREVIEW_CHARS: usize = 2_000;

/// Holds a result to its schema and its cost, and says what it used.
pub(super) fn settle(context: &Context, mut outcome: Outcome) -> (Outcome, Usage) {
    // A handler may return what a call on another task gave it.
    outcome.job = None;
    if !outcome.is_error() && outcome.data.is_none() {
        outcome.data = data_in_text(context, &outcome.text);
    }
    let used = usage(context, Some(&outcome));
    if !outcome.is_error()
        && let Err(error) = check_cost(context, used).and_then(|()| check_schema(context, &outcome))
    {
        outcome = error.with_ran(Ran::Yes).into();
    }
    context.tool().result_sizes().note(rough_size(context, &outcome));
    (outcome, used)
}

/// About how many bytes a host will have to write, found without reading any text.
fn rough_size(context: &Context, outcome: &Outcome) -> usize {
    fn of(value: &Value) -> usize {
        match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(of).sum(),
            Value::Object(fields) => fields.iter().map(|(key, value)| key.len() + of(value)).sum(),
            _ => 8,
        }
    }
    let limit = context.result_limit().unwrap_or(usize::MAX);
    let media = outcome.content.iter().filter_map(Content::base64).map(str::len).sum::<usize>();
    let blocks = outcome.content.iter().map(|block| of(block.as_json())).sum::<usize>();
    let text = outcome.text.len().max(blocks - media);
    media + text.min(limit) + outcome.data.as_ref().map_or(0, of).min(limit)
}

/// What a call used. One that ended before its handler started, with no result, used nothing. Nor
/// does following a job.
pub(super) fn usage(context: &Context, outcome: Option<&Outcome>) -> Usage {
    if context.tool().spec().follows_jobs
        || (!context.call_state().has_started() && outcome.is_none_or(Outcome::is_error))
    {
        return Usage::default();
    }
    let call = Usage { tool_calls: 1, ..Usage::default() };
    match context.tool().cost() {
        Some(Cost::Bytes(_)) => Usage { bytes: outcome.map_or(0, bytes), ..call },
        Some(Cost::ComputeMs(_)) => {
            let elapsed = context.call_state().clock().elapsed().as_millis();
            Usage { compute_ms: u64::try_from(elapsed).unwrap_or(u64::MAX), ..call }
        }
        None => call,
    }
}

/// The text or the data, whichever is larger (one usually repeats the other), and all media.
fn bytes(outcome: &Outcome) -> u64 {
    let data = outcome.data.as_ref().map_or(0, |data| json_size(data).bytes);
    let media = outcome.content.iter().filter(|block| block.as_text().is_none());
    (outcome.text.len().max(data) + media.map(|block| json_size(block).bytes).sum::<usize>()) as u64
}

fn check_cost(context: &Context, used: Usage) -> ToolResult<()> {
    match context.tool().cost() {
        Some(Cost::Bytes(most)) if used.bytes > most => {
            let (tool, bytes) = (context.tool().name(), used.bytes);
            let message = format!(
                "{tool} ran, but its result of {bytes} bytes is over its declared maximum of {most}."
            );
            Err(ToolError::new(code::BUDGET_EXCEEDED, message).with_detail("unit", "bytes"))
        }
        Some(Cost::ComputeMs(most)) if used.compute_ms > most => Err(run::overrun(context)),
        _ => Ok(()),
    }
}

/// The data that a server promised and sent only as text, which clients that check would miss.
fn data_in_text(context: &Context, text: &str) -> Option<Value> {
    let validator =
        context.tool().output().filter(|output| output.is_remote())?.validator().ok()?;
    // Data over the limit would fail a result whose text can simply be cut.
    if context.result_limit().is_some_and(|limit| text.len() > limit) {
        return None;
    }
    let data: Value = serde_json::from_str(text).ok()?;
    let is_exact = text::exact::read_arguments(text).is_ok_and(|exact| exact == data);
    (is_exact && validator.passes(&data)).then_some(data)
}

fn check_schema(context: &Context, outcome: &Outcome) -> ToolResult<()> {
    let tool = context.tool();
    // A server's result is delivered whatever its shape: the effect has happened.
    let Some(contract) = tool.output().filter(|output| !output.is_remote()) else { return Ok(()) };
    let validator =
        contract.validator().map_err(|cause| validate::broken_schema(tool, "output", cause))?;
    let Some(data) = &outcome.data else {
        let message = format!(
            "{} ran, but gave none of the data that its output schema promises.",
            tool.name()
        );
        return Err(ToolError::new(code::INVALID_OUTPUT, message));
    };
    if validator.passes(data) {
        return Ok(());
    }
    // Problems quote values in shortened form, where redaction would no longer find a secret.
    let mut data = data.clone();
    context.call_state().own_secrets().inspect(|secrets| secrets.redact_value(&mut data));
    let lead = format!("{} ran, but its result has", tool.name());
    let problems = problem::find(validator, &contract.shape(), &data);
    Err(problems.into_error(code::INVALID_OUTPUT, &lead, "result", context.toolset().limits()))
}

/// Makes an outcome fit to leave: errors sanitised, secrets redacted, size capped. Each comes
/// before the next, as sanitising can join the halves of a secret and the cap can split one.
pub(super) fn present(context: &Context, mut outcome: Outcome) -> Outcome {
    if let Some(mut error) = outcome.error.take() {
        causes::log(context.tool().name(), &mut error, |cause| context.redact(cause));
        error.0.code = text::shorten(&error.0.code, 64);
        error.0.message = text::sanitize_text(&error.0.message);
        outcome = outcome.with_error(error);
    }
    for secrets in context.call_state().all_secrets() {
        secrets.redact(&mut outcome);
    }
    match context.result_limit() {
        Some(limit) => cap(context, outcome, limit),
        None => outcome,
    }
}

fn cap(context: &Context, mut outcome: Outcome, limit: usize) -> Outcome {
    let tool = context.tool();
    let data_chars = outcome.data.as_ref().map_or(0, |data| json_size(data).chars);
    if data_chars > limit {
        if tool.output().is_some() && !outcome.is_error() {
            return fit_error(too_much_data(context, &outcome, data_chars, limit), Some(limit))
                .into();
        }
        (outcome.data, outcome.data_omitted) = (None, true);
    }
    if let Some(error) = outcome.error.take() {
        outcome = outcome.with_error(fit_error(error, Some(limit)));
    } else if outcome.text.len() > limit {
        let capped = text::cap(&outcome.text, limit, tool.spec().keep);
        if capped.is_truncated() {
            outcome.omitted += capped.omitted();
            outcome.set_text(capped.into_text());
        }
    }
    cap_resources(&mut outcome, limit, tool.spec().keep);
    outcome
}

/// Embedded text shares the limit with the result's own.
fn cap_resources(outcome: &mut Outcome, limit: usize, keep: Keep) {
    let mut resources =
        outcome.content.iter_mut().filter_map(Content::resource_text_mut).peekable();
    if resources.peek().is_none() {
        return;
    }
    let mut left = limit.saturating_sub(outcome.text.chars().count());
    for resource in resources {
        if left == 0 {
            outcome.omitted += std::mem::take(resource).chars().count();
            continue;
        }
        let capped = text::cap(resource, left, keep);
        outcome.omitted += capped.omitted();
        *resource = capped.into_text();
        left -= resource.chars().count();
    }
}

fn too_much_data(context: &Context, outcome: &Outcome, chars: usize, limit: usize) -> ToolError {
    let json = outcome.data.as_ref().map(Value::to_string).unwrap_or_default();
    let start: String = json.chars().take(PREVIEW_CHARS).collect();
    let message = format!(
        "{} did run, but its result of {chars} characters is over the limit of {limit}. Narrow the call. The result starts:\n{}…",
        context.tool().name(),
        text::escape_hidden(&start),
    );
    ToolError::new(code::OUTPUT_LIMIT, message)
        .with_ran(Ran::Yes)
        .with_detail("size", chars)
        .with_detail("limit", limit)
}

/// Cuts an error so that its text, code included, is within `limit`. Its start always stays.
pub(super) fn fit_error(mut error: ToolError, limit: Option<usize>) -> ToolError {
    let Some(limit) = limit else { return error };
    let room = limit.saturating_sub(error.code().chars().count() + ": ".len());
    if room == 0 {
        error.0.message.clear();
    } else if error.0.message.len() > room {
        error.0.message = Cap::new(room).apply(&error.0.message).into_text();
    }
    // Details are for programs, so a small limit for the model leaves them be.
    if json_size(error.details()).chars > limit.max(crate::Limits::DEFAULT_RESULT_CHARS) {
        error.0.details = serde_json::Map::from_iter([("omitted".to_owned(), true.into())]);
    }
    error
}

#[derive(Default)]
struct Size {
    bytes: usize,
    chars: usize,
}

impl io::Write for Size {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len();
        self.chars += bytes.iter().filter(|byte| (**byte & 0xc0) != 0x80).count();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The size of a value as compact JSON, without writing it anywhere.
fn json_size(value: &impl Serialize) -> Size {
    let mut size = Size::default();
    // Neither JSON values nor this writer can fail.
    let _ = serde_json::to_writer(&mut size, value);
    size
}
