//! How one server is doing.

/// One server of [`Remotes`](super::Remotes), at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub(super) name: String,
    pub(super) server_name: Option<String>,
    pub(super) protocol_version: Option<String>,
    pub(super) tools: usize,
    pub(super) error: Option<String>,
}

impl Status {
    /// The name of its [`Remote`](super::Remote).
    pub fn name(&self) -> &str {
        &self.name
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
        self.tools
    }

    /// Why it is not connected, with its last lines of standard error. `None` while it is.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }
}
