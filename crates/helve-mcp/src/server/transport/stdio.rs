//! Serves one session over stdio.
//!
//! The reader's thread parses and routes, and runs no tool's code. So a cancellation, a listing or the end of input
//! is seen however busy the runtime is.

use std::io;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};

use crate::protocol::{IdScanner, RpcError};
use crate::server::Server;
use crate::server::methods::changes;
use crate::server::outbox::{Outbox, SharedOutbox};
use crate::server::session::Session;
use crate::{Line, LineReader, LineWriter, Stdio};

/// How many requests the reader may be ahead of the runtime. Until a call starts, the pipeline's limits can't see it.
const LEAD: u32 = 256;
/// A request counts as one more for each this many bytes.
const LEAD_BYTES: usize = 64 * 1024;

pub(crate) async fn serve(server: Server, stdio: Stdio) -> io::Result<()> {
    let limit = server.toolset.current().limits().message_bytes;
    let rounds = server.prepare()?;
    let (lines, writer) = stdio.into_lines(limit)?;
    let session = Arc::new(Session::new(Arc::new(server), rounds));
    let outbox: SharedOutbox = Arc::new(writer.clone());
    let announcing = changes::announce(&session, &outbox);

    let reader = Reader {
        session: Arc::clone(&session),
        outbox: Arc::clone(&outbox),
        runtime: Handle::current(),
        limit,
    };
    let (report_end, end_of_input) = oneshot::channel();
    // Never joined: after a shutdown it may be blocked in a read for good.
    std::thread::Builder::new()
        .name("helve-stdin".into())
        .spawn(move || report_end.send(reader.read(lines)))?;
    // If this future is dropped, nothing goes on being served behind its caller's back.
    let _stop_reading = session.ending.drop_guard_ref();

    let interrupted = || async {
        tokio::select! {
            () = session.server.shutdown.cancelled() => {}
            () = writer.stopped() => {}
        }
    };
    let read = tokio::select! {
        read = end_of_input => read.unwrap_or_else(|_| Err(io::Error::other("the thread that reads requests panicked"))),
        () = interrupted() => Ok(()),
        () = announcing => Ok(()),
    };
    session
        .close(async {
            tokio::select! {
                () = interrupted() => {}
                () = writer.drained_for(session.server.drain_timeout) => {}
            }
        })
        .await;
    let written = writer.close().await;
    read.and(written)
}

struct Reader {
    session: Arc<Session>,
    outbox: SharedOutbox,
    runtime: Handle,
    limit: usize,
}

impl Reader {
    fn read(&self, mut lines: LineReader) -> io::Result<()> {
        let _in_runtime = self.runtime.enter();
        let lead = Arc::new(Semaphore::new(LEAD as usize));
        loop {
            let mut scanner = IdScanner::default();
            let line = lines.next_line(|piece| scanner.feed(piece))?;
            match line.filter(|_| !self.session.ending.is_cancelled()) {
                None => return Ok(()),
                Some(Line::Whole([])) => {}
                Some(Line::Whole(message)) => self.take(message, &lead)?,
                Some(Line::TooLong(bytes)) => {
                    let limit = self.limit;
                    let why =
                        format!("it has {bytes} bytes, and the limit for one message is {limit}");
                    let error = RpcError::invalid_request(why);
                    self.session.refuse(scanner, &error, &self.outbox);
                }
            }
        }
    }

    fn take(&self, message: &[u8], lead: &Arc<Semaphore>) -> io::Result<()> {
        let Some(pending) = self.session.receive(message, None, &self.outbox) else {
            return Ok(());
        };
        let weight =
            u32::try_from(1 + message.len() / LEAD_BYTES).map_or(LEAD, |weight| weight.min(LEAD));
        let place = Arc::clone(lead)
            .try_acquire_many_owned(weight)
            .or_else(|_| self.runtime.block_on(Arc::clone(lead).acquire_many_owned(weight)))
            .map_err(io::Error::other)?;
        self.runtime.spawn(async {
            drop(place);
            pending.await;
        });
        Ok(())
    }
}

impl Outbox for LineWriter {
    fn respond(&self, message: Vec<u8>) {
        self.send(message);
    }

    fn deliver(&self, message: Vec<u8>) {
        self.send_result(message);
    }

    fn deliver_early(&self, answers: Vec<u8>) {
        self.send_result(answers);
    }

    fn notify(&self, message: Vec<u8>) {
        self.send(message);
    }

    fn is_congested(&self) -> bool {
        LineWriter::is_congested(self)
    }
}
