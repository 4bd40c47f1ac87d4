//! Jobs that go on after their call has returned.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use helve_core::{CancellationToken, Context};
use helve_io::process::{Job, JobHandle};

use super::Checks;

/// How long a closing run waits. A reaper needs less, unless something has suspended it.
const CLOSE_WAIT: Duration = Duration::from_secs(10);
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// Dropping it stops the jobs.
#[derive(Debug, Default)]
pub(crate) struct Background {
    jobs: Mutex<Vec<JobHandle>>,
}

impl Background {
    /// Discards the job's output, so that it never blocks or meets a closed pipe, until it ends,
    /// the call's run is closed, or this is dropped. Meanwhile, and at the end, it runs `checks`.
    pub(crate) fn adopt(&self, mut job: Job, ctx: &Context, mut checks: Option<Checks>) {
        let mut jobs = self.jobs.lock().unwrap_or_else(PoisonError::into_inner);
        jobs.retain(|job| !job.is_dropped());
        jobs.push(job.handle());
        drop(jobs);

        let (handle, ended) = (job.handle(), CancellationToken::new());
        let ending = ended.clone().drop_guard();
        let is_in_open_run = ctx.on_close(async move {
            handle.stop();
            let _ = tokio::time::timeout(CLOSE_WAIT, ended.cancelled()).await;
        });
        if !is_in_open_run && ctx.run_id().is_some() {
            job.stop();
        }
        // A thread, as the job may outlive the runtime. If none can be had, the job is dropped.
        let _ = std::thread::Builder::new().name("helve-job".to_owned()).spawn(move || {
            while !job.is_over() && job.pump(Some(CHECK_INTERVAL), |_, _| {}).is_ok() {
                checks.iter_mut().for_each(Checks::tick);
            }
            drop(job);
            checks.iter_mut().for_each(Checks::undo);
            drop(ending);
        });
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.jobs
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .for_each(JobHandle::stop);
    }
}
