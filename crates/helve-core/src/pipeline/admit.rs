use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use helve_io::backlog::{self, Expected};
use tokio::sync::SemaphorePermit;

use super::{approval, finish, observe, run};
use crate::{
    AuditLog, Context, Ran, Secret, ToolError, ToolResult, Usage, code,
    govern::{
        clock,
        ledger::{BudgetError, Ledger, Reservation},
        secret::{self, Secrets},
    },
    outcome::error::secret_guidance,
    toolset::{
        capacity::{CallPermit, Capacity, OwnSlots},
        order::Turn,
    },
};

/// Nested calls take no slot, so this is what stops a tool that calls itself without end.
const MAX_NESTED: usize = 16;

/// What a call holds while it runs. Dropping it gives all of it back.
pub(super) struct Admission<'a> {
    context: &'a Context,
    pub(super) permit: Arc<CallPermit>,
    reservations: Vec<Reservation<'a>>,
    _room: Option<SemaphorePermit<'a>>,
    _result: Option<Expected<'a>>,
}

impl<'a> Admission<'a> {
    /// What gives back all but the budget, for a call that becomes a job.
    pub(super) fn release(&mut self) -> impl FnOnce() + use<'a> {
        let (permit, held) = (self.permit.clone(), (self._room.take(), self._result.take()));
        move || {
            permit.retire();
            drop(held);
        }
    }

    /// Charges the run for a call that has ended, and says how much.
    pub(super) fn charge(mut self, used: Usage) -> Usage {
        let charge = self.payable(used);
        for mut reservation in self.reservations.drain(..) {
            reservation.charge(charge);
        }
        charge
    }

    fn payable(&self, used: Usage) -> Usage {
        if self.context.call_state().is_suspended() {
            return Usage::default();
        }
        used.min(Usage::ceiling(self.context.tool().cost()))
    }
}

impl Drop for Admission<'_> {
    /// A call whose future is dropped pays for what it had used, or hanging up would be free.
    fn drop(&mut self) {
        for mut reservation in std::mem::take(&mut self.reservations) {
            reservation.charge(self.payable(finish::usage(self.context, None)));
        }
    }
}

/// Secrets present, approval given, earlier calls done, budget reserved, a slot free: in that
/// order, so that the user is never asked about a call that could not run, and no wait for the user
/// or for a turn holds anything.
pub(super) async fn admit<'a>(
    context: &'a Context,
    values: usize,
    turn: Option<&Turn>,
) -> ToolResult<Admission<'a>> {
    if context.call_state().is_cancelled() {
        return Err(cancelled(context));
    }
    if context.call_state().lineage().nth(MAX_NESTED).is_some() {
        let reason = format!("calls may nest at most {MAX_NESTED} deep.");
        return Err(ToolError::refusal(code::FAILED, context.tool().name(), reason));
    }
    observe::check_logs(context, |log| log.check(context.arguments()))?;
    let room = room_for_arguments(context, values)?;
    let ledgers = ledgers(context);
    let ceiling = Usage::ceiling(context.tool().cost());
    let accept = || {
        let (arguments, cancellation) = (context.arguments(), context.cancellation());
        context.tell_watch(|watch, shown| watch.accepted(arguments, shown, cancellation));
    };
    if context.tool().secrets().is_empty() && !approval::may_apply(context) {
        accept();
    } else {
        // Boxed, so that calls which need neither do not carry these futures.
        unless_cancelled(
            context,
            Box::pin(async {
                for ledger in &ledgers {
                    ledger.covers(ceiling).await.map_err(|error| no_budget(context, error))?;
                }
                gather_secrets(context).await?;
                accept();
                approval::approve_if(context, context.tool().needs_approval()).await
            }),
        )
        .await?;
    }
    if let Some(turn) = turn.filter(|turn| !turn.is_first()) {
        unless_cancelled(context, Box::pin(wait_for_turn(context, turn))).await?;
    }
    let mut reservations = Vec::with_capacity(ledgers.len());
    for ledger in ledgers {
        reservations
            .push(ledger.reserve(ceiling).await.map_err(|error| no_budget(context, error))?);
    }
    let permit = match context.call_state().permit() {
        Some(shared) => shared,
        None => Arc::new(take_slot(context, context.tool().extension()).await?),
    };
    let result = room_for_result(context).await?;
    // A log may have failed while this call waited.
    observe::check_logs(context, AuditLog::catch_up)?;
    context.call_state().set_permit(&permit);
    Ok(Admission { context, permit, reservations, _room: room, _result: result })
}

