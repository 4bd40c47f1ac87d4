//! The one path of every call: find, repair, validate, admit, run, finish. A file a step.

mod admit;
mod approval;
mod ask;
mod find;
mod finish;
mod measure;
mod observe;
mod overtime;
mod park;
mod problem;
mod repair;
mod run;
mod validate;
mod workers;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Instant};

pub(crate) use approval::Approver;
pub(crate) use ask::Asker;
pub use ask::{Answer, Question, Verdict};
pub use measure::count_values;
pub(crate) use observe::Observer;
pub use observe::Record;
pub use overtime::grace_period;
pub(crate) use park::{parked, suspension};
pub(crate) use run::Middleware;
pub use run::Next;
use serde_json::Value;
use tracing::Instrument;
pub(crate) use validate::read_reply;
pub(crate) use workers::Pace;

use crate::{
    Call, Context, Effect, Outcome, ToolError, ToolResult, Toolset, Usage, code, discovery,
    toolset::{
        Entry,
        call::{Arguments, Origin},
        context::CURRENT,
        order::Turn,
        tool::Ready,
    },
};

pub(crate) async fn call(toolset: &Toolset, call: Call) -> Outcome {
    let began = Instant::now();
    let Call { mut name, arguments, mut origin } = call;
    let turn = origin.turn.take();
    if origin.parent.is_none()
        && let Some(parent) = Context::current()
    {
        origin.nest_in(parent);
    }
    let mut arguments = Checked::new(arguments);
    let opened = arguments.open_envelope(toolset, &mut name, &origin);
    let span = observe::span(&name, &origin);
    let checked = opened.and_then(|_| span.in_scope(|| arguments.check(toolset, &name, &origin)));
    let (entry, ready) = match checked {
        Ok(found) => found,
        Err(error) => {
            let refusal = observe::Refusal {
                toolset,
                name: &name,
                arguments: &arguments.value,
                origin: &origin,
            };
            return span.in_scope(|| refusal.answer(error, began));
        }
    };
    // A call that must not be dropped half-way, or that an observer must hear of, gets a task of
    // its own. Any other stays on the caller's, which saves a wake-up.
    let is_droppable = entry.tool.effect() == Effect::Read && !entry.is_observed();
    let context = Context::new(toolset.clone(), entry, arguments.value, origin);
    let turn = Turn::of(&context, turn);
    let abandon = Abandon(Some(&context));
    let work = CURRENT
        .scope(context.clone(), proceed(context.clone(), ready, turn, began))
        .instrument(span);
    let outcome = if is_droppable {
        work.await
    } else {
        tokio::spawn(work).await.unwrap_or_else(|_| run::crash(&context).into())
    };
    abandon.disarm();
    outcome
}

/// Steps 4 to 6.
async fn proceed(context: Context, ready: Ready, turn: Option<Turn>, began: Instant) -> Outcome {
    let _tracked = context.0.origin.run.as_ref().map(|run| run.0.calls.token());
    let (outcome, usage) = match admit::admit(&context, turn.as_ref()).await {
        Ok(admission) => {
            let outcome = run::run(&context, ready, &admission).await;
            finish::settle(&context, outcome, admission)
        }
        Err(error) => (error.into(), Usage::default()),
    };
    context.end();
    if let Some(suspension) = park::suspended(&context) {
        return suspension.into();
    }
    let outcome = finish::present(&context, outcome);
    observe::tell(&context, outcome, usage, began)
}

pub(crate) fn check(toolset: &Toolset, call: Call) -> ToolResult<Value> {
    let Call { mut name, arguments, origin } = call;
    let mut arguments = Checked::new(arguments);
    let opened = arguments.open_envelope(toolset, &mut name, &origin);
    match opened.and_then(|opened| arguments.check(toolset, &name, &origin).map(|_| opened)) {
        // What `check` gives back is always fit for the call that was checked.
        Ok(true) => Ok(discovery::wrap(name, arguments.value)),
        Ok(false) => Ok(arguments.value),
        Err(error) => {
            Err(finish::fit_error(error, toolset.result_limit(toolset.get(&name), &origin)))
        }
    }
}

/// Arguments on their way through steps 1 to 3. They stay here, so that a refusal can show them.
struct Checked {
    value: Value,
    text: Option<String>,
}

impl Checked {
    fn new(arguments: Arguments) -> Self {
        match arguments {
            Arguments::Json(value) => Self { value, text: None },
            Arguments::Text(text) => Self { value: Value::Null, text: Some(text) },
        }
    }

    /// Turns a call of `tool_call` into the call that it holds, and says whether it did. All later
    /// steps see only the inner one, so it is approved, charged and observed once, as itself.
    fn open_envelope(
        &mut self,
        toolset: &Toolset,
        name: &mut String,
        origin: &Origin,
    ) -> ToolResult<bool> {
        if toolset.discovery().is_none_or(|discovery| discovery.call_name() != name) {
            return Ok(false);
        }
        self.check(toolset, name, origin)?;
        let caller = origin.caller.as_ref();
        *name = guarded(name, || discovery::unwrap(toolset, name, &mut self.value, caller))?;
        Ok(true)
    }

    fn check(
        &mut self,
        toolset: &Toolset,
        name: &str,
        origin: &Origin,
    ) -> ToolResult<(Arc<Entry>, Ready)> {
        guarded(name, || {
            let entry = find::find(toolset, name, origin.caller.as_ref())?;
            if let Some(text) = self.text.take() {
                self.value = validate::parse(name, &text, toolset.limits())?;
            }
            let ready = validate::prepare(toolset, &entry.tool, &mut self.value, origin).map_err(
                |error| validate::without_secrets(toolset, entry, &mut self.value, origin, error),
            )?;
            Ok((entry.clone(), ready))
        })
    }
}

/// An author's gate or `Deserialize` may panic, like any other code of theirs.
fn guarded<T>(name: &str, steps: impl FnOnce() -> ToolResult<T>) -> ToolResult<T> {
    std::panic::catch_unwind(AssertUnwindSafe(steps)).unwrap_or_else(|_| {
        let name = crate::text::shorten(name, 128);
        Err(ToolError::refusal(
            code::INTERNAL,
            &name,
            "a bug in the tool stopped it reading its arguments.",
        ))
    })
}

/// Cancels a call whose future is dropped.
struct Abandon<'a>(Option<&'a Context>);

impl Abandon<'_> {
    fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        if let Some(context) = self.0 {
            context.end();
            context.0.cancel.cancel();
        }
    }
}
