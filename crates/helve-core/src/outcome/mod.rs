//! What a call gives back: its outcome, and the events and questions on the way to it.

pub mod code;
pub(crate) mod content;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod into_outcome;
pub(crate) mod question;

use serde::{Deserialize, Serialize, ser::SerializeMap};
use serde_json::Value;

use crate::{Content, ToolError, ToolResult};

/// How a call ended. It serialises to the JSON that every host shares:
///
/// ```json
/// {"isError": false, "text": "…", "data": {}, "content": []}
/// {"isError": true, "text": "…", "error": {"code": "…", "message": "…", "ran": "no", "details": {}}}
/// ```
///
/// `omitted` (characters that the cap removed) and `dataOmitted` appear only when they apply.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub(crate) text: String,
    #[serde(default, deserialize_with = "present")]
    pub(crate) data: Option<Value>,
    #[serde(default)]
    pub(crate) content: Vec<Content>,
    #[serde(default)]
    pub(crate) error: Option<ToolError>,
    #[serde(default)]
    pub(crate) omitted: usize,
    #[serde(default)]
    pub(crate) data_omitted: bool,
    #[serde(skip)]
    pub(crate) job: Option<String>,
    #[serde(skip)]
    pub(crate) interactive: bool,
}

/// `null` is data too, where the key is there.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Outcome {
    /// A success that is one text.
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A success made of blocks. Its text is that of the text blocks, joined by line breaks.
    pub fn from_content(content: impl IntoIterator<Item = Content>) -> Self {
        let mut content: Vec<_> = content.into_iter().collect();
        let text = content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n");
        if let [only] = &content[..]
            && only.as_text().is_some()
            && only.0.as_object().is_some_and(|fields| fields.len() == 2)
        {
            content.clear();
        }
        Self { text, content, ..Self::default() }
    }

    /// Adds data for programs, beside the text for the model.
    #[must_use]
    pub fn with_data(mut self, data: impl Into<Value>) -> Self {
        self.data = Some(data.into());
        self
    }

    /// Makes this a failure. The error's text replaces the text; data and other blocks stay.
    #[must_use]
    pub fn with_error(mut self, error: ToolError) -> Self {
        self.set_text(error.to_string());
        self.error = Some(error);
        self
    }

    /// Whether the call failed.
    pub fn is_error(&self) -> bool {
        self.error.is_some()
    }

    /// What the model reads.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The typed result, if there is one.
    pub fn data(&self) -> Option<&Value> {
        self.data.as_ref()
    }

    /// The id of the job that the call goes on as, if this is not its outcome yet. No tool's own
    /// data can set it.
    pub fn job(&self) -> Option<&str> {
        self.job.as_deref()
    }

    /// Whether that job was started by its handler, to be read and written to.
    #[doc(hidden)]
    pub fn __is_interactive_job(&self) -> bool {
        self.interactive
    }

    /// The data, or else the text read as JSON, as a `T`.
    ///
    /// # Errors
    /// The call's own error, or `invalid_output` if the result is no `T`.
    pub fn parse<T: serde::de::DeserializeOwned>(&self) -> ToolResult<T> {
        self.as_result()?;
        match &self.data {
            Some(data) => T::deserialize(data),
            None => serde_json::from_str(&self.text),
        }
        .map_err(|error| {
            let error = crate::text::shorten(&error.to_string(), 200);
            ToolError::new(code::INVALID_OUTPUT, format!("the result has another shape: {error}."))
        })
    }

    /// The failure, if the call failed.
    pub fn error(&self) -> Option<&ToolError> {
        self.error.as_ref()
    }

    /// Every block in order, the text ones too. Empty when the result is one plain text.
    pub fn content(&self) -> &[Content] {
        &self.content
    }

    /// The JSON of each block that is not text, to be changed in place.
    #[doc(hidden)]
    pub fn media_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.content.iter_mut().filter(|block| block.as_text().is_none()).map(|block| &mut block.0)
    }

    /// Whether any block is not text.
    #[doc(hidden)]
    pub fn has_media(&self) -> bool {
        self.content.iter().any(|block| block.as_text().is_none())
    }

    /// How many characters the result limit removed.
    pub fn omitted(&self) -> usize {
        self.omitted
    }

    /// Whether data was dropped for being over the result limit.
    pub fn is_data_omitted(&self) -> bool {
        self.data_omitted
    }

    /// This outcome as a `Result`, for `?` on a nested call.
    ///
    /// # Errors
    /// The call's error. It no longer says whether a handler ran, since that was true of the
    /// nested call and not of the one that returns it.
    pub fn as_result(&self) -> ToolResult<&Self> {
        let Some(error) = &self.error else { return Ok(self) };
        let mut error = error.clone();
        error.0.ran = None;
        Err(error)
    }

    /// Replaces the text, folding the text blocks into one where the first stood.
    pub(crate) fn set_text(&mut self, text: String) {
        let first = self.content.iter().position(|block| block.as_text().is_some()).unwrap_or(0);
        self.content.retain(|block| block.as_text().is_none());
        if !self.content.is_empty() && !text.is_empty() {
            self.content.insert(first, Content::text(&*text));
        }
        self.text = text;
    }
}

impl From<ToolError> for Outcome {
    fn from(error: ToolError) -> Self {
        Self::default().with_error(error)
    }
}

impl Serialize for Outcome {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("isError", &self.is_error())?;
        map.serialize_entry("text", &self.text)?;
        if let Some(error) = &self.error {
            map.serialize_entry("error", error)?;
        }
        if let Some(data) = &self.data {
            map.serialize_entry("data", data)?;
        }
        if self.has_media() {
            map.serialize_entry("content", &self.content)?;
        }
        if self.omitted > 0 {
            map.serialize_entry("omitted", &self.omitted)?;
        }
        if self.data_omitted {
            map.serialize_entry("dataOmitted", &true)?;
        }
        map.end()
    }
}
