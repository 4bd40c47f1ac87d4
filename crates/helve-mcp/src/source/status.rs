//! How one server is doing.

use helve_core::source;

use crate::client::Client;

/// One server of [`Remotes`](super::Remotes), at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    source: source::Status,
    server_name: Option<String>,
    protocol_version: Option<String>,
}

impl Status {
    pub(super) fn new(source: source::Status, client: Option<&Client>) -> Self {
        let server_name = client.and_then(Client::server_name).map(str::to_owned);
        let protocol_version = client.map(|client| client.protocol_version().to_owned());
        Self { source, server_name, protocol_version }
    }

    /// The name of its [`Remote`](super::Remote).
    pub fn name(&self) -> &str {
        self.source.name()
    }

    /// What the server calls itself, if it has said.
    pub fn server_name(&self) -> Option<&str> {
        self.server_name.as_deref()
    }

    /// The revision of MCP in use, if it was ever connected.
    pub fn protocol_version(&self) -> Option<&str> {
        self.protocol_version.as_deref()
    }

    /// How many of its tools are in the toolset.
    pub fn tool_count(&self) -> usize {
        self.source.tool_count()
    }

    /// Why it is not connected, with its last lines of standard error. `None` while it is.
    pub fn error(&self) -> Option<&str> {
        self.source.error()
    }
}
