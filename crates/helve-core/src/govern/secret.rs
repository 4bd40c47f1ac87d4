use std::{fmt, ops::Deref, sync::Arc};

use futures_util::future::BoxFuture;

use crate::{
    Caller, ToolResult,
    govern::redact::{MASK, Redactor},
};

pub(crate) type Provider = Arc<
    dyn Fn(String, Option<Caller>) -> BoxFuture<'static, ToolResult<Option<String>>> + Send + Sync,
>;

/// The value of a declared secret. `Debug` does not show it.
#[derive(Clone)]
pub struct Secret(pub(crate) String);

impl Secret {
    /// The value itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

pub(crate) fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// One call's secrets. It is also their [`Redactor`], for all that leaves the call.
#[derive(Default)]
pub(crate) struct Secrets {
    values: Vec<(String, Secret)>,
    redactor: Redactor,
}

impl Secrets {
    pub(crate) fn new(values: Vec<(String, Secret)>) -> Self {
        Self { redactor: Redactor::new(values.iter().map(|(_, secret)| secret.expose())), values }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Secret> {
        self.values.iter().find(|(held, _)| held == name).map(|(_, secret)| secret)
    }
}

impl Deref for Secrets {
    type Target = Redactor;

    fn deref(&self) -> &Redactor {
        &self.redactor
    }
}
