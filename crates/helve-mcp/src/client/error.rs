//! Why a server gave no outcome.

use std::fmt;
use std::time::Duration;

use helve_core::__private::Redactor;
use helve_core::{Keep, Ran, ToolError, code, text};
use serde_json::Value;

use crate::protocol::RpcError;

/// How much of a server's own error message is kept.
const MESSAGE_CHARS: usize = 4_000;

/// The codes with which a server turns a request away before it acts on it.
const REFUSALS: [i64; 7] = [
    RpcError::PARSE_ERROR,
    RpcError::INVALID_REQUEST,
    RpcError::METHOD_NOT_FOUND,
    RpcError::INVALID_PARAMS,
    RpcError::HEADER_MISMATCH,
    RpcError::MISSING_CAPABILITY,
    RpcError::UNSUPPORTED_VERSION,
];

/// The kinds of [`ClientError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The endpoint or the request cannot be sent as it is.
    Invalid,
    /// The program would not start, or the address could not be reached.
    Unreachable,
    /// The server wants credentials, or refused those it got.
    Unauthorized,
    /// The server answered with another HTTP error.
    Http,
    /// The server answered with a JSON-RPC error.
    Rpc,
    /// The server's answer is not valid MCP.
    Protocol,
    /// The server exited, or the connection or the session ended.
    Closed,
    /// The deadline passed.
    Timeout,
    /// A message, a listing or the rounds of input went over a limit.
    Limit,
    /// The server lists no such tool.
    NotFound,
    /// The server needs input that this call cannot give.
    InputRequired,
    /// The server cancelled the task that ran the call.
    Cancelled,
}

/// A failure to connect, to list, or to get a call's outcome. A tool's own failure is an outcome.
///
/// Where a program went wrong, the message ends with its last lines of standard error, and with
/// whatever it wrote to standard output that was not MCP. The endpoint's secrets are redacted.
#[derive(Clone, Debug)]
pub struct ClientError(Box<Fields>);

#[derive(Clone, Debug)]
struct Fields {
    kind: ErrorKind,
    message: String,
    ran: Ran,
    status: Option<u16>,
    rpc: Option<(i64, Value)>,
    /// The `WWW-Authenticate` header that OAuth could not answer.
    challenge: Option<String>,
}

impl ClientError {
    /// An error that came before any tool ran. `message` is a sentence that starts in lower case.
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Fields {
            kind,
            message,
            ran: Ran::No,
            status: None,
            rpc: None,
            challenge: None,
        }))
    }

    /// An error after the request was sent.
    pub(super) fn midway(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::new(kind, message).with_ran(Ran::Maybe)
    }

    pub(super) fn too_large(limit: usize) -> Self {
        let message = format!("the server's reply is over the limit of {limit} bytes a message.");
        Self::midway(ErrorKind::Limit, message)
    }

    /// From the `error` member of a response.
    pub(super) fn rpc(mut error: Value, redactor: &Redactor) -> Self {
        let code = error["code"].as_i64().unwrap_or_default();
        redactor.redact_value(&mut error);
        let said = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
        // Sanitising may join the halves of a secret.
        let mut said = text::sanitize_text(&said);
        redactor.redact_text(&mut said);
        let said = text::cap(&said, MESSAGE_CHARS, Keep::Head).into_text();
        let message = format!("the server answered with error {code}: {said}");
        let ran = if REFUSALS.contains(&code) { Ran::No } else { Ran::Maybe };
        let mut this = Self::new(ErrorKind::Rpc, message).with_ran(ran);
        this.0.rpc = Some((code, error.get_mut("data").map(Value::take).unwrap_or_default()));
        this
    }

    pub(crate) fn with_ran(mut self, ran: Ran) -> Self {
        self.0.ran = ran;
        self
    }

    pub(super) fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    pub(super) fn with_challenge(mut self, header: Option<String>) -> Self {
        self.0.challenge = header;
        self
    }

    pub(super) fn challenge(&self) -> Option<&str> {
        self.0.challenge.as_deref()
    }

    /// Adds `lines` under a heading, if there are any.
    pub(super) fn quoting(mut self, heading: &str, lines: &[String]) -> Self {
        if !lines.is_empty() {
            self.0.message = format!("{}\n{heading}\n  {}", self.0.message, lines.join("\n  "));
        }
        self
    }

    /// Whether the same request may fare better later, on a connection that is still open.
    pub(crate) fn is_transient(&self) -> bool {
        match (self.0.status, self.0.kind) {
            (Some(408 | 429 | 500..=599), _) => true,
            (None, ErrorKind::Unreachable | ErrorKind::Closed) => true,
            _ => self.rpc_code() == Some(RpcError::INTERNAL_ERROR),
        }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the tool ran. A retry is safe only after [`Ran::No`].
    pub fn ran(&self) -> Ran {
        self.0.ran
    }

    /// The HTTP status, if the server answered with one that is an error.
    pub fn http_status(&self) -> Option<u16> {
        self.0.status
    }

    /// The code of a JSON-RPC error.
    pub fn rpc_code(&self) -> Option<i64> {
        self.0.rpc.as_ref().map(|(code, _)| *code)
    }

    /// The data of a JSON-RPC error.
    pub fn rpc_data(&self) -> Option<&Value> {
        self.0.rpc.as_ref().map(|(_, data)| data).filter(|data| !data.is_null())
    }

    /// This failure with the nearest of Helve's codes, for a handler that relays a call.
    pub fn to_tool_error(&self) -> ToolError {
        let code = match self.kind() {
            ErrorKind::Timeout => code::TIMEOUT,
            ErrorKind::Cancelled => code::ABORTED,
            ErrorKind::NotFound => code::UNKNOWN_TOOL,
            ErrorKind::InputRequired => code::DENIED,
            ErrorKind::Rpc if self.rpc_code() == Some(RpcError::INVALID_PARAMS) => {
                code::INVALID_INPUT
            }
            ErrorKind::Rpc | ErrorKind::Protocol | ErrorKind::Limit | ErrorKind::Invalid => {
                code::FAILED
            }
            ErrorKind::Unreachable
            | ErrorKind::Unauthorized
            | ErrorKind::Http
            | ErrorKind::Closed => code::UNAVAILABLE,
        };
        ToolError::new(code, &self.0.message).with_ran(self.ran())
    }
}

impl fmt::Display for ClientError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for ClientError {}

pub(super) fn refused(message: impl Into<String>) -> ClientError {
    ClientError::new(ErrorKind::Unauthorized, message)
}

/// A time as errors show it.
pub(super) fn seconds(time: Duration) -> String {
    format!("{} s", time.as_millis() as f64 / 1000.0)
}
