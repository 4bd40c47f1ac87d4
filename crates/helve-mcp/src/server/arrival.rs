//! A request as it reaches its method.

use helve_core::Caller;
use rmcp::ErrorData;

use super::in_flight::Ticket;
use super::message::Request;
use super::outbox::SharedOutbox;
use super::session::Session;

#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub(super) session: &'a Session,
    pub(super) request: &'a Request<'a>,
    /// The size of its message.
    pub(super) bytes: usize,
    pub(super) caller: Option<&'a Caller>,
    pub(super) outbox: &'a SharedOutbox,
}

impl Arrival<'_> {
    /// Counts the request as in flight, if there is room and its id is unused.
    pub(super) fn admit(&self) -> Result<Ticket, ErrorData> {
        self.session.in_flight.admit(&self.request.id, self.bytes, self.outbox)
    }
}
