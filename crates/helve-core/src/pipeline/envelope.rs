//! The arguments of `tool_call`: an envelope around a call to a deferred tool.

use serde_json::{Value, json};

use crate::{Caller, ToolError, ToolResult, Toolset, code, text};

/// Replaces a valid envelope by the arguments in it, and gives the name of the tool that they are
/// for. A name that is unknown or hidden passes, to be answered as in a direct call.
pub(crate) fn unwrap(
    toolset: &Toolset,
    own_name: &str,
    envelope: &mut Value,
    caller: Option<&Caller>,
) -> ToolResult<String> {
    let name = envelope["name"].as_str().unwrap_or_default().to_owned();
    // Otherwise a host that trusts this tool's advertised effect could be led past it.
    if toolset.entry_for(&name, caller).is_some_and(|entry| !entry.tool.is_deferred()) {
        let reason = format!("{} is not a deferred tool. Call it directly.", text::quote(&name));
        return Err(ToolError::refusal(code::INVALID_INPUT, own_name, reason));
    }
    *envelope = envelope.get_mut("arguments").map_or_else(|| json!({}), Value::take);
    Ok(name)
}

/// The envelope that [`unwrap`] would open to these.
pub(super) fn wrap(name: String, arguments: Value) -> Value {
    Value::from_iter([("name", name.into()), ("arguments", arguments)])
}
