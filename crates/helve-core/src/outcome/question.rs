use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::ToolResult;

pub(crate) type Asker =
    Arc<dyn Fn(Question) -> BoxFuture<'static, ToolResult<Answer>> + Send + Sync>;

/// Something that the pipeline or a handler needs from the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub(crate) message: String,
    pub(crate) schema: Value,
    pub(crate) approval: bool,
    pub(crate) replayable: bool,
    /// What a host's own extension asks in place of the form.
    pub(crate) payload: Option<Value>,
    /// The key of the job's question that this passes on.
    pub(crate) relays: Option<String>,
}

impl Question {
    /// A question for a form, for a source that relays another's.
    pub fn new(message: impl Into<String>, schema: Value) -> Self {
        Self {
            message: message.into(),
            schema,
            approval: false,
            replayable: false,
            payload: None,
            relays: None,
        }
    }

    /// What to show the user.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The form: the JSON Schema of a flat object. An approval's has no fields.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// Whether this asks for leave to run a call. Accepting it approves.
    pub fn is_approval(&self) -> bool {
        self.approval
    }

    /// Whether the call may be ended here and made again, which allows [`Answer::Later`]. True
    /// until a handler that is not idempotent has started, in it or in a call nested in it.
    pub fn is_replayable(&self) -> bool {
        self.replayable
    }

    /// What was given to [`Context::__ask_host`](crate::Context::__ask_host).
    #[doc(hidden)]
    pub fn __payload(&self) -> Option<&Value> {
        self.payload.as_ref()
    }

    /// The key of the job's question that this passes on.
    #[doc(hidden)]
    pub fn __relays(&self) -> Option<&str> {
        self.relays.as_deref()
    }
}

/// The user's reply to a [`Question`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Answer {
    /// The form, filled in.
    Accept(Value),
    /// The user said no.
    Decline,
    /// The user dismissed the question.
    Cancel,
    /// The host will make the call again once it has the reply. The call ends with
    /// [`code::INPUT_REQUIRED`](crate::code::INPUT_REQUIRED), unobserved and uncharged. Only for a
    /// replayable question.
    Later,
    /// The host cannot put this question to anyone. The call goes on as if it had no asker.
    Nobody,
}

/// What an author's approver makes of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No opinion: the tool's `confirm` and the policy decide.
    Pass,
    /// Run it without asking the user.
    Approve,
    /// Ask the user.
    Ask,
    /// Refuse it, for a reason that the model reads.
    Deny(String),
}
