//! Runs sync handlers on the runtime's blocking threads.
//!
//! `spawn_blocking` wakes a thread for each job, which costs more than a quick handler does. Here
//! jobs queue, and a thread takes as many as it finds. While any is queued, one more thread is on
//! its way, so no job ever waits for another to end.

use std::{
    cell::RefCell,
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::{
    runtime::{self, Handle},
    sync::oneshot,
};

thread_local! {
    /// Where this thread sends its jobs, and the runtime that runs them.
    static QUEUE: RefCell<Option<(runtime::Id, Arc<Queue>)>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    /// A thread has been asked for, and has not yet looked at the jobs.
    is_requested: bool,
}

/// The result of `job`, or `None` if it panics or gets no thread.
pub(crate) async fn run<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (send, result) = oneshot::channel();
    let runtime = Handle::current().id();
    let queue = QUEUE.with_borrow_mut(|queue| {
        queue.take_if(|(own, _)| *own != runtime);
        Arc::clone(&queue.get_or_insert_with(|| (runtime, Arc::default())).1)
    });
    {
        let mut state = queue.state();
        state.jobs.push_back(Box::new(move || drop(send.send(job()))));
        queue.request_thread(state);
    }
    result.await.ok()
}

impl Queue {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn request_thread(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        if !state.jobs.is_empty() && !std::mem::replace(&mut state.is_requested, true) {
            drop(state);
            let request = ThreadRequest(Some(Arc::clone(self)));
            // Tokio panics if it has no thread and the system gives none. It keeps the request.
            let ask = || tokio::task::spawn_blocking(move || request.serve());
            if catch_unwind(AssertUnwindSafe(ask)).is_err() {
                drop(ThreadRequest(Some(Arc::clone(self))));
            }
        }
    }
}

/// The request for a thread. If none comes, the jobs are dropped, so that their calls end.
struct ThreadRequest(Option<Arc<Queue>>);

impl ThreadRequest {
    fn serve(mut self) {
        let Some(queue) = self.0.take() else { return };
        let mut state = queue.state();
        state.is_requested = false;
        while let Some(job) = state.jobs.pop_front() {
            queue.request_thread(state);
            // The panic hook has shown it, and the call hears of it from the channel that closes.
            drop(catch_unwind(AssertUnwindSafe(job)));
            state = queue.state();
        }
    }
}

impl Drop for ThreadRequest {
    fn drop(&mut self) {
        // Taken out first, since dropping a job runs an author's code.
        let abandoned = self.0.take().map(|queue| std::mem::take(&mut *queue.state()));
        drop(abandoned);
    }
}
