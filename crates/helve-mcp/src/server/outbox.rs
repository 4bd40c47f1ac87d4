//! Where outgoing messages go.

use std::sync::Arc;

use helve_core::__private::trace::Operation;

/// A transport's way back to the client. Each message is compact JSON; order is kept, and nothing blocks.
pub(super) trait Outbox: Send + Sync {
    fn respond(&self, message: Vec<u8>);

    /// As [`Self::respond`], for a request that was admitted and has run.
    fn deliver(&self, message: Vec<u8>) {
        self.respond(message);
    }

    /// Sends the results of a batch's calls ahead of the rest of its answers.
    fn deliver_early(&self, answers: Vec<u8>) {
        self.notify(answers);
    }

    /// Sends what is no answer: a notification, or a request of the server's own.
    fn notify(&self, message: Vec<u8>);

    /// Whether the client is so far behind that progress and logs should be held back.
    fn is_congested(&self) -> bool;

    /// Whether the client is known to have stopped listening here, though its session goes on.
    fn is_closed(&self) -> bool {
        false
    }

    /// The span of the request that is answered here, if it has one.
    fn operation(&self) -> Option<Arc<Operation>> {
        None
    }
}

pub(super) type SharedOutbox = Arc<dyn Outbox>;
