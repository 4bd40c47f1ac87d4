//! What a completer is given.

use std::collections::BTreeMap;

/// An argument that the user is still typing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partial {
    pub(super) typed: String,
    pub(super) others: BTreeMap<String, String>,
}

impl Partial {
    /// What has been typed so far.
    pub fn typed(&self) -> &str {
        &self.typed
    }

    /// Another argument, if the client says that it is filled in. It has not been validated.
    pub fn other(&self, name: &str) -> Option<&str> {
        self.others.get(name).map(String::as_str)
    }

    /// The candidates that start with what has been typed, whatever their case.
    pub fn matching(&self, candidates: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
        let typed = self.typed.to_lowercase();
        let candidates = candidates.into_iter().map(Into::<String>::into);
        candidates.filter(|candidate| candidate.to_lowercase().starts_with(&typed)).collect()
    }
}
