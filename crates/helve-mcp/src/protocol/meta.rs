//! The keys of `_meta`: what a request says about itself there, and what a result does.

use std::borrow::Cow;

use helve_core::text::quote;
use helve_core::{Level, Toolset};
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::{Id, Params, Revision, RpcError, string};

pub(crate) const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
#[cfg(feature = "client")]
pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub(crate) const PROGRESS_TOKEN: &str = "progressToken";
/// Its key among the `extensions` of capabilities.
pub(crate) const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub(crate) const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// The whole of a `ToolError`, in a result's `_meta` or an error's `data`.
pub(crate) const ERROR: &str = "helve/error";
/// An outcome's data, where it cannot be `structuredContent`.
pub(crate) const DATA: &str = "helve/data";
/// In a listed tool: that it starts jobs.
pub(crate) const JOBS: &str = "helve/jobs";
pub(crate) const OMITTED: &str = "helve/omitted";
pub(crate) const DATA_OMITTED: &str = "helve/dataOmitted";

/// Many times what naming every kind of block takes.
const CONTENT_TYPES_BYTES: usize = 1024;

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<&'a RawValue>,
    #[serde(borrow, rename = "io.modelcontextprotocol/clientCapabilities")]
    pub(crate) capabilities: Option<&'a RawValue>,
    #[serde(borrow, rename = "io.modelcontextprotocol/clientInfo")]
    pub(crate) client: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    pub(crate) log_level: Option<Level>,
    #[serde(borrow, rename = "progressToken")]
    progress_token: Option<&'a RawValue>,
    #[serde(rename = "helve/sessionId")]
    pub(crate) session_id: Option<String>,
    /// The only kinds of block that the client can show.
    #[serde(default, rename = "helve/contentTypes", deserialize_with = "short_list")]
    pub(crate) content_types: Option<Vec<String>>,
}

impl<'a> Meta<'a> {
    pub(crate) fn new(raw: Option<&'a RawValue>) -> Result<Self, RpcError> {
        if raw.is_none() { Ok(Self::default()) } else { Params(raw).read("_meta") }
    }

    /// The `_meta` among a request's parameters.
    pub(crate) fn of(params: Params<'a>) -> Result<Self, RpcError> {
        #[derive(Deserialize)]
        struct WithMeta<'a> {
            #[serde(borrow, rename = "_meta")]
            meta: Option<&'a RawValue>,
        }
        Self::new(params.read::<WithMeta>("params")?.meta)
    }

    pub(crate) fn version(&self) -> Option<Cow<'a, str>> {
        self.version.and_then(string)
    }

    pub(crate) fn progress_token(&self) -> Option<Id> {
        self.progress_token.and_then(Id::new)
    }

    /// Whether the request declares the tasks extension. What is malformed counts as not declared.
    pub(crate) fn declares_tasks(&self) -> bool {
        #[derive(Deserialize)]
        struct Declared {
            extensions: Option<Extensions>,
        }
        #[derive(Deserialize)]
        struct Extensions {
            #[serde(rename = "io.modelcontextprotocol/tasks")]
            tasks: Option<IgnoredAny>,
        }
        let declared = Params(self.capabilities).read::<Declared>("capabilities");
        declared.is_ok_and(|all| all.extensions.is_some_and(|all| all.tasks.is_some()))
    }

    /// The revision that the request is in: the one it names, or else the one `negotiated` by `initialize`.
    pub(crate) fn revision(&self, negotiated: Option<Revision>) -> Result<Revision, RpcError> {
        let Some(name) = self.version() else {
            return negotiated.ok_or_else(|| {
                RpcError::invalid_params(format_args!(
                    "\"_meta\" must hold {PROTOCOL_VERSION} and {CLIENT_CAPABILITIES}. \
                     Before revision 2026-07-28, send initialize first",
                ))
            });
        };
        let revision = Revision::named(&name).ok_or_else(|| unsupported(&name))?;
        let stands_alone = revision.is_modern() || negotiated.is_none();
        if stands_alone && !self.capabilities.is_some_and(|raw| raw.get().starts_with('{')) {
            return Err(RpcError::invalid_params(format_args!(
                "\"_meta\" must hold {CLIENT_CAPABILITIES}, an object",
            )));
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

pub(crate) fn unsupported(version: &str) -> RpcError {
    RpcError::new(
        RpcError::UNSUPPORTED_VERSION,
        format!("Unsupported protocol version {}.", quote(version)),
    )
    .with_data(json!({ "requested": version, "supported": Revision::ALL.map(Revision::name) }))
}

/// The name and version that every modern result carries in its `_meta`.
#[derive(Debug, Serialize)]
pub(crate) struct ServerInfo<'a> {
    name: &'a str,
    version: &'a str,
}

impl<'a> ServerInfo<'a> {
    pub(crate) fn of(toolset: &'a Toolset) -> Self {
        // The protocol demands a version.
        Self { name: toolset.name(), version: toolset.version().unwrap_or("0.0.0") }
    }
}
