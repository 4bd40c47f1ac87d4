//! One job as its owner reaches it, in this process or through the store.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use futures_util::future::try_join_all;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

use super::{
    job::Job,
    owner::JobOwner,
    registry::Registry,
    shared::{POLL, Shared},
    status::{Message, Status, is_id},
};
use crate::{ToolError, ToolResult, code, govern::store::StoreError, sort::sort_by_key};

pub(crate) struct Reader {
    owner: JobOwner,
    id: String,
    here: Option<(Arc<Job>, watch::Receiver<Status>)>,
    shared: Option<Shared>,
}

fn unreachable(error: StoreError) -> ToolError {
    let message = format!("jobs cannot be reached, as {error}. They go on. Try again later.");
    ToolError::new(code::UNAVAILABLE, message)
}

impl Reader {
    pub(crate) fn new(jobs: &Registry, shared: Option<Shared>, owner: &JobOwner, id: &str) -> Self {
        let here = jobs.get(owner, id).map(|job| (job.clone(), job.watch()));
        Self { owner: owner.clone(), id: id.to_owned(), here, shared: shared.filter(|_| is_id(id)) }
    }

    /// `None` if there is no such job, or it is another's.
    async fn peek(&mut self) -> ToolResult<Option<Status>> {
        match (&mut self.here, &self.shared) {
            (Some((job, changes)), shared) => {
                let is_asking = !changes.borrow().questions.is_empty();
                if let Some(shared) = shared.as_ref().filter(|_| is_asking) {
                    // Another replica may have had the answer.
                    let _ = shared.deliver(job).await;
                }
                Ok(Some(changes.borrow_and_update().clone()))
            }
            (None, Some(shared)) => shared.read(&self.owner, &self.id).await.map_err(unreachable),
            (None, None) => Ok(None),
        }
    }

    /// The same, for somebody who is given the outcome if there is one.
    pub(crate) async fn read(&mut self) -> ToolResult<Option<Status>> {
        let status = self.peek().await?;
        if let Some((job, _)) = &self.here
            && status.as_ref().is_some_and(|status| status.ending.is_some())
        {
            job.is_spare.store(true, SeqCst);
        }
        Ok(status)
    }

    /// Ends when the job may have changed since it was read.
    pub(crate) async fn changed(&mut self) {
        /// A job that prints without pause is not copied for every line.
        const PAUSE: Duration = Duration::from_millis(20);
        let Some((job, changes)) = &mut self.here else { return sleep(POLL).await };
        let _ = changes.changed().await;
        let _ = tokio::time::timeout(PAUSE, job.ended()).await;
    }

    pub(crate) async fn send(&self, status: &Status, message: Message) -> ToolResult<()> {
        match (&self.here, &self.shared) {
            (Some((job, _)), _) => job.receive(message, None),
            (None, Some(shared)) => shared.send(status, &message).await.map_err(unreachable)?,
            (None, None) => {}
        }
        Ok(())
    }

    /// Cancels the job, and gives it `patience` to end.
    pub(crate) async fn cancel(&mut self, patience: Duration) -> ToolResult<Option<Status>> {
        let deadline = Instant::now() + patience;
        if let Some(status) = self.peek().await?.filter(|it| it.ending.is_none() && !it.cancelled) {
            self.send(&status, Message::Cancel).await?;
        }
        loop {
            let status = self.read().await?;
            if status.as_ref().is_none_or(|status| status.ending.is_some())
                || Instant::now() >= deadline
            {
                return Ok(status);
            }
            let _ = timeout_at(deadline, self.changed()).await;
        }
    }

    /// How far the output has been read. With the store down, some may be given twice.
    pub(crate) async fn position(&self) -> usize {
        let own = self.here.as_ref().map_or(0, |(job, _)| job.advance(0));
        match &self.shared {
            Some(shared) => own.max(shared.position(&self.id).await.unwrap_or(0)),
            None => own,
        }
    }

    /// Counts all the output in `status` as read.
    pub(crate) async fn advance(&self, status: &Status) {
        if let Some((job, _)) = &self.here {
            job.advance(status.output.end());
        }
        if let Some(shared) = &self.shared {
            let _ = shared.advance(status).await;
        }
    }
}

/// An owner's jobs, the oldest first.
pub(crate) async fn list(
    jobs: &Registry,
    shared: Option<Shared>,
    owner: &JobOwner,
) -> ToolResult<Vec<Status>> {
    let mut ids = jobs.ids(owner);
    if let Some(shared) = &shared {
        for id in shared.ids(owner).await.map_err(unreachable)? {
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
    }
    let readers = ids.iter().map(|id| Reader::new(jobs, shared.clone(), owner, id));
    let reads: Vec<_> = readers.map(|mut reader| async move { reader.peek().await }).collect();
    let mut found: Vec<_> = try_join_all(reads).await?.into_iter().flatten().collect();
    sort_by_key(&mut found, |status| status.created_ms);
    Ok(found)
}
