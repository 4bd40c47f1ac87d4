use std::{
    borrow::Cow,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use serde_json::Value;

use super::finish;
use crate::{
    AuditLog, Caller, Context, Outcome, Ran, Record, ToolError, ToolResult, Toolset, Usage, code,
    govern::audit::{self, Line},
    text,
    toolset::{Layer, call::CallOptions},
};

impl Record<'_> {
    fn line(&self) -> Line<'_> {
        let error = self.outcome().error();
        Line {
            version: audit::VERSION,
            time: humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string(),
            caller: self.caller().map(Caller::id),
            tool: self.name(),
            code: error.map_or("ok", ToolError::code),
            ran: error.map_or(Ran::Yes, ToolError::ran),
            duration_ms: self.duration().as_micros() as f64 / 1e3,
            cost: self.usage(),
            call_id: self.call_id(),
            run_id: self.run_id(),
            session_id: self.session_id(),
            trace_id: self.trace_id(),
            arguments: Some(self.arguments()),
        }
    }

    /// Writes to every log, and gives the first failure.
    fn audit(&self, layers: &[Arc<Layer>]) -> io::Result<()> {
        let logs = layers.iter().flat_map(|layer| &layer.audit_logs);
        logs.map(|log| log.append(self.line())).fold(Ok(()), Result::and)
    }

    fn notify(&self, layers: &[Arc<Layer>]) {
        for observer in layers.iter().flat_map(|layer| &layer.observers) {
            // An observer's bug must cost neither the answer nor the other observers.
            let _ = catch_unwind(AssertUnwindSafe(|| observer(self)));
        }
    }
}

/// Refuses a call for which one of its audit logs fails `check`.
pub(super) fn check_logs(
    context: &Context,
    check: impl Fn(&AuditLog) -> io::Result<()>,
) -> ToolResult<()> {
    let mut logs = context.call_state().entry().layers.iter().flat_map(|layer| &layer.audit_logs);
    logs.try_for_each(check).map_err(|error| {
        let reason = format!("the audit log cannot be written: {error}. Tell the user.");
        ToolError::refusal(code::UNAVAILABLE, context.tool().name(), reason)
    })
}

/// Records a call that has ended, and gives what its caller is to be answered.
pub(super) fn notify(context: &Context, outcome: Outcome, usage: Usage, began: Instant) -> Outcome {
    // An enclosing call may have handed one of its secrets down as an argument.
    let mut secrets = context.call_state().all_secrets().peekable();
    let is_needed = secrets.peek().is_some() && context.call_state().entry().is_observed();
    let redacted = is_needed.then(|| {
        let mut arguments = context.arguments().clone();
        secrets.for_each(|secrets| secrets.redact_value(&mut arguments));
        arguments
    });
    let record = Record {
        name: context.tool().name(),
        tool: Some(context.tool()),
        arguments: redacted.as_ref().unwrap_or(context.arguments()),
        options: context.call_state().options(),
        outcome: &outcome,
        duration: began.elapsed(),
        usage,
    };
    let layers = &context.call_state().entry().layers;
    let failure = record.audit(layers).err().and_then(|cause| unrecorded(&record, &cause));
    let failure = failure.map(|error| finish::fit_error(error, context.result_limit()).into());
    Record { outcome: failure.as_ref().unwrap_or(&outcome), ..record }.notify(layers);
    let outcome = failure.unwrap_or(outcome);
    context.tell_watch(|watch, shown| watch.ended(shown, &outcome));
    outcome
}

/// The answer to a call whose line could not be written. One that never ran has failed already.
fn unrecorded(record: &Record<'_>, cause: &io::Error) -> Option<ToolError> {
    let (ran, ending) = match record.outcome.error().map(|error| (error.ran(), error.code())) {
        None => (Ran::Yes, "ran and succeeded".to_owned()),
        Some((Ran::No, _)) => return None,
        Some((Ran::Yes, code)) => (Ran::Yes, format!("ran and ended with {code}")),
        Some((ran, code)) => (ran, format!("may have run, and ended with {code}")),
    };
    let message = format!(
        "{} {ending}, but its result is withheld, as the audit log cannot be written: {cause}. \
         What it did is not undone, so do not repeat it. Tell the user.",
        record.name
    );
    Some(ToolError::new(code::INTERNAL, message).with_ran(ran))
}

/// A call that ended in steps 1 to 3, before it had a context.
pub(super) struct RefusedCall<'a> {
    pub(super) toolset: &'a Toolset,
    pub(super) name: &'a str,
    pub(super) arguments: &'a Value,
    pub(super) options: &'a CallOptions,
}

impl RefusedCall<'_> {
    pub(super) fn answer(&self, error: ToolError, began: Instant) -> Outcome {
        let entry = self.toolset.entry(self.name).filter(|_| error.code() != code::UNKNOWN_TOOL);
        let tool = entry.map(|entry| &entry.tool);
        let mut outcome =
            finish::fit_error(error, self.toolset.result_limit(tool, self.options)).into();
        let mut arguments = Cow::Borrowed(self.arguments);
        for secrets in self.options.parent.iter().flat_map(|it| it.call_state().all_secrets()) {
            secrets.redact(&mut outcome);
            secrets.redact_value(arguments.to_mut());
        }
        let record = Record {
            name: &text::shorten(self.name, 128),
            tool,
            arguments: &arguments,
            options: self.options,
            outcome: &outcome,
            duration: began.elapsed(),
            usage: Usage::default(),
        };
        let layers =
            entry.map_or(std::slice::from_ref(&self.toolset.0.layer), |entry| &entry.layers);
        // The call fails either way, and its own cause says more.
        let _ = record.audit(layers);
        record.notify(layers);
        self.options.watch.iter().for_each(|watch| watch.ended(&arguments, &outcome));
        outcome
    }
}
