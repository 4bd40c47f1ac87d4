use std::sync::{Arc, atomic::Ordering};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    Context, Input, Keep, Schema, ToolError, ToolResult, code, pipeline, schema::Contract, text,
};

/// The longest question.
const MESSAGE_CHARS: usize = 50_000;

pub(crate) type Asker =
    Arc<dyn Fn(Question) -> BoxFuture<'static, ToolResult<Answer>> + Send + Sync>;

/// Something that the pipeline or a handler needs from the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    message: String,
    schema: Value,
    approval: bool,
    replayable: bool,
}

impl Question {
    /// A question for a form, for a source that relays another's.
    pub fn new(message: impl Into<String>, schema: Value) -> Self {
        Self { message: message.into(), schema, approval: false, replayable: false }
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
    /// [`code::INPUT_REQUIRED`], unobserved and uncharged. Only for a replayable question.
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

impl Context {
    /// Asks the user to fill in a `T`: a struct of strings, numbers, booleans and enums, or `()`
    /// for a plain yes. `None` means that the user declined or dismissed it.
    ///
    /// While it waits, the call holds no slot and its deadline stands still. An idempotent handler
    /// may be run again from its start for each question; any other runs once.
    ///
    /// # Errors
    /// `denied` if nobody can be asked, `invalid_input` if the reply does not fit the form, and
    /// `timeout`, `aborted` or `busy` if the wait ends otherwise.
    pub async fn ask<T: Input>(&self, message: impl AsRef<str>) -> ToolResult<Option<T>> {
        let form = Contract::input(Schema::of_input::<T>());
        if let Some(field) = form.field_unfit_for_a_form() {
            let (tool, field) = (self.tool().name(), text::quote(field));
            let message = format!("{tool} asked with a form whose field {field} is not flat.");
            return Err(ToolError::new(code::INTERNAL, message));
        }
        match self.ask_json(message, form.published().clone()).await? {
            Answer::Accept(reply) => pipeline::read_reply(self, &form, reply).map(Some),
            _ => Ok(None),
        }
    }

    /// [`ask`](Self::ask) for a sync handler.
    ///
    /// # Errors
    /// As [`ask`](Self::ask).
    ///
    /// # Panics
    /// When called from async code, or from a thread that the handler started.
    pub fn ask_blocking<T: Input>(&self, message: impl AsRef<str>) -> ToolResult<Option<T>> {
        tokio::runtime::Handle::current().block_on(self.ask(message))
    }

    /// Asks with a form made at run time, and returns the reply unchecked. It is never
    /// [`Answer::Later`] or [`Answer::Nobody`].
    ///
    /// # Errors
    /// As [`ask`](Self::ask).
    pub async fn ask_json(&self, message: impl AsRef<str>, schema: Value) -> ToolResult<Answer> {
        let limit = self.toolset().limits().input_rounds;
        if self.0.questions.fetch_add(1, Ordering::Relaxed) >= limit {
            let tool = self.tool().name();
            let message = format!("{tool} asked more questions than the limit of {limit} rounds.");
            return Err(ToolError::new(code::FAILED, message));
        }
        let message = self.redact(&text::sanitize_text(message.as_ref()));
        let message = text::cap(&message, MESSAGE_CHARS, Keep::Head).into_text();
        self.put(message, schema, false).await
    }

    pub(crate) async fn put(
        &self,
        message: String,
        schema: Value,
        approval: bool,
    ) -> ToolResult<Answer> {
        let tool = self.tool().name();
        let nobody = || {
            if approval {
                let reason = "it needs the user's approval, and nobody can be asked.";
                return ToolError::refusal(code::DENIED, tool, reason);
            }
            let message = format!("{tool} needs an answer from the user, and nobody can be asked.");
            ToolError::new(code::DENIED, message)
        };
        let asker = self.0.origin.asker.as_ref().ok_or_else(nobody)?;
        let replayable = self.lineage().all(|context| !context.0.committed.load(Ordering::Acquire));
        let asked = asker(Question { message, schema, approval, replayable });
        match pipeline::parked(self, asked).await? {
            Answer::Later if replayable => {
                for context in self.lineage() {
                    context.0.suspended.store(true, Ordering::Release);
                    context.0.cancel.cancel();
                }
                Err(pipeline::suspension(self))
            }
            Answer::Later => {
                let message = format!("{tool} cannot be run again, so its question cannot wait.");
                Err(ToolError::new(code::INTERNAL, message))
            }
            Answer::Nobody => Err(nobody()),
            answer => Ok(answer),
        }
    }
}
