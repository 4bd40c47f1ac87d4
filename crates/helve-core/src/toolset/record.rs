use std::{fmt, time::Duration};

use serde_json::Value;

use super::call::CallOptions;
use crate::{Caller, Outcome, Run, Tool, Usage};

/// A call that has ended, as observers see it.
pub struct Record<'a> {
    pub(crate) name: &'a str,
    pub(crate) tool: Option<&'a Tool>,
    pub(crate) arguments: &'a Value,
    pub(crate) options: &'a CallOptions,
    pub(crate) outcome: &'a Outcome,
    pub(crate) duration: Duration,
    pub(crate) usage: Usage,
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
        self.options.caller.as_ref()
    }

    /// The call's id.
    pub fn call_id(&self) -> &str {
        self.options.id()
    }

    /// The id of the call's run.
    pub fn run_id(&self) -> Option<&str> {
        self.options.run.as_ref().map(Run::id)
    }

    /// The session's id.
    pub fn session_id(&self) -> Option<&str> {
        self.options.session_id()
    }

    /// The id of the call's OpenTelemetry trace, where it is traced.
    pub fn trace_id(&self) -> Option<&str> {
        self.options.trace.as_ref().map(|trace| trace.trace_id())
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
