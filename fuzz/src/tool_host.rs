//! One line of the Tool Host protocol.

use std::sync::LazyLock;

use helve::tool_host::ToolHost;
use helve::{Value, serde_json};

use super::tools::{block_on, garden};

static HOST: LazyLock<ToolHost> = LazyLock::new(|| ToolHost::new(garden()));

pub fn check(line: &[u8]) {
    let text = block_on(HOST.answer(line)).to_string();
    assert!(!text.contains(['\n', '\r']), "{text:?}");
    let reply: Value = serde_json::from_str(&text).unwrap();

    let request: Value = serde_json::from_slice(line).unwrap_or_default();
    match request["invoke_id"].as_str().filter(|id| !id.is_empty()) {
        Some(id) => assert_eq!(reply["invoke_id"], id),
        None => assert!(reply["invoke_id"].as_str().is_some_and(|id| !id.is_empty()), "{reply}"),
    }
    match (reply["ok"].as_bool(), reply.get("output"), reply["error"].as_str()) {
        (Some(true), Some(output), None) => assert!(output.is_object(), "{reply}"),
        (Some(false), None, Some(error)) => assert!(!error.starts_with("internal"), "{reply}"),
        _ => panic!("{reply}"),
    }
}
