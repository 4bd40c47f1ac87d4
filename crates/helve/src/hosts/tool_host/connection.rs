//! Serves one peer over stdio.
//!
//! The reader's thread only parses, and runs no tool's code, so it sees the end of input however
//! busy the handlers are.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use helve_core::__private::grace_period;
use helve_core::{CancellationToken, code};
use helve_mcp::{Line, LineReader, LineWriter, Members, Stdio};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::line::refusal;
use super::{Message, Reply, ToolHost, parse_line};

/// How many requests the reader may be ahead of the runtime. Until a call starts, the pipeline's
/// limits can't see it.
const LEAD: usize = 256;
/// The pipeline bounds how many calls there are. Together they may be as large as this many of the
/// largest message...
const HELD_MESSAGES: usize = 4;
/// ...or of this size, where the limit on one message is lower.
const USUAL_MESSAGE: usize = 16 << 20;
/// The unit in which requests' sizes are counted.
const BLOCK: usize = 1024;
/// How long a call has to answer, beyond the grace that its handler gets.
const WIND_DOWN: Duration = Duration::from_secs(1);

pub(super) async fn serve(host: ToolHost, stdio: Stdio) -> io::Result<()> {
    let limits = host.toolset.current().limits().clone();
    let (lines, writer) = stdio.into_lines(limits.message_bytes)?;
    let capacity = blocks(limits.message_bytes.max(USUAL_MESSAGE).saturating_mul(HELD_MESSAGES));
    let connection = Arc::new(Connection {
        host,
        writer,
        runtime: Handle::current(),
        limit: limits.message_bytes,
        lead: Arc::new(Semaphore::new(LEAD)),
        room: Arc::new(Semaphore::new(capacity as usize)),
        capacity,
        ending: CancellationToken::new(),
    });
    let (report_end, end_of_input) = oneshot::channel();
    let reader = Arc::clone(&connection);
    // Never joined: after a shutdown it may be blocked in a read for good.
    std::thread::Builder::new()
        .name("helve-stdin".into())
        .spawn(move || report_end.send(reader.read(lines)))?;
    // If this future is dropped, nothing goes on being served behind its caller's back.
    let _stop_reading = connection.ending.drop_guard_ref();

    let read = tokio::select! {
        read = end_of_input => read.unwrap_or_else(|_| Err(io::Error::other("the thread that reads requests panicked"))),
        () = connection.interrupted() => Ok(()),
    };
    connection.drain(limits.grace.saturating_add(WIND_DOWN)).await;
    let written = connection.writer.close().await;
    read.and(written)
}

fn blocks(bytes: usize) -> u32 {
    // A semaphore holds fewer than 2^29 permits where a `usize` has 32 bits.
    bytes.div_ceil(BLOCK).min(1 << 28) as u32
}

struct Connection {
    host: ToolHost,
    writer: LineWriter,
    runtime: Handle,
    limit: usize,
    lead: Arc<Semaphore>,
    /// Each unanswered request holds its size of this, so it is whole when all are answered.
    room: Arc<Semaphore>,
    capacity: u32,
    ending: CancellationToken,
}

impl Connection {
    fn read(self: &Arc<Self>, mut lines: LineReader) -> io::Result<()> {
        loop {
            // The sender of an oversized line is waiting for the answer with its id.
            let (mut members, mut id) = (Members::default(), None);
            let line = lines.next_line(|piece| {
                members.feed(piece, |member| {
                    if let Some(value) = member.strip_prefix(b"\"invoke_id\":") {
                        id = serde_json::from_slice::<String>(value).ok();
                    }
                });
            })?;
            match line.filter(|_| !self.ending.is_cancelled()) {
                None => return Ok(()),
                Some(Line::Whole([])) => {}
                Some(Line::Whole(line)) => match parse_line(line) {
                    Ok(message) => self.start(message, line.len())?,
                    Err(refusal) => self.send(&refusal),
                },
                Some(Line::TooLong(bytes)) => {
                    let limit = self.limit;
                    let why =
                        format!("it has {bytes} bytes, and the limit for one message is {limit}.");
                    self.send(&refusal(id.filter(|id| !id.is_empty()), &why));
                }
            }
        }
    }

    fn start(self: &Arc<Self>, message: Message, bytes: usize) -> io::Result<()> {
        let invoke_id = Some(message.invoke_id().to_owned());
        let place = Arc::clone(&self.lead)
            .try_acquire_owned()
            .or_else(|_| self.runtime.block_on(Arc::clone(&self.lead).acquire_owned()))
            .map_err(io::Error::other)?;
        let Ok(share) = Arc::clone(&self.room).try_acquire_many_owned(blocks(bytes)) else {
            let (busy, limit) = (code::BUSY, u64::from(self.capacity) * BLOCK as u64);
            let why = format!(
                "{busy}: unanswered requests are at their limit of {limit} bytes. Try again later."
            );
            self.send(&Reply::failure(invoke_id, &why));
            return Ok(());
        };
        let turn = match &message {
            Message::Call(request) => self.host.toolset.current().__take_turn(&request.tool),
            _ => None,
        };
        let connection = Arc::clone(self);
        self.runtime.spawn(async move {
            drop(place);
            let _share = share;
            let mut owed = Owed { connection: &connection, invoke_id };
            let is_call = matches!(message, Message::Call(_));
            let reply = connection.host.reply_to(message, turn).await;
            match is_call {
                true => connection.writer.send_result(reply.to_line()),
                false => connection.send(&reply),
            }
            owed.invoke_id = None;
        });
        Ok(())
    }

    fn send(&self, reply: &Reply) {
        self.writer.send(reply.to_line());
    }

    async fn interrupted(&self) {
        tokio::select! {
            () = self.host.shutdown.cancelled() => {}
            () = self.writer.stopped() => {}
        }
    }

    async fn idle(&self) {
        drop(self.room.acquire_many(self.capacity).await);
    }

    /// Lets calls go on for a while, cancels the rest, and closes the runs. Each wait has a limit,
    /// so no tool can keep the process alive.
    async fn drain(&self, grace: Duration) {
        self.ending.cancel();
        tokio::select! {
            () = self.idle() => {}
            () = self.interrupted() => {}
            () = self.writer.drained_for(self.host.drain_timeout) => {}
        }
        self.host.runs.cancel();
        tokio::select! {
            () = self.idle() => {}
            () = grace_period(grace) => tracing::warn!("some calls did not stop when cancelled"),
        }
        if timeout(grace, self.host.close()).await.is_err() {
            tracing::warn!("the runs' clean-up did not finish in time");
        }
    }
}

/// Answers a request whose task ends early, as when an author's `allow_if` panics.
struct Owed<'a> {
    connection: &'a Connection,
    invoke_id: Option<String>,
}

impl Drop for Owed<'_> {
    fn drop(&mut self) {
        if self.invoke_id.is_some() {
            let why = format!("{}: the request ended without a result.", code::INTERNAL);
            self.connection.send(&Reply::failure(self.invoke_id.take(), &why));
        }
    }
}
