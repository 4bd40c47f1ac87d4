use std::{error::Error, fmt};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{code, text};

/// How many causes of a foreign error reach the message.
const MAX_CAUSES: usize = 5;

/// What a fallible handler returns.
pub type ToolResult<T> = Result<T, ToolError>;

/// Whether a failed call's handler ran, which tells a caller if a retry is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ran {
    /// The handler never started.
    No,
    /// The handler ran to its end.
    Yes,
    /// The handler started, and how far it got is unknown.
    Maybe,
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::No => "no",
            Self::Yes => "yes",
            Self::Maybe => "maybe",
        })
    }
}

/// A failure that the model reads as `code: message`.
///
/// Any error converts into one with the code `failed`, so `?` works in a handler. For that reason
/// it does not implement [`Error`] itself; [`into_std`](Self::into_std) gives a value that does.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolError(pub(crate) Box<Fields>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fields {
    pub(crate) code: String,
    pub(crate) message: String,
    /// Unset until the pipeline, which knows, fills it in.
    #[serde(default, serialize_with = "ran_or_yes")]
    pub(crate) ran: Option<Ran>,
    #[serde(default)]
    pub(crate) details: Map<String, Value>,
    #[serde(skip)]
    pub(crate) from_handler: Mark,
}

/// A fact that is no part of an error's JSON, and so none of its equality.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark(pub(crate) bool);

impl PartialEq for Mark {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

fn ran_or_yes<S: serde::Serializer>(ran: &Option<Ran>, serializer: S) -> Result<S::Ok, S::Error> {
    ran.unwrap_or(Ran::Yes).serialize(serializer)
}

impl ToolError {
    /// An error with one of [`code`]'s codes, or a code of the tool's own.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self(Box::new(Fields {
            code,
            message,
            ran: None,
            details: Map::new(),
            from_handler: Mark(false),
        }))
    }

    /// A refusal by the pipeline: the handler never started.
    pub(crate) fn refusal(code: &str, tool: &str, reason: impl fmt::Display) -> Self {
        Self::new(code, format!("{tool} was not run; {reason}")).with_ran(Ran::No)
    }

    /// Adds a field for programs. What the model needs belongs in the message.
    #[must_use]
    pub fn with_detail(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.details.insert(key.into(), value.into());
        self
    }

    /// States whether the work was done, where the handler knows better than the pipeline.
    #[must_use]
    pub fn with_ran(mut self, ran: Ran) -> Self {
        self.0.ran = Some(ran);
        self
    }

    /// Adds a line that says how to set the secret `name`, as `missing_secret` does. Use it when a
    /// service refuses a credential.
    #[must_use]
    pub fn with_secret_guidance(mut self, name: &str) -> Self {
        self.0.message = format!("{}\n{}", self.0.message, secret_guidance(name));
        self
    }

    /// The code, such as `invalid_input`.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// The text after the code.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the handler ran.
    pub fn ran(&self) -> Ran {
        self.0.ran.unwrap_or(Ran::Yes)
    }

    /// Whether the tool's handler returned this error, for a host that must not take a handler's
    /// `busy` or `unknown_tool` for the pipeline's.
    #[doc(hidden)]
    pub fn is_from_handler(&self) -> bool {
        self.0.from_handler.0
    }

    /// The fields for programs.
    pub fn details(&self) -> &Map<String, Value> {
        &self.0.details
    }

    /// This error as a standard one, for `?` outside a handler.
    pub fn into_std(self) -> Box<dyn Error + Send + Sync> {
        self.to_string().into()
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.code, self.0.message)
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolError")
            .field("code", &self.0.code)
            .field("message", &self.0.message)
            .field("ran", &self.ran())
            .field("details", &self.0.details)
            .finish()
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        let error = error.into();
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()).take(MAX_CAUSES)
        {
            let cause = text::sanitize_line(&cause.to_string());
            // Many errors already repeat their source in their own text.
            if !message.contains(&cause) {
                message.push_str("\nCaused by: ");
                message.push_str(&cause);
            }
        }
        Self::new(code::FAILED, message)
    }
}

pub(crate) fn secret_guidance(name: &str) -> String {
    format!(
        "Ask the user to set {} in the environment of this program, then restart it. Do not ask \
         for the value in the conversation.",
        text::shorten(name, 80)
    )
}
