//! The APIs, and the wrapper that each puts around a declaration.

use std::fmt;
use std::str::FromStr;

use helve_core::text::quote;
use serde_json::{Value, json};

/// A model API's form of tools, calls and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// `openai`: the Responses API.
    OpenAi,
    /// `openai-chat`: Chat Completions.
    OpenAiChat,
    /// `anthropic`: the Messages API.
    Anthropic,
    /// `gemini`, with schemas in `parametersJsonSchema`.
    Gemini,
    /// `gemini-openapi`, with schemas in `parameters`, a subset of OpenAPI.
    GeminiOpenApi,
    /// `bedrock`: the Converse API.
    Bedrock,
}

impl Target {
    /// Every target.
    pub const ALL: &[Self] = &[
        Self::OpenAi,
        Self::OpenAiChat,
        Self::Anthropic,
        Self::Gemini,
        Self::GeminiOpenApi,
        Self::Bedrock,
    ];

    /// Its name on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::OpenAiChat => "openai-chat",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::GeminiOpenApi => "gemini-openapi",
            Self::Bedrock => "bedrock",
        }
    }

    /// Whether the API can hold a model to a tool's schema.
    pub fn has_strict_mode(self) -> bool {
        !matches!(self, Self::Gemini | Self::GeminiOpenApi)
    }

    /// Whether the API can search deferred tools itself.
    pub fn has_tool_search(self) -> bool {
        self.search_tool().is_some()
    }

    /// The declaration of the API's own search.
    pub(super) fn search_tool(self) -> Option<Value> {
        match self {
            Self::OpenAi => Some(json!({"type": "tool_search"})),
            Self::Anthropic => Some(
                json!({"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}),
            ),
            Self::OpenAiChat | Self::Gemini | Self::GeminiOpenApi | Self::Bedrock => None,
        }
    }

    pub(super) fn declare(self, name: &str, about: &str, schema: Value, strict: bool) -> Value {
        let mut tool = json!({"name": name, "description": about});
        match self {
            Self::OpenAi | Self::OpenAiChat => tool["parameters"] = schema,
            Self::Anthropic => tool["input_schema"] = schema,
            Self::Gemini => tool["parametersJsonSchema"] = schema,
            // It refuses an object with no properties.
            Self::GeminiOpenApi if schema.get("properties").is_none() => {}
            Self::GeminiOpenApi => tool["parameters"] = schema,
            Self::Bedrock => tool["inputSchema"] = json!({"json": schema}),
        }
        // Unless told otherwise, the Responses API makes a schema strict by rules of its own.
        if strict || matches!(self, Self::OpenAi | Self::OpenAiChat) {
            tool["strict"] = strict.into();
        }
        match (self, tool) {
            (Self::OpenAi, Value::Object(mut tool)) => {
                tool.shift_insert(0, "type".into(), "function".into());
                tool.into()
            }
            (Self::OpenAiChat, tool) => json!({"type": "function", "function": tool}),
            (Self::Bedrock, tool) => json!({"toolSpec": tool}),
            (_, tool) => tool,
        }
    }

    /// The request's `tools`.
    pub(super) fn gather(self, declarations: Vec<Value>) -> Value {
        match self {
            Self::Gemini | Self::GeminiOpenApi if !declarations.is_empty() => {
                json!([{"functionDeclarations": declarations}])
            }
            _ => declarations.into(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Target {
    type Err = ParseTargetError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().find(|target| target.as_str() == name);
        found.copied().ok_or_else(|| ParseTargetError(quote(name)))
    }
}

/// A name that is no [`Target`]'s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseTargetError(String);

impl fmt::Display for ParseTargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Target::ALL.iter().map(|target| target.as_str()).collect();
        write!(f, "{} is not a model API; choose one of {}", self.0, names.join(", "))
    }
}

impl std::error::Error for ParseTargetError {}
