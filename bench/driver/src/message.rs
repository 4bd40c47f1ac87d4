//! What the driver says, and what it expects back.

use serde_json::Value;

use crate::Result;

const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"d","version":"0"}}"#;
const STOPS: &str = r#"[{"stop":"pickup","minutes":30},{"stop":"delivery","minutes":45},{"stop":"pickup","minutes":15},{"stop":"delivery","minutes":60},{"stop":"delivery","minutes":20}]"#;

pub const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"d","version":"0"}}}"#;
pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    /// 2025-11-25: a handshake, and on HTTP a session for each connection.
    Legacy,
    /// 2026-07-28: every request stands alone.
    Modern,
}

pub fn list(era: Era) -> String {
    let meta = if era == Era::Modern { META } else { "" };
    format!(r#"{{"jsonrpc":"2.0","id":"list","method":"tools/list","params":{{{meta}}}}}"#)
}

/// A call of `route`, or of a tool that echoes. The id is in the arguments, so no two answers are alike.
pub fn call(tool: &str, id: usize, era: Era) -> String {
    let (comma, meta) = if era == Era::Modern { (",", META) } else { ("", "") };
    let arguments = match tool {
        "route" => format!(r#"{{"load_id":"L{id}","stops":{STOPS},"note":"fragile"}}"#),
        _ => format!(r#"{{"text":"hello peer {id}"}}"#),
    };
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}{comma}{meta}}}}}"#
    )
}

/// The id of the call that `reply` answers rightly. It searches the text, so that the driver takes
/// little of the processor.
pub fn check(tool: &str, reply: &str) -> Result<usize> {
    let after = |key: &str, end: fn(char) -> bool| reply.split_once(key)?.1.split(end).next();
    let id = after(r#""id":"#, |c| !c.is_ascii_digit()).and_then(|id| id.parse().ok());
    let text = after(r#""text":""#, |c| c == '"');
    id.filter(|id| text == Some(&answer(tool, *id)) && !reply.contains(r#""isError":true"#))
        .ok_or_else(|| format!("a bad reply: {reply}").into())
}

/// As [`check`], and parses the reply too.
pub fn check_fully(tool: &str, reply: &str) -> Result<usize> {
    let (id, parsed) = (check(tool, reply)?, serde_json::from_str::<Value>(reply)?);
    let is_good = parsed["id"] == id && parsed["result"]["content"][0]["text"] == answer(tool, id);
    if is_good { Ok(id) } else { Err(format!("a bad reply: {reply}").into()) }
}

fn answer(tool: &str, id: usize) -> String {
    match tool {
        "route" => format!("L{id}: 2 pickups, 170 min fragile"),
        _ => format!("hello peer {id}"),
    }
}
