//! What a server may ask of its client.

use helve_core::text::sanitize_text;
use helve_core::{Context, Limits};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::RpcError;

/// Names a request to open a URL, before 2026-07-28.
pub(crate) const ELICITATION_ID: &str = "elicitationId";
#[cfg(feature = "client")]
pub(crate) const URL_COMPLETE: &str = "notifications/elicitation/complete";
pub(crate) const ROOTS_CHANGED: &str = "notifications/roots/list_changed";

/// A kind of [`InputRequest`]. A client declares which kinds it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InputKind {
    /// A form for the user: `elicitation/create`.
    Form,
    /// A reply from the client's model: `sampling/createMessage`.
    Sampling,
    /// The client's root directories: `roots/list`.
    Roots,
    /// An address for the user to open: `elicitation/create` in the mode `url`.
    Url,
}

impl InputKind {
    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Form | Self::Url => "elicitation/create",
            Self::Sampling => "sampling/createMessage",
            Self::Roots => "roots/list",
        }
    }

    /// Whether `response` has the shape of a result of this kind.
    pub(crate) fn fits(self, response: &Value) -> bool {
        let content = &response["content"];
        match self {
            Self::Form | Self::Url => {
                matches!(response["action"].as_str(), Some("accept" | "decline" | "cancel"))
                    && (content.is_null() || content.is_object())
            }
            Self::Sampling => content.is_object() || content.is_array(),
            Self::Roots => response["roots"].is_array(),
        }
    }
}

/// One thing that a server asks of its client: through a [`Peer`](crate::Peer), or of a client's handler.
#[derive(Clone, Debug, PartialEq)]
pub struct InputRequest {
    pub(crate) kind: InputKind,
    pub(crate) params: Value,
}

impl InputRequest {
    /// A form, given as the JSON Schema of a flat object. The response has `action`, and `content` if that is `accept`.
    pub fn form(message: impl AsRef<str>, schema: Value) -> Self {
        let message = sanitize_text(message.as_ref());
        Self {
            kind: InputKind::Form,
            params: json!({ "message": message, "requestedSchema": schema }),
        }
    }

    /// A reply from the client's model. `params` are MCP's, with `messages` and `maxTokens`. The response has `content`.
    pub fn sampling(params: Value) -> Self {
        Self { kind: InputKind::Sampling, params }
    }

    /// The client's root directories. The response has `roots`.
    pub fn roots() -> Self {
        Self { kind: InputKind::Roots, params: json!({}) }
    }

    /// An address for the user to open in a browser. The response has `action`.
    pub fn url(message: impl AsRef<str>, url: impl Into<String>) -> Self {
        let (message, url) = (sanitize_text(message.as_ref()), url.into());
        Self {
            kind: InputKind::Url,
            params: json!({ "mode": "url", "message": message, "url": url }),
        }
    }

    /// A server's request, if it is of a known kind.
    #[cfg(feature = "client")]
    pub(crate) fn read(method: &str, params: Value) -> Option<Self> {
        let mut params = if params.is_object() { params } else { json!({}) };
        if let Value::Object(params) = &mut params {
            // These speak of the connection that the request came on.
            params.retain(|key, _| key != "_meta" && key != "task");
        }
        let message = params["message"].as_str().unwrap_or_default().to_owned();
        Some(match (method, params["mode"].as_str()) {
            ("roots/list", _) => Self::roots(),
            ("sampling/createMessage", _) => Self::sampling(params),
            ("elicitation/create", None | Some("form")) => {
                let form = Some(params["requestedSchema"].take()).filter(Value::is_object);
                Self::form(
                    message,
                    form.unwrap_or_else(|| json!({"type": "object", "properties": {}})),
                )
            }
            ("elicitation/create", Some("url")) => {
                let mut request = Self::url(message, params["url"].as_str()?);
                if let Some(id) = params[ELICITATION_ID].as_str() {
                    request.params[ELICITATION_ID] = id.into();
                }
                request
            }
            _ => return None,
        })
    }

    /// Its parameters, as MCP names them.
    pub fn params(&self) -> &Value {
        &self.params
    }

    /// Its kind.
    pub fn kind(&self) -> InputKind {
        self.kind
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({ "method": self.kind.method(), "params": self.params })
    }

    pub(crate) fn redact(&mut self, context: &Context) {
        let mut values = vec![&mut self.params];
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => *text = context.redact(text),
                Value::Array(items) => values.extend(items),
                Value::Object(members) => values.extend(members.values_mut()),
                _ => {}
            }
        }
    }
}

/// Reads what a client answered, unless that would take more memory than a call's arguments may.
pub(crate) fn read(raw: &RawValue, limits: &Limits) -> Result<Value, String> {
    // Every value but the first follows one of these.
    if memchr::memchr3_iter(b',', b'[', b'{', raw.get().as_bytes()).count() > limits.values {
        return Err(format!("holds more than the limit of {} values", limits.values));
    }
    helve_core::__private::read_arguments(raw.get())
        .map_err(|error| format!("cannot be read: {error}"))
}

/// Reads a request's `inputResponses`.
pub(crate) fn responses(raw: &RawValue, limits: &Limits) -> Result<Map<String, Value>, RpcError> {
    match read(raw, limits) {
        Ok(Value::Object(responses)) => Ok(responses),
        Ok(_) => Err(RpcError::invalid_params(r#""inputResponses" must be an object"#)),
        Err(why) => Err(RpcError::invalid_params(format_args!(r#""inputResponses" {why}"#))),
    }
}
