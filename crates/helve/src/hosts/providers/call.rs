//! A provider's tool call, read off the wire.
//!
//! Arguments stay text here, so that ones too deep or too many to parse cost only their own call.

use helve_core::__private::{count_values, read_arguments};
use helve_core::text::{quote, shorten};
use helve_core::{Ran, ToolError, Value, code};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Target;

/// What a result must repeat of its call. Either may be missing from a malformed one.
#[derive(Default)]
pub(super) struct Address {
    pub(super) id: Option<String>,
    pub(super) name: Option<String>,
}

impl Address {
    /// Whether the provider could tell which call a result with this address answers.
    pub(super) fn is_complete(&self, target: Target) -> bool {
        if layout(target).needs_id { self.id.is_some() } else { self.name.is_some() }
    }
}

/// A well-formed call, with its name and keys as the model wrote them.
pub(super) struct Request {
    pub(super) name: String,
    /// Meant as JSON, though it may not be.
    pub(super) arguments: String,
}

/// The keys that matter, in any provider's call and at either of its levels.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields<'a> {
    #[serde(borrow)]
    r#type: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    #[serde(rename = "call_id")]
    call_id: Option<&'a RawValue>,
    tool_use_id: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
    args: Option<&'a RawValue>,
    function: Option<&'a RawValue>,
    /// Gemini's Python SDK writes its keys in snake case.
    #[serde(alias = "function_call")]
    function_call: Option<&'a RawValue>,
    tool_use: Option<&'a RawValue>,
}

impl<'a> Fields<'a> {
    /// `what` names the value in an error.
    fn read(value: Option<&'a RawValue>, what: &str) -> Result<Self, String> {
        match value.map(RawValue::get) {
            None => Err(format!("{what} is missing")),
            Some(text) if !text.starts_with('{') => Err(format!("{what} is not an object")),
            Some(text) => serde_json::from_str(text).map_err(|error| error.to_string()),
        }
    }
}

/// How one provider writes a call.
struct Layout {
    shape: &'static str,
    /// The `type` of a call that is ours to run.
    kind: Option<&'static str>,
    id_key: &'static str,
    needs_id: bool,
    /// Whether arguments are JSON inside a string.
    is_quoted: bool,
}

fn layout(target: Target) -> Layout {
    let (shape, kind, id_key) = match target {
        Target::OpenAi => (
            r#"{"type": "function_call", "call_id", "name", "arguments"}"#,
            Some("function_call"),
            "call_id",
        ),
        Target::OpenAiChat => (
            r#"{"id", "type": "function", "function": {"name", "arguments"}}"#,
            Some("function"),
            "id",
        ),
        Target::Anthropic => {
            (r#"{"type": "tool_use", "id", "name", "input"}"#, Some("tool_use"), "id")
        }
        Target::Gemini | Target::GeminiOpenApi => {
            (r#"{"functionCall": {"name", "args"}}"#, None, "id")
        }
        Target::Bedrock => (r#"{"toolUse": {"toolUseId", "name", "input"}}"#, None, "toolUseId"),
    };
    Layout {
        shape,
        kind,
        id_key,
        needs_id: !matches!(target, Target::Gemini | Target::GeminiOpenApi),
        is_quoted: matches!(target, Target::OpenAi | Target::OpenAiChat),
    }
}

/// As much of the address as the call has, and the request or what is wrong with it.
pub(super) fn read(target: Target, call: &RawValue) -> (Address, Result<Request, ToolError>) {
    let mut address = Address::default();
    let request = read_into(&mut address, target, call).map_err(|fault| {
        let (fault, shape) = (shorten(&fault, 200), layout(target).shape);
        let message = format!("the tool call is malformed: {fault}. A call has the form {shape}.");
        ToolError::new(code::INVALID_INPUT, message).with_ran(Ran::No)
    });
    (address, request)
}

fn read_into(address: &mut Address, target: Target, call: &RawValue) -> Result<Request, String> {
    let layout = layout(target);
    let outer = Fields::read(Some(call), "it")?;
    let (id, name, arguments) = match target {
        Target::OpenAi => (outer.call_id, outer.name, outer.arguments),
        Target::Anthropic => (outer.id, outer.name, outer.input),
        Target::OpenAiChat => {
            address.id = string(outer.id, layout.id_key).ok();
            let inner = Fields::read(outer.function, r#""function""#)?;
            (outer.id, inner.name, inner.arguments)
        }
        Target::Gemini | Target::GeminiOpenApi => {
            let inner = Fields::read(outer.function_call, r#""functionCall""#)?;
            (inner.id, inner.name, inner.args)
        }
        Target::Bedrock => {
            let inner = Fields::read(outer.tool_use, r#""toolUse""#)?;
            (inner.tool_use_id, inner.name, inner.input)
        }
    };
    let (read_id, name) = (string(id, layout.id_key), string(name, "name"));
    *address = Address { id: read_id.clone().ok(), name: name.clone().ok() };

    // A call of another type, such as `server_tool_use`, is the provider's own to run.
    if let (Some(expected), Some(_)) = (layout.kind, outer.r#type) {
        let kind = string(outer.r#type, "type")?;
        if kind != expected {
            return Err(format!("its type is {}", quote(&kind)));
        }
    }
    if layout.needs_id || id.is_some() {
        read_id?;
    }
    let arguments = match arguments.map(RawValue::get) {
        Some(text) if layout.is_quoted && text.starts_with('"') => string(arguments, "arguments")?,
        text => text.unwrap_or("{}").to_owned(),
    };
    Ok(Request { name: name?, arguments })
}

fn string(value: Option<&RawValue>, key: &str) -> Result<String, String> {
    let value = value.ok_or_else(|| format!("\"{key}\" is missing"))?;
    serde_json::from_str(value.get()).map_err(|_| format!("\"{key}\" is not a valid string"))
}

/// The arguments as a value, unless they are not JSON or have more than `most` values. Such text
/// goes to the pipeline as it is, to be refused in the pipeline's words.
pub(super) fn parse(arguments: &str, most: usize) -> Option<Value> {
    let arguments = arguments.trim_start_matches('\u{feff}');
    (count_values(arguments) <= most).then(|| read_arguments(arguments).ok())?
}
