use std::sync::Arc;

use serde_json::{Map, Value};

/// Who is calling, as a host has authenticated it.
#[derive(Clone, Debug, PartialEq)]
pub struct Caller(Arc<Identity>);

#[derive(Clone, Debug, PartialEq)]
struct Identity {
    id: String,
    scopes: Vec<String>,
    claims: Map<String, Value>,
}

impl Caller {
    /// A caller with a stable id. Two callers with one id count as the same.
    pub fn new(id: impl Into<String>) -> Self {
        Self(Arc::new(Identity { id: id.into(), scopes: Vec::new(), claims: Map::new() }))
    }

    /// Adds scopes that the caller holds.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Arc::make_mut(&mut self.0).scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Adds a fact about the caller, such as a token's claim.
    #[must_use]
    pub fn with_claim(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        Arc::make_mut(&mut self.0).claims.insert(name.into(), value.into());
        self
    }

    /// The id.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The scopes.
    pub fn scopes(&self) -> &[String] {
        &self.0.scopes
    }

    /// Whether the caller holds `scope`.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.0.scopes.iter().any(|held| held == scope)
    }

    /// One fact about the caller.
    pub fn claim(&self, name: &str) -> Option<&Value> {
        self.0.claims.get(name)
    }
}
