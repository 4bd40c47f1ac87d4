//! A request's span on the client.

use helve_core::__private::trace::{self, Side};
use helve_core::code;
use serde_json::Value;

use super::ErrorKind;
use super::router::Reply;
use crate::protocol::{Revision, meta};
use crate::span::{Facts, RequestSpan, UNTRACED, Verdict};

/// `None` if nothing listens. `server` is the host and the port, over HTTP.
pub(super) fn start(
    id: u64,
    method: &'static str,
    params: &Value,
    revision: Revision,
    server: Option<&(String, u16)>,
) -> Option<Box<RequestSpan>> {
    if !trace::is_wanted() || method == UNTRACED {
        return None;
    }
    let facts = Facts {
        side: Side::Client,
        method,
        id: &id.to_string(),
        name: params["name"].as_str(),
        uri: params["uri"].as_str(),
        revision: Some(revision),
        is_http: server.is_some(),
        session: None,
        server: server.map(|(host, port)| (&**host, *port)),
    };
    Some(Box::new(RequestSpan::start(&facts, None)))
}

pub(super) fn end(span: &mut RequestSpan, reply: &Reply) {
    span.verdict = match reply {
        Ok(result) if result["isError"] == true => Verdict::ToolError,
        Ok(_) => Verdict::Done,
        Err(error) => match (error.rpc_code(), error.kind()) {
            (Some(code), _) => Verdict::Rpc(code),
            (_, ErrorKind::Unreachable) => Verdict::Unanswered("unreachable"),
            (_, ErrorKind::Unauthorized) => Verdict::Unanswered("unauthorized"),
            (_, ErrorKind::Http) => Verdict::Unanswered("http_error"),
            (_, ErrorKind::Closed) => Verdict::Unanswered("closed"),
            (_, ErrorKind::Timeout) => Verdict::Unanswered("timeout"),
            _ => Verdict::Unanswered("_OTHER"),
        },
    };
    let is_unknown = match reply {
        Ok(result) => result["_meta"][meta::ERROR]["code"] == code::UNKNOWN_TOOL,
        Err(error) => error.rpc_code().is_some(),
    };
    span.name.take_if(|_| is_unknown);
}
