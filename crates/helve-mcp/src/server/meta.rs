//! What a request says about itself in `_meta`.

use std::borrow::Cow;

use helve_core::Level;
use helve_core::text::quote;
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;

use super::message::{Id, Params, invalid_params, string};
use super::revision::Revision;

/// Many times what naming every kind of block takes.
const CONTENT_TYPES_BYTES: usize = 1024;

#[derive(Debug, Default, Deserialize)]
pub(super) struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<&'a RawValue>,
    #[serde(borrow, rename = "io.modelcontextprotocol/clientCapabilities")]
    pub(super) capabilities: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    pub(super) log_level: Option<Level>,
    #[serde(borrow, rename = "progressToken")]
    progress_token: Option<&'a RawValue>,
    #[serde(rename = "helve/sessionId")]
    pub(super) session_id: Option<String>,
    /// The only kinds of block that the client can show.
    #[serde(default, rename = "helve/contentTypes", deserialize_with = "short_list")]
    pub(super) content_types: Option<Vec<String>>,
}

impl<'a> Meta<'a> {
    pub(super) fn new(raw: Option<&'a RawValue>) -> Result<Self, ErrorData> {
        if raw.is_none() { Ok(Self::default()) } else { Params(raw).read("_meta") }
    }

    /// The `_meta` among a request's parameters.
    pub(super) fn of(params: Params<'a>) -> Result<Self, ErrorData> {
        #[derive(Deserialize)]
        struct WithMeta<'a> {
            #[serde(borrow, rename = "_meta")]
            meta: Option<&'a RawValue>,
        }
        Self::new(params.read::<WithMeta>("params")?.meta)
    }

    pub(super) fn version(&self) -> Option<Cow<'a, str>> {
        self.version.and_then(string)
    }

    pub(super) fn progress_token(&self) -> Option<Id> {
        self.progress_token.and_then(Id::new)
    }

    /// The revision that the request is in: the one it names, or else the one `negotiated` by `initialize`.
    pub(super) fn revision(&self, negotiated: Option<Revision>) -> Result<Revision, ErrorData> {
        let Some(name) = self.version() else {
            return negotiated.ok_or_else(|| {
                invalid_params(
                    "\"_meta\" must hold io.modelcontextprotocol/protocolVersion and \
                     io.modelcontextprotocol/clientCapabilities. Before revision 2026-07-28, send initialize first",
                )
            });
        };
        let revision = Revision::named(&name).ok_or_else(|| unsupported(&name))?;
        let stands_alone = revision.is_modern() || negotiated.is_none();
        if stands_alone && !self.capabilities.is_some_and(|raw| raw.get().starts_with('{')) {
            return Err(invalid_params(
                "\"_meta\" must hold io.modelcontextprotocol/clientCapabilities, an object",
            ));
        }
        Ok(revision)
    }
}

/// Measured as text, since a list of millions of empty strings would take ten times its size.
fn short_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    let json = <&RawValue>::deserialize(deserializer)?.get();
    if json.len() > CONTENT_TYPES_BYTES {
        let why = format!("helve/contentTypes is over its limit of {CONTENT_TYPES_BYTES} bytes");
        return Err(D::Error::custom(why));
    }
    serde_json::from_str(json)
        .map_err(|_| D::Error::custom("helve/contentTypes must be an array of strings"))
}

pub(super) fn unsupported(version: &str) -> ErrorData {
    ErrorData::new(
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
        format!("Unsupported protocol version {}.", quote(version)),
        Some(json!({ "requested": version, "supported": Revision::ALL.map(Revision::version) })),
    )
}
