//! A job as its operator sees it, whoever owns it.

use serde::Serialize;

use super::{owner::JobOwner, status::Status};

/// A row in a list of jobs. Its times are milliseconds since the epoch.
#[derive(Debug, Serialize)]
pub struct JobSummary {
    id: String,
    tool: String,
    /// Whose it is.
    pub owner: JobOwner,
    state: &'static str,
    created: u64,
    updated: u64,
    message: Option<String>,
}

impl From<&Status> for JobSummary {
    fn from(status: &Status) -> Self {
        Self {
            id: status.id.clone(),
            tool: status.tool.clone(),
            owner: status.owner.clone(),
            state: status.word(),
            created: status.created_ms,
            updated: status.updated_ms,
            message: status.progress.as_ref().map(|progress| progress.spell()),
        }
    }
}
