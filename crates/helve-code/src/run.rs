//! One call of `run_code`: a slot, an engine, and the calls between that and the toolset.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use helve_core::{Context, Ran, ToolError, ToolResult, code};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::{
    calls::{Calls, InScript},
    engine::{Ending, Engine, Step},
    limits::ScriptLimits,
    output::Log,
    report::Report,
    source,
};

/// How long a script waits for a slot, where calls have no deadline to go by.
const PATIENCE: Duration = Duration::from_secs(90);

pub(crate) struct Runner {
    limits: ScriptLimits,
    slots: Arc<Semaphore>,
}

impl Runner {
    pub(crate) fn new(limits: ScriptLimits) -> Self {
        Self { slots: Arc::new(Semaphore::new(limits.scripts_at_once)), limits }
    }

    pub(crate) async fn run(&self, code: &str, context: &Context) -> ToolResult<String> {
        if context.extension::<InScript>().is_some() {
            return Err(refusal(context, code::DENIED, "a script cannot run another script."));
        }
        let slot = self.slot(context).await?;
        // The caller must learn which calls ran, even if one is slow to stop.
        context.__begin_commit();
        let (limits, code) = (&self.limits, source::unfenced(code));
        let log = Arc::new(Log::new(limits.output_chars));
        let engine = Engine::start(code.clone(), limits, context, &log, slot).map_err(|error| {
            refusal(context, code::UNAVAILABLE, &format!("its thread did not start: {error}."))
        })?;
        let mut calls = Calls::new(context, limits.memory_bytes / 2);
        let (ending, unstarted) = tokio::select! {
            biased;
            () = context.cancelled() => (Ending::Cancelled, Vec::new()),
            ended = self.serve(engine, &mut calls) => ended,
        };
        let made = calls.close().await;
        Report { context, limits, code: &code, log: log.text(), made, unstarted }.of(ending)
    }

    async fn slot(&self, context: &Context) -> ToolResult<OwnedSemaphorePermit> {
        let patience = Some(context.toolset().limits().timeout).filter(|wait| !wait.is_zero());
        let waiting = timeout(patience.unwrap_or(PATIENCE), self.slots.clone().acquire_owned());
        tokio::select! {
            biased;
            () = context.cancelled() => Err(refusal(context, code::ABORTED, "the call was cancelled.")),
            slot = waiting => slot.ok().and_then(Result::ok).ok_or_else(|| {
                let limit = self.limits.scripts_at_once;
                let reason = format!("the limit of {limit} scripts at once is reached. Try again later.");
                refusal(context, code::BUSY, &reason)
            }),
        }
    }

    /// Makes the script's calls until it ends. Only the engine's turns are timed.
    async fn serve(&self, mut engine: Engine, calls: &mut Calls) -> (Ending, Vec<String>) {
        let mut left = self.limits.compute;
        let ending = loop {
            let began = Instant::now();
            let step = timeout(left, engine.step()).await;
            left = left.saturating_sub(began.elapsed());
            match step {
                Ok(Step::Ended(ending, unstarted)) => return (ending, unstarted),
                Ok(Step::Waiting(new)) if calls.count() + new.len() > self.limits.calls => {
                    break Ending::TooManyCalls;
                }
                Ok(Step::Waiting(new)) if !left.is_zero() => {
                    new.into_iter().for_each(|request| calls.start(request));
                }
                _ => break Ending::OutOfTime,
            }
            match calls.reply().await {
                Some(reply) => engine.resume(reply),
                None => break Ending::Crashed,
            }
        };
        (ending, Vec::new())
    }
}

fn refusal(context: &Context, code: &str, reason: &str) -> ToolError {
    let message = format!("{} was not run; {reason}", context.tool().name());
    ToolError::new(code, message).with_ran(Ran::No)
}
