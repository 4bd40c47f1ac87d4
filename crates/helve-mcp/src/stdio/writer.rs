//! Writes lines from one thread, as many at a time as are ready.

use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use helve_core::CancellationToken;

use super::platform;

/// With this many bytes unwritten, the peer is not keeping up.
const CONGESTED: usize = 8 * 1024 * 1024;
/// A pipe's capacity. Writing no more at once tells a slow peer from one that has stopped reading.
const WRITE_SIZE: usize = 64 * 1024;
/// After writing several lines at once, more are likely. Letting them gather saves waking this thread and the peer
/// for each. A peer that makes one call at a time does not meet this pause.
const LINGER: Duration = Duration::from_micros(10);
/// A peer that has ended its input and then reads nothing for this long is given up on.
const PATIENCE: Duration = Duration::from_secs(5);

/// The writing end of [`Stdio`](super::Stdio). Clones share one queue.
#[derive(Debug, Clone)]
pub struct LineWriter(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    queue: Mutex<Queue>,
    has_work: Condvar,
    has_room: Condvar,
    unwritten: AtomicUsize,
    writes: AtomicU64,
    stopped: CancellationToken,
}

#[derive(Debug, Default)]
struct Queue {
    bytes: Vec<u8>,
    /// The thread is waiting for work. Waking it costs a system call, so senders only do so then.
    asleep: bool,
    closed: bool,
    error: Option<io::Error>,
}

impl LineWriter {
    pub(super) fn start(output: File) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let writer = Self(Arc::clone(&shared));
        std::thread::Builder::new().name("helve-stdout".into()).spawn(move || {
            let result = shared.write_until_closed(output);
            shared.stop(result.err());
        })?;
        Ok(writer)
    }

    /// Queues `line`, which holds no newline. Never blocks; does nothing once the writer is closed.
    pub fn send(&self, line: &[u8]) {
        let mut queue = self.0.queue();
        if queue.closed {
            return;
        }
        queue.bytes.reserve(line.len() + 1);
        queue.bytes.extend_from_slice(line);
        queue.bytes.push(b'\n');
        self.0.unwritten.fetch_add(line.len() + 1, Ordering::Relaxed);
        let wake = std::mem::take(&mut queue.asleep);
        drop(queue);
        if wake {
            self.0.has_work.notify_one();
        }
    }

    /// Whether the peer is so far behind that lines it can do without should be left out.
    pub fn is_congested(&self) -> bool {
        self.0.unwritten.load(Ordering::Relaxed) >= CONGESTED
    }

    /// Resolves when nothing more can be written, as when the peer has closed its end.
    pub async fn stopped(&self) {
        self.0.stopped.cancelled().await;
    }

    /// Writes what is queued, for as long as the peer goes on reading, and closes the output.
    ///
    /// # Errors
    ///
    /// If a write failed. A peer that went away is no error.
    pub async fn close(&self) -> io::Result<()> {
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

    /// Blocks while congested. False if there will never be room.
    pub(super) fn wait_for_room(&self, input_has_ended: impl Fn() -> bool) -> bool {
        while self.is_congested() {
            let (writes, since) = (self.0.writes.load(Ordering::Relaxed), Instant::now());
            let waiting = |queue: &mut Queue| !queue.closed && self.is_congested();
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

    fn write_until_closed(&self, mut output: File) -> io::Result<()> {
        let mut batch = Vec::new();
        while self.take_batch(&mut batch) {
            let mut rest = batch.as_slice();
            while !rest.is_empty() {
                match output.write(&rest[..rest.len().min(WRITE_SIZE)]) {
                    Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                    Ok(written) => {
                        rest = &rest[written..];
                        self.note_written(written);
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        platform::wait_until_writable(&output)?
                    }
                    Err(error) => return Err(error),
                }
            }
            let is_burst = memchr::memchr_iter(b'\n', &batch).nth(1).is_some();
            batch.clear();
            batch.shrink_to(4 * WRITE_SIZE);
            if is_burst {
                std::thread::sleep(LINGER);
            }
        }
        Ok(())
    }

    /// Waits for lines, and trades the empty `batch` for all of them. False once there will be no more.
    fn take_batch(&self, batch: &mut Vec<u8>) -> bool {
        let mut queue = self.queue();
        while queue.bytes.is_empty() && !queue.closed {
            queue.asleep = true;
            queue = self.has_work.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        std::mem::swap(&mut queue.bytes, batch);
        !batch.is_empty()
    }

    fn note_written(&self, written: usize) {
        self.writes.fetch_add(1, Ordering::Relaxed);
        if self.unwritten.fetch_sub(written, Ordering::Relaxed) >= CONGESTED {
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
