//! A request as it reaches its method.

use helve_core::Caller;

use super::in_flight::InFlightGuard;
use super::outbox::SharedOutbox;
use super::session::Session;
use crate::protocol::{Meta, Request, Revision, RpcError};

#[derive(Clone, Copy)]
pub(super) struct RequestContext<'a> {
    pub(super) session: &'a Session,
    pub(super) request: &'a Request<'a>,
    /// The size of its message.
    pub(super) bytes: usize,
    pub(super) caller: Option<&'a Caller>,
    pub(super) outbox: &'a SharedOutbox,
}

impl RequestContext<'_> {
    /// The revision that the request is in.
    pub(super) fn revision(&self, meta: &Meta) -> Result<Revision, RpcError> {
        let negotiated = self.session.legacy().revision;
        meta.revision(negotiated)
    }

    /// Counts the request as in flight, if there is room and its id is unused.
    pub(super) fn admit(&self) -> Result<InFlightGuard, RpcError> {
        self.session.in_flight.admit(&self.request.id, self.bytes, self.outbox)
    }
}
