//! How a Helve server tells a gateway that a tool starts jobs, so that the gateway can make them its own.

use serde::{Deserialize, Serialize};

/// The value of [`meta::JOBS`](super::meta::JOBS) in a listed tool's `_meta`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JobMark {
    /// The name of the server's tool that follows them.
    pub(crate) tool: String,
    /// Whether a call may be answered with a task.
    pub(crate) task: bool,
    /// Whether its jobs take input, and so a call may be answered with an id.
    pub(crate) input: bool,
}

#[cfg(feature = "client")]
impl JobMark {
    pub(crate) fn of(definition: &serde_json::Value) -> Option<Self> {
        Self::deserialize(&definition["_meta"][super::meta::JOBS]).ok()
    }
}
