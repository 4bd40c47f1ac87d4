//! Writes JSON-RPC messages, each as compact JSON.

use serde::Serialize;

use super::{Id, RpcError};

pub(crate) fn success(id: &Id, result: &impl Serialize) -> Vec<u8> {
    frame(&[r#"{"jsonrpc":"2.0","id":"#, id.as_json(), r#","result":"#], result)
}

pub(crate) fn failure(id: Option<&Id>, error: &RpcError) -> Vec<u8> {
    frame(&[r#"{"jsonrpc":"2.0","id":"#, id.map_or("null", Id::as_json), r#","error":"#], error)
}

/// The code in an answer that [`failure`] made for `id`. A result, however long, is not read.
#[cfg(feature = "http")]
pub(crate) fn error_code(answer: &[u8], id: Option<&Id>) -> Option<i64> {
    let rest = answer.strip_prefix(br#"{"jsonrpc":"2.0","id":"#)?;
    let rest = rest.strip_prefix(id.map_or("null", Id::as_json).as_bytes())?;
    let error = rest.strip_prefix(br#","error":"#)?.strip_suffix(b"}")?;
    serde_json::from_slice::<serde_json::Value>(error).ok()?["code"].as_i64()
}

/// `method` is one of our own names, which need no escaping.
pub(crate) fn notification(method: &'static str, params: &impl Serialize) -> Vec<u8> {
    frame(&[r#"{"jsonrpc":"2.0","method":""#, method, r#"","params":"#], params)
}

pub(crate) fn request(id: &Id, method: &'static str, params: &impl Serialize) -> Vec<u8> {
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
