//! Writes lines without ever blocking their senders.
//!
//! A thread writes what is queued, as many lines at a time as are ready. But where no other line is
//! likely to follow, waking it would only add delay, so the sender writes what the output takes.

use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use crate::backlog::{Unread, has_held_calls};
use crate::platform::stdio::{wait_until_writable, write_without_blocking};

/// With this many bytes unwritten, the peer is not keeping up.
const CONGESTED: usize = 8 * 1024 * 1024;
/// A pipe's capacity. Writing no more at once tells a slow peer from one that has stopped reading.
const WRITE_SIZE: usize = 64 * 1024;
/// After writing several lines at once, more are likely. Letting them gather saves waking this thread and the peer
/// for each. A peer that makes one call at a time does not meet this pause.
const LINGER: Duration = Duration::from_micros(10);
/// Up to so many requests in progress, such as a call beside a subscription, are too few to gather answers from.
const FEW_REQUESTS: usize = 4;
/// A peer that has ended its input and then reads nothing for this long is given up on.
const PATIENCE: Duration = Duration::from_secs(5);
/// How often a connection that is ending looks for calls that are held back.
const POLL: Duration = Duration::from_millis(50);

/// The writing end of a connection. Clones share one queue.
#[derive(Debug, Clone)]
pub struct LineWriter(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    queue: Mutex<Queue>,
    has_work: Condvar,
    has_room: Condvar,
    /// Every unwritten byte but those of large results.
    unwritten: AtomicUsize,
    unwritten_results: AtomicUsize,
    writes: AtomicU64,
    /// Each request in progress holds a clone.
    requests: Arc<()>,
    /// Whether input has been read and not yet handled.
    has_waiting_input: AtomicBool,
    stopped: CancellationToken,
}

#[derive(Debug, Default)]
struct Queue {
    batch: Batch,
    /// The thread takes it along with each batch, and puts it back when that is written.
    output: Option<File>,
    closed: bool,
    error: Option<io::Error>,
}

/// Lines in their order. Small ones are joined, and a large one is never copied.
#[derive(Debug, Default)]
struct Batch {
    large: Vec<Large>,
    /// The small lines after the last large one.
    small: Vec<u8>,
}

#[derive(Debug)]
struct Large {
    /// The small lines before it.
    before: Vec<u8>,
    line: Unread,
    is_result: bool,
}

impl Batch {
    fn is_empty(&self) -> bool {
        self.small.is_empty() && self.large.is_empty()
    }
}