/// The accounts that pay for a call, each once: its own run's, and those that a policy named.
fn ledgers(context: &Context) -> Vec<&Ledger> {
    let state = context.call_state();
    if context.tool().spec().follows_jobs {
        return Vec::new();
    }
    let payers = state.entry().layers.iter().flat_map(|layer| &layer.payers);
    let mut ledgers: Vec<&Ledger> = Vec::new();
    for run in state.options().run.iter().chain(payers) {
        if !ledgers.iter().any(|ledger| std::ptr::eq(*ledger, &*run.0.ledger)) {
            ledgers.push(&run.0.ledger);
        }
    }
    ledgers
}

/// The last wait, so that whoever has such room is running. A nested call's result goes to no host.
async fn room_for_result(context: &Context) -> ToolResult<Option<Expected<'_>>> {
    // A wait for a job is long, and its result is held already.
    if context.call_state().parent().is_some() || context.tool().spec().follows_jobs {
        return Ok(None);
    }
    let (result_sizes, declared) =
        (context.tool().result_sizes(), context.tool().spec().expected_bytes);
    if let Some(expected) = result_sizes.try_expect(declared) {
        return Ok(Some(expected));
    }
    let wait = async {
        let patience = patience(context);
        tokio::time::timeout(patience, result_sizes.expect(declared)).await.map(Some).map_err(|_| {
            let reason = format!(
                "results that are unread or under way were at their limit of {} bytes for {}. Try again later.",
                backlog::LIMIT,
                clock::spell(patience)
            );
            ToolError::refusal(code::BUSY, context.tool().name(), reason)
        })
    };
    unless_cancelled(context, Box::pin(wait)).await
}

/// How long a call waits for room to run.
fn patience(context: &Context) -> Duration {
    clock::span(
        context.call_state().options().timeout.unwrap_or(context.toolset().limits().timeout),
    )
}

/// A nested call needs none, as its arguments come from no host.
fn room_for_arguments(context: &Context, values: usize) -> ToolResult<Option<SemaphorePermit<'_>>> {
    if context.call_state().parent().is_some() {
        return Ok(None);
    }
    context.toolset().capacity().try_hold(values).map_err(|limit| {
        let reason = format!(
            "the arguments of unanswered calls are at their limit of {limit} values. Try again later."
        );
        ToolError::refusal(code::BUSY, context.tool().name(), reason)
    })
}

async fn unless_cancelled<T>(
    context: &Context,
    step: impl Future<Output = ToolResult<T>>,
) -> ToolResult<T> {
    tokio::select! {
        biased;
        () = context.cancelled() => Err(cancelled(context)),
        done = AssertUnwindSafe(step).catch_unwind() => {
            done.unwrap_or_else(|_| Err(run::crash(context))).map_err(|error| error.with_ran(Ran::No))
        }
    }
}

fn cancelled(context: &Context) -> ToolError {
    ToolError::refusal(code::ABORTED, context.tool().name(), "the call was cancelled.")
}

