//! Calls that touch the same paths run in the order of their arrival.
//!
//! A call takes a [`Turn`] as it arrives, before any task or thread can overtake it. Its paths are
//! worked out only if it meets another call in the queue, so one that is alone pays for none.

use std::{
    collections::BTreeMap,
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, atomic::Ordering::SeqCst},
    time::Duration,
};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::sort::sort_by;
use crate::{Caller, Context, govern::threads};

/// How many times in its patience a waiting call looks whether the user is being asked.
const LOOKS: u32 = 20;

/// What a tool does with its paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Waits for earlier reads and writes.
    Write,
    /// Waits for earlier writes.
    Read,
    /// Waits for earlier writes, and may be slow, so that nothing waits for it.
    Scan,
}

impl Access {
    fn waits_for(self, earlier: Self) -> bool {
        matches!((self, earlier), (_, Self::Write) | (Self::Write, Self::Read))
    }
}

type Paths = dyn Fn(&Value) -> Vec<PathBuf> + Send + Sync;

/// The [extension](crate::ToolBuilder::extension) of a tool whose calls keep their order.
pub struct Order {
    access: Access,
    paths: Box<Paths>,
}

impl Order {
    /// `paths` gives what a call with these arguments touches, each with all that is beneath it.
    /// It may block.
    pub fn new(
        access: Access,
        paths: impl Fn(&Value) -> Vec<PathBuf> + Send + Sync + 'static,
    ) -> Self {
        Self { access, paths: Box::new(paths) }
    }

    pub(crate) fn access(&self) -> Access {
        self.access
    }
}

impl fmt::Debug for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Order").field("access", &self.access).finish_non_exhaustive()
    }
}

/// The unfinished calls that have an order, by arrival.
#[derive(Default)]
pub(crate) struct Queue(Mutex<BTreeMap<u64, Arc<Queued>>>);

impl Queue {
    pub(crate) fn join(self: &Arc<Self>, access: Access) -> Turn {
        let (context, paths, checked, ended) = Default::default();
        let call = Arc::new(Queued { access, context, paths, checked, ended });
        let mut calls = self.calls();
        let number = calls.last_key_value().map_or(0, |(last, _)| last + 1);
        calls.insert(number, call.clone());
        Turn { queue: self.clone(), number, call }
    }

    fn calls(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Queued>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Queued {
    /// As far as the name of the tool told.
    access: Access,
    context: OnceLock<Context>,
    /// Sorted.
    paths: OnceLock<Vec<PathBuf>>,
    /// Fires when there is a context, or never will be.
    checked: CancellationToken,
    ended: CancellationToken,
}

impl Queued {
    fn paths(&self) -> &[PathBuf] {
        self.paths.get_or_init(|| {
            let paths = |context: &Context| Some((order(context)?.paths)(context.arguments()));
            let mut paths = self.context.get().and_then(paths).unwrap_or_default();
            sort_by(&mut paths, Ord::cmp);
            paths
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        let holds = |inner: &[PathBuf], outer: &[PathBuf]| {
            // In this order, what lies beneath a path follows it directly.
            let next = |path: &PathBuf| inner.get(inner.partition_point(|it| it < path));
            outer.iter().any(|path| next(path).is_some_and(|next| next.starts_with(path)))
        };
        holds(self.paths(), other.paths()) || holds(other.paths(), self.paths())
    }
}

fn order(context: &Context) -> Option<&Order> {
    context.tool().extension()
}

fn must_follow(later: &Context, earlier: &Context) -> bool {
    order(later).zip(order(earlier)).is_some_and(|(own, other)| own.access.waits_for(other.access))
        && share_order(later, earlier)
}

/// Only what one agent sent has an order. A nested call follows only those nested beside it, since
/// any other may be waiting for the call around it.
fn share_order(later: &Context, earlier: &Context) -> bool {
    let parent = |context: &Context| context.call_state().parent().map(std::ptr::from_ref);
    parent(later) == parent(earlier)
        && later.session_id() == earlier.session_id()
        && later.caller().map(Caller::id) == earlier.caller().map(Caller::id)
}

/// A call's place in the order of arrival. Dropping it lets later calls go.
pub struct Turn {
    queue: Arc<Queue>,
    number: u64,
    call: Arc<Queued>,
}

impl Turn {
    /// The turn of a call that has been checked, if its tool has an order.
    pub(crate) fn of(context: &Context, taken: Option<Self>) -> Option<Self> {
        let access = order(context)?.access;
        let turn = taken.unwrap_or_else(|| context.toolset().capacity().queue.join(access));
        turn.call.context.get_or_init(|| context.clone());
        turn.call.checked.cancel();
        Some(turn)
    }

    pub(crate) fn is_first(&self) -> bool {
        self.before(self.number).is_none()
    }

    /// The nearest call before `number` that this one might have to wait for.
    fn before(&self, number: u64) -> Option<(u64, Arc<Queued>)> {
        let calls = self.queue.calls();
        let mut earlier = calls.range(..number).rev();
        let (number, call) = earlier.find(|(_, call)| self.call.access.waits_for(call.access))?;
        Some((*number, call.clone()))
    }

    /// The nearest call before `number` that this one has to wait for, and the sign of its end.
    async fn blocker(
        &self,
        context: &Context,
        mut number: u64,
    ) -> Option<(u64, CancellationToken)> {
        loop {
            let earlier;
            (number, earlier) = self.before(number)?;
            earlier.checked.cancelled().await;
            if !earlier.context.get().is_some_and(|earlier| must_follow(context, earlier)) {
                continue;
            }
            let (own, ended) = (self.call.clone(), earlier.ended.clone());
            let overlaps = match own.paths.get().and(earlier.paths.get()) {
                Some(_) => own.overlaps(&earlier),
                None => threads::run(move || own.overlaps(&earlier)).await.unwrap_or(true),
            };
            if overlaps {
                return Some((number, ended));
            }
        }
    }

    /// Ends after `patience`, not counting the time in which an earlier call waits for the user.
    /// Any earlier call, as it may hold this one up through others.
    pub(crate) async fn outwait(&self, context: &Context, patience: Duration) {
        let is_asking = |earlier: &Context| {
            earlier.call_state().user_waits.load(SeqCst) > 0 && share_order(context, earlier)
        };
        let (mut next, mut looks) = (tokio::time::Instant::now(), 0);
        while looks < LOOKS {
            next += (patience / LOOKS).max(Duration::from_millis(1));
            tokio::time::sleep_until(next).await;
            let calls = self.queue.calls();
            let mut earlier = calls.range(..self.number).filter_map(|(_, call)| call.context.get());
            looks += u32::from(!earlier.any(is_asking));
        }
    }

    /// Waits for the calls that this one must follow. Meanwhile it holds what `room` gives, and
    /// fails if that is nothing.
    pub(crate) async fn wait<T>(
        &self,
        context: &Context,
        room: impl Fn() -> Option<T>,
    ) -> Option<()> {
        let mut number = self.number;
        while let Some((earlier, ended)) = self.blocker(context, number).await {
            let _room = room()?;
            ended.cancelled().await;
            number = earlier;
        }
        Some(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.queue.calls().remove(&self.number);
        self.call.checked.cancel();
        self.call.ended.cancel();
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").field("number", &self.number).finish_non_exhaustive()
    }
}
