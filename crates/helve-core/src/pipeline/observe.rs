use std::{
    borrow::Cow,
    fmt, io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::Value;
use tracing::{Span, field};

use super::finish;
use crate::{
    AuditLog, Caller, Context, Outcome, Ran, Run, Tool, ToolError, ToolResult, Toolset, Usage,
    code, text,
    toolset::{Layer, call::Origin},
};

pub(crate) type Observer = Arc<dyn Fn(&Record<'_>) + Send + Sync>;

/// A call that has ended, as observers see it.
pub struct Record<'a> {
    name: &'a str,
    tool: Option<&'a Tool>,
    arguments: &'a Value,
    origin: &'a Origin,
    outcome: &'a Outcome,
    duration: Duration,
    usage: Usage,
}

impl Record<'_> {
    /// The name that was called. One that names no tool is shortened and sanitised.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The tool, if it was found.
    pub fn tool(&self) -> Option<&Tool> {
        self.tool
    }

    /// The arguments, as far as they were repaired; `null` if they were never JSON.
    pub fn arguments(&self) -> &Value {
        self.arguments
    }

    /// What the caller was answered.
    pub fn outcome(&self) -> &Outcome {
        self.outcome
    }

    /// The time from the call to its outcome, waits included.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// What the call was charged.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Who called.
    pub fn caller(&self) -> Option<&Caller> {
        self.origin.caller.as_ref()
    }

    /// The call's id.
    pub fn call_id(&self) -> &str {
        self.origin.id()
    }

    /// The id of the call's run.
    pub fn run_id(&self) -> Option<&str> {
        self.origin.run.as_ref().map(Run::id)
    }

    /// The session's id.
    pub fn session_id(&self) -> Option<&str> {
        crate::toolset::context::session_id(self.origin)
    }

    /// Writes to every log, and gives the first failure.
    fn audit(&self, layers: &[Arc<Layer>]) -> io::Result<()> {
        let logs = layers.iter().flat_map(|layer| &layer.audit_logs);
        logs.map(|log| log.append(self)).fold(Ok(()), Result::and)
    }

    fn tell(&self, layers: &[Arc<Layer>]) {
        Span::current().record("code", self.outcome.error().map_or("ok", ToolError::code));
        for observer in layers.iter().flat_map(|layer| &layer.observers) {
            // An observer's bug must cost neither the answer nor the other observers.
            let _ = catch_unwind(AssertUnwindSafe(|| observer(self)));
        }
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("name", &self.name)
            .field("outcome", self.outcome)
            .finish_non_exhaustive()
    }
}

/// Arguments and results stay out of the span, as they may be private.
pub(super) fn span(name: &str, origin: &Origin) -> Span {
    tracing::info_span!(
        target: "helve",
        "tool_call",
        tool = text::shorten(name, 128),
        call_id = origin.id(),
        code = field::Empty,
    )
}

/// Refuses a call for which one of its audit logs fails `check`.
pub(super) fn check_logs(
    context: &Context,
    check: impl Fn(&AuditLog) -> io::Result<()>,
) -> ToolResult<()> {
    let mut logs = context.0.entry.layers.iter().flat_map(|layer| &layer.audit_logs);
    logs.try_for_each(check).map_err(|error| {
        let reason = format!("the audit log cannot be written: {error}. Tell the user.");
        ToolError::refusal(code::UNAVAILABLE, context.tool().name(), reason)
    })
}

/// Records a call that has ended, and gives what its caller is to be answered.
pub(super) fn tell(context: &Context, outcome: Outcome, usage: Usage, began: Instant) -> Outcome {
    // An enclosing call may have handed one of its secrets down as an argument.
    let mut secrets = context.lineage().filter_map(|context| context.0.secrets.get()).peekable();
    let is_needed = secrets.peek().is_some() && context.0.entry.is_observed();
    let redacted = is_needed.then(|| {
        let mut arguments = context.arguments().clone();
        secrets.for_each(|secrets| secrets.redact_value(&mut arguments));
        arguments
    });
    let record = Record {
        name: context.tool().name(),
        tool: Some(context.tool()),
        arguments: redacted.as_ref().unwrap_or(context.arguments()),
        origin: &context.0.origin,
        outcome: &outcome,
        duration: began.elapsed(),
        usage,
    };
    let layers = &context.0.entry.layers;
    let failure = record.audit(layers).err().and_then(|cause| unrecorded(&record, &cause));
    let failure = failure.map(|error| finish::fit_error(error, context.result_limit()).into());
    Record { outcome: failure.as_ref().unwrap_or(&outcome), ..record }.tell(layers);
    failure.unwrap_or(outcome)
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
pub(super) struct Refusal<'a> {
    pub(super) toolset: &'a Toolset,
    pub(super) name: &'a str,
    pub(super) arguments: &'a Value,
    pub(super) origin: &'a Origin,
}

impl Refusal<'_> {
    pub(super) fn answer(&self, error: ToolError, began: Instant) -> Outcome {
        let entry = self.toolset.entry(self.name).filter(|_| error.code() != code::UNKNOWN_TOOL);
        let tool = entry.map(|entry| &entry.tool);
        let mut outcome =
            finish::fit_error(error, self.toolset.result_limit(tool, self.origin)).into();
        let mut arguments = Cow::Borrowed(self.arguments);
        for secrets in self
            .origin
            .parent
            .iter()
            .flat_map(Context::lineage)
            .filter_map(|parent| parent.0.secrets.get())
        {
            secrets.redact(&mut outcome);
            secrets.redact_value(arguments.to_mut());
        }
        let record = Record {
            name: &text::shorten(self.name, 128),
            tool,
            arguments: &arguments,
            origin: self.origin,
            outcome: &outcome,
            duration: began.elapsed(),
            usage: Usage::default(),
        };
        let layers =
            entry.map_or(std::slice::from_ref(&self.toolset.0.layer), |entry| &entry.layers);
        // The call fails either way, and its own cause says more.
        let _ = record.audit(layers);
        record.tell(layers);
        outcome
    }
}
