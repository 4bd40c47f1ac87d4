//! The names of Streamable HTTP's headers.

pub(crate) const SESSION_ID: &str = "mcp-session-id";
pub(crate) const PROTOCOL_VERSION: &str = "MCP-Protocol-Version";
pub(crate) const METHOD: &str = "Mcp-Method";
/// The tool, prompt, resource or task that a request is about.
pub(crate) const NAME: &str = "Mcp-Name";
#[cfg(feature = "client")]
pub(crate) const LAST_EVENT_ID: &str = "last-event-id";
