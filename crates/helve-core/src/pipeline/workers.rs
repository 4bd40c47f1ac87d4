//! Keeps a multi-thread runtime answering while async handlers compute instead of yielding.
//!
//! Two rules do it, whatever a handler has done before:
//!
//! 1. A handler is polled on a worker only if that leaves another worker free. Otherwise the poll
//!    runs on a blocking thread, as a sync handler does.
//! 2. While any worker is in a handler, a watchdog wakes a free one every [`TICK`]. The busy one may
//!    have been the only one that was watching the timers and sockets.

use std::{
    cell::Cell,
    future::poll_fn,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{self, Poll, Wake, Waker},
    thread,
    time::Duration,
};

use futures_util::future::BoxFuture;
use tokio::{
    runtime::{self, Handle, RuntimeFlavor},
    sync::Notify,
};

use crate::{Context, Outcome, govern::threads, toolset::context::CURRENT};

/// The longest that timers and sockets go unwatched.
const TICK: Duration = Duration::from_millis(10);
/// A watchdog ends after this many ticks with no handler, so an idle server has no wake-ups.
const IDLE_TICKS: u32 = 10;

/// The runtimes that have a watchdog. There is seldom more than one.
static WATCHED: Mutex<Vec<Workers>> = Mutex::new(Vec::new());

thread_local! {
    /// Whether this worker is in a handler, whose nested calls then take nothing more.
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

/// The workers of one runtime.
struct Workers {
    runtime: runtime::Id,
    total: usize,
    /// How many are in a handler.
    busy: usize,
    idle_ticks: u32,
}

/// Awaits an async handler. `None` if it panics on a blocking thread.
pub(super) async fn run(
    context: &Context,
    mut handler: BoxFuture<'static, Outcome>,
) -> Option<Outcome> {
    loop {
        let here = poll_fn(|task| match Occupied::this_thread() {
            Some(_thread) => handler.as_mut().poll(task).map(Some),
            None => Poll::Ready(None),
        });
        if let Some(outcome) = here.await {
            return Some(outcome);
        }
        let wakeup = Arc::new(Wakeup(Notify::new()));
        let waker = Waker::from(wakeup.clone());
        let lent = Arc::new(Mutex::new(Some(handler)));
        let take = move || lent.lock().unwrap_or_else(PoisonError::into_inner).take();
        let take_back = take.clone();
        let poll = move |_| {
            let mut handler = take()?;
            Some((handler.as_mut().poll(&mut task::Context::from_waker(&waker)), handler))
        };
        let Some(polled) = on_thread(context, poll).await.flatten() else {
            // If it is still here, there was no thread for it, and a worker is better than a failure.
            return Some(take_back()?.await);
        };
        match polled {
            (Poll::Ready(outcome), _) => return Some(outcome),
            (Poll::Pending, rest) => handler = rest,
        }
        wakeup.0.notified().await;
    }
}

/// Does a call's work on a blocking thread. `None` if it panics, or the runtime shuts down.
pub(super) async fn on_thread<T: Send + 'static>(
    context: &Context,
    work: impl FnOnce(Context) -> T + Send + 'static,
) -> Option<T> {
    let (context, span) = (context.clone(), tracing::Span::current());
    // A thread cannot be dropped, so it keeps the call's permit until it returns.
    let permit = context.call_state().permit();
    threads::run(move || {
        let (_permit, _span) = (permit, span.enter());
        CURRENT.sync_scope(context.clone(), || work(context))
    })
    .await
}

/// Keeps a wake-up that may come before the poll has returned from its thread.
struct Wakeup(Notify);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// This thread, for one poll of a handler. It names the runtime in which it counts as busy, if any.
struct Occupied(Option<runtime::Id>);

impl Occupied {
    /// `None` if this is the last free worker, or no watchdog can be started.
    fn this_thread() -> Option<Self> {
        let runtime = Handle::current();
        if runtime::worker_index().is_none()
            || runtime.runtime_flavor() != RuntimeFlavor::MultiThread
            || IS_BUSY.get()
        {
            return Some(Self(None));
        }
        let (id, mut watched) = (runtime.id(), watched());
        if !watched.iter().any(|workers| workers.runtime == id) {
            let total = runtime.metrics().num_workers();
            let watchdog = thread::Builder::new().name("helve-watch".into());
            watchdog.spawn(move || watch(&runtime)).ok()?;
            watched.push(Workers { runtime: id, total, busy: 0, idle_ticks: 0 });
        }
        let workers = watched.iter_mut().find(|it| it.runtime == id && it.busy + 1 < it.total)?;
        workers.busy += 1;
        workers.idle_ticks = 0;
        IS_BUSY.set(true);
        Some(Self(Some(id)))
    }
}

impl Drop for Occupied {
    fn drop(&mut self) {
        if let Some(id) = self.0 {
            IS_BUSY.set(false);
            watched().iter_mut().filter(|it| it.runtime == id).for_each(|it| it.busy -= 1);
        }
    }
}

fn watch(runtime: &Handle) {
    loop {
        thread::sleep(TICK);
        let mut watched = watched();
        let Some(workers) = watched.iter_mut().find(|it| it.runtime == runtime.id()) else {
            return;
        };
        if workers.busy > 0 {
            drop(watched);
            // The worker that wakes for this takes up the timers and sockets as it goes back to sleep.
            runtime.spawn(async {});
        } else if workers.idle_ticks < IDLE_TICKS {
            workers.idle_ticks += 1;
        } else {
            return watched.retain(|it| it.runtime != runtime.id());
        }
    }
}

fn watched() -> MutexGuard<'static, Vec<Workers>> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}
