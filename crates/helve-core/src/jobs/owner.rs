use serde::{Deserialize, Serialize};

use crate::Caller;

/// Whose a job is: the caller's, or with no caller the session's. A call that has neither needs
/// only the job's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JobOwner(Option<String>);

impl JobOwner {
    /// The owner of what a call with this caller and session starts.
    pub fn new(caller: Option<&Caller>, session_id: Option<&str>) -> Self {
        let caller = caller.map(|caller| format!("caller:{}", caller.id()));
        Self(caller.or_else(|| session_id.map(|id| format!("session:{id}"))))
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.0.as_deref()
    }
}
