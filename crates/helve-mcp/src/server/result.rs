//! An outcome in MCP's dialect.

use std::borrow::Cow;

use helve_core::{Content, Outcome, Ran, ToolError, Toolset, code};
use rmcp::ErrorData;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::handshake::ServerInfo;
use super::message::Id;
use super::outbox;
use super::revision::Revision;

/// The answer to request `id`. `structured` says that the client was shown an output schema for the tool. A block
/// that is not of `kinds`, where the client named some, becomes text that describes it.
pub(super) fn answer(
    id: &Id,
    outcome: &Outcome,
    toolset: &Toolset,
    revision: Revision,
    structured: bool,
    kinds: Option<&[String]>,
) -> Vec<u8> {
    match shape(outcome, toolset, revision, structured, kinds) {
        Ok(result) => outbox::success(id, &result),
        Err(error) => outbox::failure(Some(id), &error),
    }
}

pub(crate) fn shape<'a>(
    outcome: &'a Outcome,
    toolset: &'a Toolset,
    revision: Revision,
    structured: bool,
    kinds: Option<&'a [String]>,
) -> Result<impl Serialize + 'a, ErrorData> {
    if let Some(error) =
        outcome.error().filter(|error| error.code() == code::UNKNOWN_TOOL && error.ran() == Ran::No)
    {
        let error = ErrorData::invalid_params(
            outcome.text().to_owned(),
            Some(json!({ "helve/error": error })),
        );
        return Err(error);
    }
    // Some hosts show the model `structuredContent` alone, so only data that stands for the whole result goes there.
    // An error's data does not fit the schema, and clients check.
    let structured = structured && !outcome.is_error();
    let result = CallResult {
        result_type: revision.is_modern().then_some("complete"),
        content: Blocks { outcome, revision, kinds },
        structured_content: outcome.data().filter(|_| structured),
        is_error: outcome.is_error(),
        meta: ResultMeta {
            data: outcome.data().filter(|_| !structured),
            error: outcome.error(),
            omitted: Some(outcome.omitted()).filter(|&characters| characters > 0),
            data_omitted: outcome.is_data_omitted(),
            server: revision.is_modern().then(|| ServerInfo::of(toolset)),
        },
    };
    Ok(result)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CallResult<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    result_type: Option<&'static str>,
    content: Blocks<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<&'a Value>,
    is_error: bool,
    #[serde(rename = "_meta", skip_serializing_if = "ResultMeta::is_empty")]
    meta: ResultMeta<'a>,
}

#[derive(Serialize)]
struct ResultMeta<'a> {
    #[serde(rename = "helve/data", skip_serializing_if = "Option::is_none")]
    data: Option<&'a Value>,
    #[serde(rename = "helve/error", skip_serializing_if = "Option::is_none")]
    error: Option<&'a ToolError>,
    #[serde(rename = "helve/omitted", skip_serializing_if = "Option::is_none")]
    omitted: Option<usize>,
    #[serde(rename = "helve/dataOmitted", skip_serializing_if = "std::ops::Not::not")]
    data_omitted: bool,
    #[serde(
        rename = "io.modelcontextprotocol/serverInfo",
        skip_serializing_if = "Option::is_none"
    )]
    server: Option<ServerInfo<'a>>,
}

impl ResultMeta<'_> {
    fn is_empty(&self) -> bool {
        matches!(
            self,
            Self { data: None, error: None, omitted: None, data_omitted: false, server: None }
        )
    }
}

struct Blocks<'a> {
    outcome: &'a Outcome,
    revision: Revision,
    kinds: Option<&'a [String]>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Block<'a> {
    Text {
        text: Cow<'a, str>,
    },
    #[serde(untagged)]
    Native(&'a Content),
}

impl Serialize for Blocks<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.outcome.content() {
            [] => serializer.collect_seq([Block::Text { text: self.outcome.text().into() }]),
            blocks => serializer.collect_seq(blocks.iter().map(|block| {
                let is_wanted =
                    self.kinds.is_none_or(|all| all.iter().any(|kind| kind == block.kind()));
                if is_wanted && self.revision.carries_content(block.kind()) {
                    Block::Native(block)
                } else {
                    Block::Text { text: block.summary().into() }
                }
            })),
        }
    }
}
