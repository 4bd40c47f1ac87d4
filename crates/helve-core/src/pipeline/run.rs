use std::{panic::AssertUnwindSafe, pin::pin, sync::Arc};

use futures_util::FutureExt;

use super::{overtime, workers};
use crate::{
    Context, Effect, Next, Outcome, Ran, ToolError, ToolResult, code,
    govern::clock,
    toolset::{capacity::CallPermit, tool::Ready},
};

impl Next {
    /// Runs the rest. It takes `self`, so a handler runs at most once for one call.
    pub async fn run(mut self) -> Outcome {
        let context = self.context.clone();
        let Some(middleware) = context
            .call_state()
            .entry()
            .layers
            .iter()
            .flat_map(|layer| &layer.middleware)
            .nth(self.depth)
        else {
            return self.handle().await;
        };
        self.depth += 1;
        middleware(context.clone(), self).await
    }

    async fn handle(self) -> Outcome {
        let Self { context, ready, _permit, .. } = self;
        if let Err(error) = prepare_state(&context).await {
            return error.into();
        }
        match ready {
            Ready::Async(handler) if context.call_state().start() => {
                let outcome = context.own_view().enter(handler).await;
                // A job's error is passed on as whoever's it was.
                if context.tool().spec().follows_jobs { outcome } else { from_handler(outcome) }
            }
            Ready::Async(_) => stopped(&context, false).into(),
            Ready::Blocking(handler) => {
                let (own, outer) = (context.own_view(), context.clone());
                let thread = workers::on_thread(&own, move |own| match own.call_state().start() {
                    true => from_handler(handler(own)),
                    false => stopped(&outer, false).into(),
                });
                thread.await.unwrap_or_else(|| crash(&context).into())
            }
        }
    }
}

/// Makes the lazy state that the tool needs.
pub(super) async fn prepare_state(context: &Context) -> ToolResult<()> {
    let needs = context.tool().spec().needs.iter();
    for cell in needs.filter_map(|need| context.call_state().entry().state(need.id)) {
        cell.prepare().await.map_err(|error| {
            unavailable(context.tool().name(), "what it needs could not be set up", error)
        })?;
    }
    Ok(())
}

fn from_handler(mut outcome: Outcome) -> Outcome {
    if let Some(error) = &mut outcome.error {
        error.0.from_handler.0 = true;
    }
    outcome
}

/// Runs the middleware and the handler until they end, the call is cancelled or its time is up.
pub(super) async fn run(context: &Context, ready: Ready, permit: Arc<CallPermit>) -> Outcome {
    let state = context.call_state();
    let is_async = matches!(ready, Ready::Async(_));
    let next = Next { context: context.clone(), ready, _permit: permit, depth: 0 };
    // The middleware moves between threads with the handler, so its task-local values hold there.
    let work = async {
        let work = Box::pin(next.run());
        if is_async { workers::run(context, work).await } else { Some(work.await) }
    };
    let mut work = pin!(AssertUnwindSafe(work).catch_unwind().map(|ended| {
        let mut outcome = ended.ok().flatten().unwrap_or_else(|| crash(context).into());
        if let Some(error) = &mut outcome.error {
            error.0.ran.get_or_insert(if state.has_started() { Ran::Yes } else { Ran::No });
        }
        outcome
    }));
    let is_read = context.tool().effect() == Effect::Read;
    state.clock().go();
    let timed_out = tokio::select! {
        biased;
        outcome = &mut work => {
            // A handler that saw the end first is answered like one that was stopped.
            let timed_out = state.has_timed_out();
            return if outcome.is_error() && state.is_cancelled() {
                with_remains(stopped(context, timed_out), outcome)
            } else if timed_out && is_read {
                stopped(context, true).into()
            } else {
                outcome
            };
        }
        () = context.cancelled() => state.has_timed_out(),
        () = state.clock().expired() => true,
    };
    context.cancellation().cancel();
    // A server's tool stops at once, and says what became of the call.
    let has_more_to_say = context.tool().input().is_remote() || state.is_committing();
    if (is_read && !has_more_to_say) || !state.has_started() {
        return stopped(context, timed_out).into();
    }
    let mut ended = tokio::time::timeout(context.toolset().limits().grace, &mut work).await.ok();
    if ended.is_none() && state.is_committing() {
        ended = overtime::wait(work).await;
    }
    match ended {
        // It finished after all, and the caller had better know.
        Some(outcome) if !outcome.is_error() => outcome,
        Some(outcome) => with_remains(stopped(context, timed_out), outcome),
        None => stopped(context, timed_out).into(),
    }
}

/// Keeps what a stopped handler had to say, such as the output so far.
fn with_remains(mut stop: ToolError, outcome: Outcome) -> Outcome {
    if let Some(own) = outcome.error().filter(|own| own.0.message != stop.0.message) {
        stop.0.message = format!("{}\n{}", stop.0.message, own.0.message);
        stop.0.details.extend(own.0.details.clone());
        stop.0.causes.clone_from(&own.0.causes);
        if own.ran() == Ran::No {
            stop.0.ran = Some(Ran::No);
        }
    }
    outcome.with_error(stop)
}

fn stopped(context: &Context, timed_out: bool) -> ToolError {
    let (tool, clock) = (context.tool().name(), context.call_state().clock());
    let allowed = clock::spell(clock.allowed());
    let error = match timed_out {
        false if context.tool().spec().follows_jobs => {
            ToolError::new(code::ABORTED, "the wait was cancelled, which does not stop the job.")
        }
        false => ToolError::new(code::ABORTED, format!("{tool} was cancelled.")),
        true if clock.is_cost() => overrun(context),
        true => ToolError::new(
            code::TIMEOUT,
            format!("{tool} did not finish within its deadline of {allowed}."),
        )
        .with_detail("timeout_ms", u64::try_from(clock.allowed().as_millis()).unwrap_or(u64::MAX)),
    };
    error.with_ran(if context.call_state().has_started() { Ran::Maybe } else { Ran::No })
}

pub(super) fn overrun(context: &Context) -> ToolError {
    let (tool, most) = (context.tool().name(), context.call_state().clock().allowed().as_millis());
    let message = format!("{tool} took longer than its declared maximum of {most} compute_ms.");
    ToolError::new(code::BUDGET_EXCEEDED, message).with_detail("unit", "compute_ms")
}

/// A panic. Its message goes to the panic hook, and never to the caller.
pub(super) fn crash(context: &Context) -> ToolError {
    let message = format!(
        "{} stopped on a bug of its own. The details are in the program's log.",
        context.tool().name()
    );
    ToolError::new(code::INTERNAL, message).with_ran(if context.call_state().has_started() {
        Ran::Maybe
    } else {
        Ran::No
    })
}

/// A failure of something that a tool depends on. An error with a code of its own stays as it is.
pub(super) fn unavailable(tool: &str, what: &str, error: ToolError) -> ToolError {
    if error.code() != code::FAILED {
        return error.with_ran(Ran::No);
    }
    let mut refusal =
        ToolError::refusal(code::UNAVAILABLE, tool, format!("{what}: {}", error.message()));
    refusal.0.causes = error.0.causes;
    refusal
}