async fn gather_secrets(context: &Context) -> ToolResult<()> {
    let tool = context.tool().name();
    let provider = context.call_state().entry().secret_provider();
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for name in context.tool().secrets() {
        let value = match provider {
            None => secret::from_environment(name),
            Some(provider) => {
                let limit = clock::span(context.toolset().limits().timeout);
                let late = || {
                    ToolError::refusal(
                        code::UNAVAILABLE,
                        tool,
                        format!("the provider of {name} did not answer."),
                    )
                };
                tokio::time::timeout(limit, provider(name.clone(), context.caller().cloned()))
                    .await
                    .map_err(|_| late())?
                    .map_err(|error| {
                        run::unavailable(
                            tool,
                            &format!("the secret {name} could not be read"),
                            error,
                        )
                    })?
            }
        };
        match value.filter(|value| !value.is_empty()) {
            Some(value) => found.push((name.clone(), Secret(value))),
            None => missing.push(name.as_str()),
        }
    }
    context.set_secrets(Secrets::new(found));
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" and ");
    let advice = match provider {
        None => secret_guidance(&names),
        Some(_) => format!(
            "Ask the user to add {names} to this program's secret store. Do not ask for the value in the conversation."
        ),
    };
    let reason = format!("it needs the secret {names}.\n{advice}");
    Err(ToolError::refusal(code::MISSING_SECRET, tool, reason).with_detail("secrets", missing))
}

fn no_budget(context: &Context, error: BudgetError) -> ToolError {
    let tool = context.tool().name();
    match error {
        BudgetError::Short { unit, needed, left, limit } => {
            let reason = format!(
                "it may cost {needed} {unit}, and {left} of the run's budget of {limit} is left."
            );
            ToolError::refusal(code::BUDGET_EXCEEDED, tool, reason)
                .with_detail("unit", unit)
                .with_detail("needed", needed)
                .with_detail("left", left)
        }
        BudgetError::Store(error) => {
            let reason = format!("its budget cannot be checked, as {error}. Try again later.");
            ToolError::refusal(code::UNAVAILABLE, tool, reason)
        }
    }
}

async fn wait_for_turn(context: &Context, turn: &Turn) -> ToolResult<()> {
    let toolset = context.toolset();
    let patience = patience(context);
    let waiting = turn.wait(context, || toolset.capacity().try_wait());
    let reason = tokio::select! {
        biased;
        waited = waiting => match waited {
            Some(()) => return Ok(()),
            None => format!("the limit of {} waiting calls is reached", toolset.limits().waiting),
        },
        () = turn.outwait(context, patience) => {
            format!("earlier calls on the same files did not end in {}", clock::spell(patience))
        }
    };
    Err(ToolError::refusal(
        code::BUSY,
        context.tool().name(),
        format!("{reason}. Try again later."),
    ))
}

/// Trades the slot of a running call for one of `own`. One that shares its parent's stays there.
#[cfg(feature = "source")]
pub(crate) async fn change_slot(context: &Context, own: &OwnSlots) -> ToolResult<()> {
    let state = context.call_state();
    if let Some(permit) = state.permit().filter(|_| !state.shares_slot()) {
        permit.release();
        permit.replace(take_slot(context, Some(own)).await?);
    }
    Ok(())
}

async fn take_slot(context: &Context, own: Option<&OwnSlots>) -> ToolResult<CallPermit> {
    let toolset = context.toolset();
    let own = own.map(|own| own.under(toolset.limits()));
    let slots = own.as_deref().unwrap_or(toolset.capacity());
    match slots.try_take() {
        Some(permit) => Ok(permit),
        None => unless_cancelled(context, Box::pin(wait_for_permit(context, slots))).await,
    }
}

async fn wait_for_permit(context: &Context, slots: &Capacity) -> ToolResult<CallPermit> {
    let limits = context.toolset().limits();
    let patience = patience(context);
    let reason = match tokio::time::timeout(patience, slots.wait()).await {
        Ok(Some(permit)) => return Ok(permit),
        Ok(None) => format!(
            "the limits of {} running and {} waiting calls are reached",
            limits.running, limits.waiting
        ),
        Err(_) => format!(
            "the limit of {} running calls held for {}",
            limits.running,
            clock::spell(patience)
        ),
    };
    Err(ToolError::refusal(
        code::BUSY,
        context.tool().name(),
        format!("{reason}. Try again later."),
    ))
}
