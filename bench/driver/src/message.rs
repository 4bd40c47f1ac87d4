//! What the driver says, and what it expects back.

use crate::Result;

const TEXT: &str = "hello peer world";
const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"d","version":"0"}}"#;

pub const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"d","version":"0"}}}"#;
pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    /// 2025-11-25: a handshake, and on HTTP a session for each connection.
    Legacy,
    /// 2026-07-28: every request stands alone.
    Modern,
}

pub fn call(id: usize, era: Era) -> String {
    let (comma, meta) = if era == Era::Modern { (",", META) } else { ("", "") };
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"echo","arguments":{{"text":"{TEXT}"}}{comma}{meta}}}}}"#
    )
}

pub fn check(reply: &str) -> Result<()> {
    let is_good = reply.contains(TEXT) && !reply.contains(r#""isError":true"#);
    if is_good { Ok(()) } else { Err(format!("a bad reply: {reply}").into()) }
}
