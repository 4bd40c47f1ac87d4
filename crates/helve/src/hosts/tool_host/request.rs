//! What the host is asked.

use std::fmt;
use std::time::Duration;

use helve_core::{CancellationToken, Value};

use super::Isolation;

/// An id in Zero-AR's form: the prefix (`ctl` for a call, `run` for a run), `_`, and a UUIDv7 in hex.
pub fn make_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::now_v7().simple())
}

/// One call of a tool, for [`ToolHost::invoke`](super::ToolHost::invoke).
#[must_use]
pub struct Request {
    pub(super) invoke_id: String,
    pub(super) run_id: String,
    pub(super) tool: String,
    /// JSON text. The pipeline reads it, under its limits.
    pub(super) input: String,
    pub(super) timeout: Option<Duration>,
    pub(super) cancel: Option<CancellationToken>,
    pub(super) envelope: Envelope,
}

impl Request {
    /// A call with a new id, in a new run.
    pub fn new(tool: impl Into<String>, input: Value) -> Self {
        Self {
            invoke_id: make_id("ctl"),
            run_id: make_id("run"),
            tool: tool.into(),
            input: input.to_string(),
            timeout: None,
            cancel: None,
            envelope: Envelope::default(),
        }
    }

    /// The id that the reply repeats, and that the handler sees as its call's.
    pub fn invoke_id(self, id: impl Into<String>) -> Self {
        Self { invoke_id: id.into(), ..self }
    }

    /// The run that the call belongs to.
    pub fn run_id(self, id: impl Into<String>) -> Self {
        Self { run_id: id.into(), ..self }
    }

    /// Replaces both the default deadline and the tool's own. Zero means none.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// A token that cancels the call. The wire has no message for that.
    pub fn cancellation(self, token: CancellationToken) -> Self {
        Self { cancel: Some(token), ..self }
    }

    /// The optional fields, for the handler.
    pub fn envelope(self, envelope: Envelope) -> Self {
        Self { envelope, ..self }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("invoke_id", &self.invoke_id)
            .field("tool", &self.tool)
            .finish_non_exhaustive()
    }
}

/// The optional fields of a request, as the peer stated them. A handler finds them with
/// [`Context::extension`](crate::Context::extension).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Envelope {
    /// The request's `tenant`.
    pub tenant: Option<String>,
    /// The request's `tool_call_id`.
    pub tool_call_id: Option<String>,
    /// The request's `binding_ref`.
    pub binding_ref: Option<String>,
    /// The request's `profile_ref`.
    pub profile_ref: Option<String>,
    /// The request's `trust_tier`.
    pub trust_tier: Option<Isolation>,
}