impl LineWriter {
    pub(super) fn start(output: File) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        shared.queue().output = Some(output);
        let writer = Self(Arc::clone(&shared));
        std::thread::Builder::new().name("helve-stdout".into()).spawn(move || {
            let result = shared.write_until_closed();
            shared.stop(result.err());
        })?;
        Ok(writer)
    }

    /// Sends `line`, which holds no newline. Never blocks; does nothing once the writer is closed.
    pub fn send(&self, line: Vec<u8>) {
        self.enqueue(line, false);
    }

    /// As [`Self::send`], for the result of a call. Large results hold back further calls by themselves, so they do not
    /// keep the reader from a cancellation or a ping.
    pub fn send_result(&self, line: Vec<u8>) {
        let is_large = Unread::counts(line.len());
        self.enqueue(line, is_large);
    }

    fn enqueue(&self, mut line: Vec<u8>, is_result: bool) {
        line.push(b'\n');
        let mut queue = self.0.queue();
        if queue.closed {
            return;
        }
        let idle_output = queue.output.as_ref().filter(|_| queue.batch.is_empty());
        let is_large = Unread::counts(line.len());
        if let Some(output) = idle_output.filter(|_| !is_large && !self.expects_more_lines()) {
            line.drain(..write_without_blocking(output, &line));
            if line.is_empty() {
                return;
            }
        }
        // Waking the thread costs a system call, so only the first line after a pause does.
        let wake = idle_output.is_some();
        self.0.count(is_result).fetch_add(line.len(), Ordering::Relaxed);
        if is_large {
            let before = std::mem::take(&mut queue.batch.small);
            queue.batch.large.push(Large { before, line: line.into(), is_result });
        } else {
            queue.batch.small.extend_from_slice(&line);
        }
        drop(queue);
        if wake {
            self.0.has_work.notify_one();
        }
    }

    fn expects_more_lines(&self) -> bool {
        self.0.has_waiting_input.load(Ordering::Relaxed)
            || Arc::strong_count(&self.0.requests) > 1 + FEW_REQUESTS
    }

    /// Counts a request as in progress, until the result is dropped.
    pub(super) fn count_request(&self) -> Arc<()> {
        Arc::clone(&self.0.requests)
    }

    pub(super) fn note_waiting_input(&self, is_waiting: bool) {
        self.0.has_waiting_input.store(is_waiting, Ordering::Relaxed);
    }

    /// Whether the peer is so far behind that lines it can do without should be left out.
    pub fn is_congested(&self) -> bool {
        self.0.unwritten.load(Ordering::Relaxed) >= CONGESTED
    }

    /// Whether the peer is far behind with large results.
    pub(super) fn is_behind_with_results(&self) -> bool {
        self.0.unwritten_results.load(Ordering::Relaxed) >= CONGESTED
    }

    /// Resolves once calls have had `time` to finish. Time in which some are held back does not count, unless the
    /// peer has stopped reading.
    pub(super) async fn drained_for(&self, time: Duration) {
        // The last calls to be read may take a moment to get as far as being held back.
        let moment = time.min(POLL);
        tokio::time::sleep(moment).await;
        loop {
            self.outwait_held_calls().await;
            tokio::time::sleep(time - moment).await;
            if !has_held_calls() || self.0.stopped.is_cancelled() {
                return;
            }
        }
    }

    async fn outwait_held_calls(&self) {
        let writes = || self.0.writes.load(Ordering::Relaxed);
        let (mut written, mut since) = (writes(), Instant::now());
        while has_held_calls() {
            tokio::time::sleep(POLL).await;
            if written != writes() || !(self.is_congested() || self.is_behind_with_results()) {
                (written, since) = (writes(), Instant::now());
            } else if since.elapsed() >= PATIENCE {
                return self.0.stop(None);
            }
        }
    }

    /// Resolves when nothing more can be written, as when the peer has closed its end.
    pub(super) async fn stopped(&self) {
        self.0.stopped.cancelled().await;
    }

    pub(super) async fn close(&self) -> io::Result<()> {
        self.0.queue().closed = true;
        self.0.has_work.notify_one();
        loop {
            let writes = self.0.writes.load(Ordering::Relaxed);
            let stopped = tokio::time::timeout(PATIENCE, self.stopped()).await.is_ok();
            if stopped || writes == self.0.writes.load(Ordering::Relaxed) {
                break;
            }
        }
        match self.0.queue().error.take() {
            Some(error)
                if !matches!(
                    error.kind(),
                    io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset
                ) =>
            {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// Blocks while congested, and `with_results` also while behind with those. False if there will never be room.
    pub(super) fn wait_for_room(
        &self,
        with_results: bool,
        input_has_ended: impl Fn() -> bool,
    ) -> bool {
        let is_full = || self.is_congested() || with_results && self.is_behind_with_results();
        while is_full() {
            let (writes, since) = (self.0.writes.load(Ordering::Relaxed), Instant::now());
            let waiting = |queue: &mut Queue| !queue.closed && is_full();
            let waited = self.0.has_room.wait_timeout_while(self.0.queue(), PATIENCE, waiting);
            if waited.unwrap_or_else(PoisonError::into_inner).0.closed {
                return false;
            }
            if since.elapsed() >= PATIENCE
                && writes == self.0.writes.load(Ordering::Relaxed)
                && input_has_ended()
            {
                self.0.stop(None);
                return false;
            }
        }
        true
    }
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, is_result: bool) -> &AtomicUsize {
        if is_result { &self.unwritten_results } else { &self.unwritten }
    }

    fn write_until_closed(&self) -> io::Result<()> {
        let (mut batch, mut used_output) = (Batch::default(), None);
        while let Some(mut output) = self.take_batch(&mut batch, used_output) {
            for Large { before, line, is_result } in batch.large.drain(..) {
                self.write(&mut output, &before, false)?;
                self.write(&mut output, line.as_ref(), is_result)?;
            }
            self.write(&mut output, &batch.small, false)?;
            let is_burst = memchr::memchr_iter(b'\n', &batch.small).nth(1).is_some();
            batch.small.clear();
            batch.small.shrink_to(4 * WRITE_SIZE);
            if is_burst {
                std::thread::sleep(LINGER);
            }
            used_output = Some(output);
        }
        Ok(())
    }

    fn write(&self, output: &mut File, mut rest: &[u8], is_result: bool) -> io::Result<()> {
        while !rest.is_empty() {
            match output.write(&rest[..rest.len().min(WRITE_SIZE)]) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => {
                    rest = &rest[written..];
                    self.note_written(written, is_result);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    wait_until_writable(output)?
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Puts back the output, waits for lines, and trades the empty `batch` for all of them and the
    /// output. `None` once there will be no more.
    fn take_batch(&self, batch: &mut Batch, used_output: Option<File>) -> Option<File> {
        let mut queue = self.queue();
        queue.output = queue.output.take().or(used_output);
        while queue.batch.is_empty() && !queue.closed {
            queue = self.has_work.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        std::mem::swap(&mut queue.batch, batch);
        queue.output.take().filter(|_| !batch.is_empty())
    }

    fn note_written(&self, written: usize, is_result: bool) {
        self.writes.fetch_add(1, Ordering::Relaxed);
        if self.count(is_result).fetch_sub(written, Ordering::Relaxed) >= CONGESTED {
            // Under the lock, so that the signal cannot fall between the reader's check and its wait.
            let _queue = self.queue();
            self.has_room.notify_all();
        }
    }

    fn stop(&self, error: Option<io::Error>) {
        *self.queue() = Queue { closed: true, error, ..Queue::default() };
        self.has_room.notify_all();
        self.stopped.cancel();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[tokio::test]
    async fn senders_never_wait_for_the_peer_and_lines_stay_whole_and_in_order() -> io::Result<()> {
        let (mut peer, output) = crate::platform::stdio::pipe()?;
        let writer = LineWriter::start(output)?;
        // The pipe fills up in the middle of a line, with nobody reading.
        let lines: Vec<_> = (b'a'..=b'z').map(|letter| vec![letter; 30_001]).collect();
        lines.iter().for_each(|line| writer.send(line.clone()));
        let reading = std::thread::spawn(move || {
            let mut read = Vec::new();
            peer.read_to_end(&mut read).map(|_| read)
        });
        writer.close().await?;
        let read = reading.join().expect("reading does not panic")?;
        assert!(read.strip_suffix(b"\n") == Some(&lines.join(&b'\n')));
        Ok(())
    }
}
