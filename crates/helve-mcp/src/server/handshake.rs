//! How the server introduces itself: `initialize` to a legacy client, `server/discover` to a modern one.

use helve_core::Toolset;
use rmcp::ErrorData;
use rmcp::model::{DiscoverResult, Implementation, InitializeResult, ServerCapabilities};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::message::Params;
use super::revision::Revision;

/// Agrees to the client's revision if it is one with a handshake, and otherwise offers the newest that is.
pub(super) fn initialize(
    toolset: &Toolset,
    params: Params,
) -> Result<(Revision, Value), ErrorData> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Initialize {
        protocol_version: String,
    }
    let asked = Revision::named(&params.read::<Initialize>("params")?.protocol_version);
    let revision =
        asked.filter(|revision| !revision.is_modern()).unwrap_or(Revision::NEWEST_LEGACY);
    Ok((revision, json!(introduction(toolset).with_protocol_version(revision.version()))))
}

pub(super) fn discover(toolset: &Toolset) -> Value {
    json!(DiscoverResult::from_server_info(
        Revision::ALL.map(Revision::version).into(),
        introduction(toolset)
    ))
}

pub(super) fn capabilities() -> ServerCapabilities {
    let mut capabilities =
        ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
    capabilities.logging = Some(serde_json::Map::new());
    capabilities
}

fn introduction(toolset: &Toolset) -> InitializeResult {
    let ServerInfo { name, version } = ServerInfo::of(toolset);
    let mut introduction =
        InitializeResult::new(capabilities()).with_server_info(Implementation::new(name, version));
    introduction.server_info.description = toolset.description().map(str::to_owned);
    introduction.instructions = toolset.instructions();
    introduction
}

/// The short form of the introduction, which every modern result carries in its `_meta`.
#[derive(Debug, Serialize)]
pub(super) struct ServerInfo<'a> {
    name: &'a str,
    version: &'a str,
}

impl<'a> ServerInfo<'a> {
    pub(super) fn of(toolset: &'a Toolset) -> Self {
        // The protocol demands a version.
        Self { name: toolset.name(), version: toolset.version().unwrap_or("0.0.0") }
    }
}
