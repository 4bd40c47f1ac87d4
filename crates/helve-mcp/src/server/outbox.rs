//! Where outgoing messages go, and how they are framed.

use std::sync::Arc;

use rmcp::ErrorData;
use serde::Serialize;

use super::message::Id;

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
}

pub(super) type SharedOutbox = Arc<dyn Outbox>;

pub(super) fn success(id: &Id, result: &impl Serialize) -> Vec<u8> {
    frame(&[r#"{"jsonrpc":"2.0","id":"#, id.as_json(), r#","result":"#], result)
}

pub(super) fn failure(id: Option<&Id>, error: &ErrorData) -> Vec<u8> {
    frame(&[r#"{"jsonrpc":"2.0","id":"#, id.map_or("null", Id::as_json), r#","error":"#], error)
}

/// The code in an answer that [`failure`] made for `id`. A result, however long, is not read.
#[cfg(feature = "http")]
pub(super) fn error_code(answer: &[u8], id: Option<&Id>) -> Option<rmcp::model::ErrorCode> {
    let rest = answer.strip_prefix(br#"{"jsonrpc":"2.0","id":"#)?;
    let rest = rest.strip_prefix(id.map_or("null", Id::as_json).as_bytes())?;
    let error = rest.strip_prefix(br#","error":"#)?.strip_suffix(b"}")?;
    serde_json::from_slice::<ErrorData>(error).ok().map(|error| error.code)
}

/// `method` is one of our own names, which need no escaping.
pub(super) fn notification(method: &'static str, params: &impl Serialize) -> Vec<u8> {
    frame(&[r#"{"jsonrpc":"2.0","method":""#, method, r#"","params":"#], params)
}

pub(super) fn request(id: &Id, method: &'static str, params: &impl Serialize) -> Vec<u8> {
    frame(
        &[r#"{"jsonrpc":"2.0","id":"#, id.as_json(), r#","method":""#, method, r#"","params":"#],
        params,
    )
}

fn frame(opening: &[&str], body: &impl Serialize) -> Vec<u8> {
    let mut message = Vec::with_capacity(256);
    opening.iter().for_each(|part| message.extend_from_slice(part.as_bytes()));
    serde_json::to_writer(&mut message, body)
        .expect("JSON values, and structs of them, always serialise");
    message.push(b'}');
    message
}
