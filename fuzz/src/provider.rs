//! A model's tool calls. The input is an array of them, which is given to every API's reader.

use std::sync::LazyLock;

use helve::providers::{Provider, Target};
use helve::{Value, json, serde_json};

use super::tools::{assert_refusal, block_on, garden};

static PROVIDERS: LazyLock<Vec<Provider>> = LazyLock::new(|| {
    Target::ALL.iter().map(|target| Provider::new(*target, &garden()).strict(true)).collect()
});

pub fn check(data: &[u8]) {
    let Ok(calls) = serde_json::from_slice::<Vec<Value>>(data) else { return };
    for provider in PROVIDERS.iter() {
        let replies = block_on(provider.answer_each(&calls, |_, call| call));
        assert_eq!(replies.len(), calls.len());
        for reply in replies {
            assert!(reply.result().is_object());
            match reply.outcome().error() {
                None => assert!(reply.is_addressed(), "a call ran, and cannot be answered"),
                Some(error) if error.code() == "refused" => {}
                Some(error) => assert_refusal(error, &["invalid_input", "unknown_tool"]),
            }
        }
    }
}

/// A well-formed call.
pub(super) fn wrap(target: Target, name: &str, arguments: &Value) -> Value {
    let text = arguments.to_string();
    match target {
        Target::OpenAi => json!({"call_id": "1", "name": name, "arguments": text}),
        Target::OpenAiChat => json!({"id": "1", "function": {"name": name, "arguments": text}}),
        Target::Anthropic => json!({"id": "1", "name": name, "input": arguments}),
        Target::Bedrock => json!({"toolUse": {"toolUseId": "1", "name": name, "input": arguments}}),
        _ => json!({"functionCall": {"name": name, "args": arguments}}),
    }
}
