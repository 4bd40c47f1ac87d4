//! Keeps a multi-thread runtime answering while async handlers compute instead of yielding.
//!
//! Such handlers could stall it in two ways. Together they could hold every worker, so the last
//! free one is never lent to a handler. And one alone could hold the worker that was watching the
//! timers and sockets while the rest sleep, so a thread wakes another now and then.
//!
//! Sparing the last worker moves its duties to a new thread. Done for every busy moment, that would
//! fill the thread pool and each of the allocator's arenas, so a tool that has proved brief is exempt.

use std::{
    cell::Cell,
    future::poll_fn,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU8, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use tokio::runtime::{self, Handle, RuntimeFlavor};

/// The longest that timers and sockets go unwatched.
const TICK: Duration = Duration::from_millis(10);
/// A runtime's watch ends after this many ticks with no handler, so an idle server has no wake-ups.
const IDLE_TICKS: u32 = 10;
/// The longest poll that is brief. It leaves room for a thread's wait on a busy machine.
const BRIEF: Duration = Duration::from_millis(100);
/// How many brief polls in a row prove a tool brief.
const PROOF: u8 = 16;

/// The runtimes that have a thread watching them. There is seldom more than one.
static WATCHES: Mutex<Vec<Watch>> = Mutex::new(Vec::new());

thread_local! {
    /// Whether this thread is in a handler, whose nested calls then hold nothing more.
    static IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

struct Watch {
    runtime: runtime::Id,
    workers: usize,
    /// How many workers are in a handler.
    lent: usize,
    idle_ticks: u32,
}

/// How many of a tool's latest polls were brief, up to [`PROOF`].
#[derive(Default)]
pub(crate) struct Pace(AtomicU8);

impl Pace {
    fn is_brief(&self) -> bool {
        self.0.load(Relaxed) >= PROOF
    }

    fn note(&self, poll: Duration) {
        if poll > BRIEF {
            self.0.store(0, Relaxed);
        } else {
            let _ =
                self.0.fetch_update(Relaxed, Relaxed, |seen| (seen < PROOF).then_some(seen + 1));
        }
    }
}

/// Awaits an async handler.
pub(super) async fn run<T>(mut handler: BoxFuture<'_, T>, pace: &Pace) -> T {
    poll_fn(|context| {
        let mut poll = || {
            let began = Instant::now();
            let polled = handler.as_mut().poll(context);
            pace.note(began.elapsed());
            polled
        };
        match Turn::begin(pace) {
            // This gives the worker's duties to another thread first.
            Some(Turn { lender: None }) => tokio::task::block_in_place(poll),
            _ => poll(),
        }
    })
    .await
}

/// One poll of a handler on a worker.
struct Turn {
    /// The runtime, if it can spare the worker.
    lender: Option<runtime::Id>,
}

impl Turn {
    fn begin(pace: &Pace) -> Option<Self> {
        runtime::worker_index()?;
        let runtime = Handle::current();
        if runtime.runtime_flavor() != RuntimeFlavor::MultiThread || IN_HANDLER.replace(true) {
            return None;
        }
        Some(Self { lender: lend(&runtime, pace).then(|| runtime.id()) })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        IN_HANDLER.set(false);
        if let Some(watch) = watches().iter_mut().find(|watch| Some(watch.runtime) == self.lender) {
            watch.lent -= 1;
        }
    }
}

/// Counts this worker as lent, unless it must be spared or nothing can watch the runtime.
fn lend(runtime: &Handle, pace: &Pace) -> bool {
    let mut watches = watches();
    let place = watches.iter().position(|watch| watch.runtime == runtime.id()).or_else(|| {
        let watched = runtime.clone();
        thread::Builder::new()
            .name("helve-watch".into())
            .spawn(move || keep_awake(&watched))
            .ok()?;
        let workers = runtime.metrics().num_workers();
        watches.push(Watch { runtime: runtime.id(), workers, lent: 0, idle_ticks: 0 });
        Some(watches.len() - 1)
    });
    let Some(watch) = place.map(|place| &mut watches[place]) else { return false };
    let can_spare = watch.lent + 1 < watch.workers || pace.is_brief();
    watch.lent += usize::from(can_spare);
    watch.idle_ticks = 0;
    can_spare
}

fn keep_awake(runtime: &Handle) {
    loop {
        thread::sleep(TICK);
        let mut watches = watches();
        let Some(place) = watches.iter().position(|watch| watch.runtime == runtime.id()) else {
            return;
        };
        let watch = &mut watches[place];
        if watch.lent > 0 {
            drop(watches);
            // The worker that wakes for this takes up the timers and sockets as it goes back to sleep.
            runtime.spawn(async {});
        } else if watch.idle_ticks < IDLE_TICKS {
            watch.idle_ticks += 1;
        } else {
            watches.swap_remove(place);
            return;
        }
    }
}

fn watches() -> MutexGuard<'static, Vec<Watch>> {
    WATCHES.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_brief_after_a_run_of_brief_polls_and_until_a_long_one() {
        let pace = Pace::default();
        for _ in 0..2 {
            for _ in 0..PROOF {
                assert!(!pace.is_brief());
                pace.note(BRIEF);
            }
            for _ in 0..1000 {
                assert!(pace.is_brief());
                pace.note(Duration::ZERO);
            }
            pace.note(BRIEF * 2);
        }
    }
}
