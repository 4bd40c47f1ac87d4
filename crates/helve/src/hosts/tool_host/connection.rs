//! Serves one peer over stdio.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use helve_core::__private::grace_period;
use helve_core::code;
use helve_io::lines::{Connection, FieldScanner, LineWriter, Receiver, Stdio, Task};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::line::refusal;
use super::{Message, Reply, ToolHost, parse_line};

/// The pipeline bounds how many calls there are. Together they may be as large as this many of the
/// largest message...
const HELD_MESSAGES: usize = 4;
/// ...or of this size, where the limit on one message is lower.
const USUAL_MESSAGE: usize = 16 << 20;
/// The unit in which requests' sizes are counted.
const BLOCK: usize = 1024;
/// How long a call has to answer, beyond the grace that its handler gets.
const WIND_DOWN: Duration = Duration::from_secs(1);

impl ToolHost {
    /// Serves one peer, until its input ends, it closes our output, or the
    /// [shutdown](Self::shutdown_on) token fires. The host is then [closed](Self::close).
    ///
    /// Use Tokio's multi-thread runtime, with time enabled.
    ///
    /// # Errors
    /// If reading or writing fails. Neither a bad line nor a peer that goes away is an error.
    pub async fn serve(self, stdio: Stdio) -> io::Result<()> {
        let limits = self.toolset.current().limits().clone();
        let connection = Connection::open(stdio, self.shutdown.clone())?;
        let capacity =
            blocks(limits.message_bytes.max(USUAL_MESSAGE).saturating_mul(HELD_MESSAGES));
        let room = Arc::new(Semaphore::new(capacity as usize));
        let session = Arc::new(Session { host: self, writer: connection.writer(), room, capacity });
        let requests = Requests { session: Arc::clone(&session), oversized: Default::default() };
        let read = connection.read(limits.message_bytes, Box::new(requests)).await;
        session.close(&connection, limits.grace.saturating_add(WIND_DOWN)).await;
        read.and(connection.close().await)
    }
}

fn blocks(bytes: usize) -> u32 {
    // A semaphore holds fewer than 2^29 permits where a `usize` has 32 bits.
    bytes.div_ceil(BLOCK).min(1 << 28) as u32
}

struct Requests {
    session: Arc<Session>,
    /// The sender of an oversized line is waiting for the answer with its id.
    oversized: (FieldScanner, Option<String>),
}

impl Receiver for Requests {
    fn receive(&mut self, line: &[u8]) -> Option<Task> {
        let message = parse_line(line).map_err(|refusal| self.session.send(&refusal)).ok()?;
        self.session.start(message, line.len())
    }

    fn scan_oversized(&mut self, piece: &[u8]) {
        let (fields, id) = &mut self.oversized;
        fields.feed(piece, |field| {
            if let Some(value) = field.strip_prefix(b"\"invoke_id\":") {
                *id = serde_json::from_slice(value).ok();
            }
        });
    }

    fn refuse_oversized(&mut self, why: &str) {
        let (_, id) = std::mem::take(&mut self.oversized);
        self.session.send(&refusal(id.filter(|id| !id.is_empty()), &format!("{why}.")));
    }
}

struct Session {
    host: ToolHost,
    writer: LineWriter,
    /// Each unanswered request holds its size of this, so it is whole when all are answered.
    room: Arc<Semaphore>,
    capacity: u32,
}

impl Session {
    fn start(self: &Arc<Self>, message: Message, bytes: usize) -> Option<Task> {
        let invoke_id = Some(message.invoke_id().to_owned());
        let Ok(share) = Arc::clone(&self.room).try_acquire_many_owned(blocks(bytes)) else {
            let (busy, limit) = (code::BUSY, u64::from(self.capacity) * BLOCK as u64);
            let why = format!(
                "{busy}: unanswered requests are at their limit of {limit} bytes. Try again later."
            );
            self.send(&Reply::failure(invoke_id, &why));
            return None;
        };
        let turn = match &message {
            Message::Call(request) => self.host.toolset.current().__take_turn(&request.tool),
            _ => None,
        };
        let session = Arc::clone(self);
        Some(Box::pin(async move {
            let _share = share;
            let mut owed = Owed { session: &session, invoke_id };
            let is_call = matches!(message, Message::Call(_));
            let reply = session.host.reply_to(message, turn).await;
            match is_call {
                true => session.writer.send_result(reply.to_line()),
                false => session.send(&reply),
            }
            owed.invoke_id = None;
        }))
    }

    fn send(&self, reply: &Reply) {
        self.writer.send(reply.to_line());
    }

    async fn idle(&self) {
        drop(self.room.acquire_many(self.capacity).await);
    }

    /// Lets calls go on for a while, cancels the rest, and closes the runs. Each wait has a limit,
    /// so no tool can keep the process alive.
    async fn close(&self, connection: &Connection, grace: Duration) {
        tokio::select! {
            () = self.idle() => {}
            () = connection.drain(self.host.drain_timeout) => {}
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
    session: &'a Session,
    invoke_id: Option<String>,
}

impl Drop for Owed<'_> {
    fn drop(&mut self) {
        if self.invoke_id.is_some() {
            let why = format!("{}: the request ended without a result.", code::INTERNAL);
            self.session.send(&Reply::failure(self.invoke_id.take(), &why));
        }
    }
}
