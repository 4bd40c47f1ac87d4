//! Each provider's call and text result, as its SDK's types give them.

use helve::{Value, json};

pub(crate) const TARGETS: [&str; 6] =
    ["openai", "openai-chat", "anthropic", "gemini", "gemini-openapi", "bedrock"];

pub(crate) fn call(target: &str, id: &str, name: &str, arguments: &Value) -> Value {
    let text = arguments.to_string();
    match target {
        "openai" => json!({
            "type": "function_call", "id": "item", "call_id": id, "name": name, "arguments": text,
        }),
        "openai-chat" => {
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": text}})
        }
        "anthropic" => json!({"type": "tool_use", "id": id, "name": name, "input": arguments}),
        "bedrock" => json!({"toolUse": {"toolUseId": id, "name": name, "input": arguments}}),
        _ => json!({"functionCall": {"id": id, "name": name, "args": arguments}}),
    }
}

pub(crate) fn result(target: &str, id: &str, name: &str, text: &str, is_error: bool) -> Value {
    match target {
        "openai" => json!({"type": "function_call_output", "call_id": id, "output": text}),
        "openai-chat" => json!({"role": "tool", "tool_call_id": id, "content": text}),
        "anthropic" => {
            json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error})
        }
        "bedrock" => {
            let status = if is_error { "error" } else { "success" };
            json!({"toolResult": {"toolUseId": id, "content": [{"text": text}], "status": status}})
        }
        _ => {
            let key = if is_error { "error" } else { "output" };
            json!({"functionResponse": {"id": id, "name": name, "response": {key: text}}})
        }
    }
}
