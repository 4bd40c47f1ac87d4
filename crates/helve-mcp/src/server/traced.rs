//! A request's span on the server. It hears of the answer by standing in front of the outbox.

use std::sync::{Arc, Mutex, PoisonError};

use helve_core::__private::trace::{self, Operation, Side, TraceContext};
use helve_core::ToolsetHandle;
use serde::Deserialize;
use serde_json::value::RawValue;
use tracing::Span;

use super::outbox::{Outbox, SharedOutbox};
use super::session::Session;
use crate::protocol::{Meta, Params, Request, string};
use crate::span::{Facts, RequestSpan, Verdict};

#[derive(Default, Deserialize)]
struct Named<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    #[serde(borrow)]
    uri: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
}

/// Any JSON at all, since a malformed part must not cost the request.
#[derive(Default, Deserialize)]
struct Carried<'a> {
    #[serde(borrow)]
    traceparent: Option<&'a RawValue>,
    #[serde(borrow)]
    tracestate: Option<&'a RawValue>,
    #[serde(borrow)]
    baggage: Option<&'a RawValue>,
}

/// Starts the span of a request, and gives the outbox to answer it through. `header` is the context of the HTTP request
/// that brought it: a link, or the parent where `_meta` names none.
pub(super) fn start(
    session: &Session,
    method: &'static str,
    request: &Request,
    header: Option<&TraceContext>,
    outbox: &SharedOutbox,
) -> (Span, SharedOutbox) {
    let Named { name, uri, meta } = request.params.read("params").unwrap_or_default();
    let carried: Carried = Params(meta).read("_meta").unwrap_or_default();
    let parent = TraceContext::read(|part| match part {
        "traceparent" => string(carried.traceparent?),
        "tracestate" => string(carried.tracestate?),
        _ => string(carried.baggage?),
    });
    let (name, uri) = (name.and_then(string), uri.and_then(string));
    let negotiated = session.legacy().revision;
    let facts = Facts {
        side: Side::Server,
        method,
        id: request.id.as_json().trim_matches('"'),
        name: name.as_deref(),
        uri: uri.as_deref(),
        revision: Meta::new(meta).and_then(|meta| meta.revision(negotiated)).ok(),
        is_http: session.is_shared || session.id.is_some(),
        session: session.id.as_deref(),
        server: None,
    };
    let span = RequestSpan::start(&facts, parent.as_ref().or(header));
    let entered = span.operation.span().clone();
    if let Some((tracer, header)) = trace::tracer().zip(header).filter(|_| parent.is_some()) {
        tracer.link(&entered, header);
    }
    let (toolset, outbox) = (session.server.toolset.clone(), Arc::clone(outbox));
    (entered, Arc::new(Traced { span: Mutex::new(Some(span)), toolset, outbox }))
}

struct Traced {
    span: Mutex<Option<RequestSpan>>,
    toolset: ToolsetHandle,
    outbox: SharedOutbox,
}

impl Traced {
    fn end(&self, answer: Option<&[u8]>) {
        let span = self.span.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some(mut span) = span else { return };
        if let Some(answer) = answer {
            span.verdict = verdict(answer);
        }
        let (is_tool, is_done) =
            (span.method == "tools/call", matches!(span.verdict, Verdict::Done));
        let is_known =
            |name: &str| is_done || (is_tool && self.toolset.current().get(name).is_some());
        span.name.take_if(|name| !is_known(name));
    }
}

fn verdict(answer: &[u8]) -> Verdict {
    #[derive(Deserialize)]
    struct Answer {
        result: Option<Ended>,
        error: Option<Refused>,
    }
    #[derive(Deserialize)]
    struct Ended {
        #[serde(default, rename = "isError")]
        is_error: bool,
    }
    #[derive(Deserialize)]
    struct Refused {
        code: i64,
    }
    match serde_json::from_slice(answer) {
        Ok(Answer { error: Some(Refused { code }), .. }) => Verdict::Rpc(code),
        Ok(Answer { result: Some(Ended { is_error: true }), .. }) => Verdict::ToolError,
        _ => Verdict::Done,
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        self.end(None);
    }
}

impl Outbox for Traced {
    fn respond(&self, message: Vec<u8>) {
        self.end(Some(&message));
        self.outbox.respond(message);
    }

    fn deliver(&self, message: Vec<u8>) {
        self.end(Some(&message));
        self.outbox.deliver(message);
    }

    fn deliver_early(&self, answers: Vec<u8>) {
        self.outbox.deliver_early(answers);
    }

    fn notify(&self, message: Vec<u8>) {
        self.outbox.notify(message);
    }

    fn is_congested(&self) -> bool {
        self.outbox.is_congested()
    }

    fn is_closed(&self) -> bool {
        self.outbox.is_closed()
    }

    fn operation(&self) -> Option<Arc<Operation>> {
        let span = self.span.lock().unwrap_or_else(PoisonError::into_inner);
        span.as_ref().map(|span| Arc::clone(&span.operation))
    }
}
