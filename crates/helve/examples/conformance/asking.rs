//! Tools that need something of the client. Each works in both eras.

use helve::mcp::{InputKind, InputRequest, Peer};
use helve::prelude::*;
use helve::{Value, code};

/// The requests of one round, by key.
type Round = Vec<(&'static str, InputRequest)>;

pub(crate) fn all() -> Vec<Tool> {
    let name = || ("user_name", field("What is your name?", "name", "string"));
    let confirm = || ("confirm", field("Please confirm", "ok", "boolean"));
    let capital = || ("capital_question", sample("What is the capital of France?"));
    let roots = || ("client_roots", InputRequest::roots());
    let colour = ("step2", field("What is your favourite colour?", "color", "string"));
    vec![
        test_sampling_tool(),
        test_elicitation_tool(),
        test_input_required_result_capabilities_tool(),
        test_input_required_result_request_state_tool(),
        asks("test_elicitation_sep1034_defaults", vec![vec![("form", defaults())]]),
        asks("test_elicitation_sep1330_enums", vec![vec![("form", enums())]]),
        asks("test_missing_capability", vec![vec![capital()]]),
        asks("test_streaming_elicitation", vec![vec![name()]]),
        asks("test_input_required_result_elicitation", vec![vec![name()]]),
        asks("test_input_required_result_sampling", vec![vec![capital()]]),
        asks("test_input_required_result_list_roots", vec![vec![roots()]]),
        asks("test_input_required_result_multiple_inputs", vec![vec![name(), capital(), roots()]]),
        asks("test_input_required_result_multi_round", vec![vec![name()], vec![colour]]),
        asks("test_input_required_result_tampered_state", vec![vec![confirm()]]),
    ]
}

/// A tool that puts each round to the client in turn, and returns the answers.
fn asks(name: &str, rounds: Vec<Round>) -> Tool {
    Tool::builder(name, Effect::Read)
        .description("Ask the client, and repeat its answers.")
        .handler(move |(): (), context: Context| {
            let rounds = rounds.clone();
            async move {
                let mut answers = Vec::new();
                for round in rounds {
                    answers.push(Value::from(peer(&context)?.request(&context, round).await?));
                }
                ToolResult::Ok(Value::from(answers))
            }
        })
}

fn peer(context: &Context) -> ToolResult<&Peer> {
    context.extension().ok_or_else(|| ToolError::new(code::UNAVAILABLE, "this needs MCP."))
}

/// Ask the client's model.
#[tool(effect = read)]
async fn test_sampling(prompt: String, context: Context) -> ToolResult<String> {
    let answers = peer(&context)?.request(&context, [("reply", sample(&prompt))]).await?;
    Ok(format!("LLM response: {}", answers["reply"]["content"]["text"]))
}

#[data]
struct Account {
    /// Your name.
    username: String,
    /// Your address.
    email: String,
}

/// Ask who the user is.
#[tool(effect = read)]
async fn test_elicitation(message: String, context: Context) -> ToolResult<String> {
    Ok(match context.ask(message).await? {
        Some(Account { username, email }) => format!("User response: {username}, {email}"),
        None => "The user declined.".to_owned(),
    })
}

#[data]
struct Consent {
    ok: bool,
}

/// Ask for consent. The second round runs only if its state is valid.
#[tool(effect = read)]
async fn test_input_required_result_request_state(context: Context) -> ToolResult<String> {
    let consent = context.ask::<Consent>("Please confirm").await?;
    Ok(format!("state-ok: {}", consent.is_some_and(|consent| consent.ok)))
}

/// Ask for whatever the client can give.
#[tool(effect = read)]
async fn test_input_required_result_capabilities(context: Context) -> ToolResult<Value> {
    let peer = peer(&context)?;
    let mut round = Vec::new();
    if peer.supports(InputKind::Form) {
        round.push(("user_name", field("What is your name?", "name", "string")));
    }
    if peer.supports(InputKind::Sampling) {
        round.push(("greeting", sample("Make up a greeting.")));
    }
    Ok(peer.request(&context, round).await?.into())
}

fn sample(text: &str) -> InputRequest {
    let message = json!({"role": "user", "content": Content::text(text)});
    InputRequest::sampling(json!({"messages": [message], "maxTokens": 100}))
}

fn field(message: &str, name: &str, kind: &str) -> InputRequest {
    let form = json!({"type": "object", "properties": {name: {"type": kind}}, "required": [name]});
    InputRequest::form(message, form)
}

fn defaults() -> InputRequest {
    let fields = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    InputRequest::form("Check your profile.", json!({"type": "object", "properties": fields}))
}

fn enums() -> InputRequest {
    let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled =
        json!([{"const": "value1", "title": "First"}, {"const": "value2", "title": "Second"}]);
    let fields = json!({
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    InputRequest::form("Choose.", json!({"type": "object", "properties": fields}))
}
