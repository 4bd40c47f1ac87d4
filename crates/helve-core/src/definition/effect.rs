use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::text;

/// What a tool does to the world, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// Changes nothing, so it may be dropped half-way.
    Read,
    /// Adds or changes, and loses nothing.
    Write,
    /// May delete or overwrite.
    Destructive,
    /// Runs arbitrary code, or its effect is unknown.
    Exec,
}

impl Effect {
    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Destructive => "destructive",
            Self::Exec => "exec",
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Effect {
    type Err = ParseEffectError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::Read, Self::Write, Self::Destructive, Self::Exec]
            .into_iter()
            .find(|effect| effect.as_str() == name)
            .ok_or_else(|| ParseEffectError(text::quote(name)))
    }
}

/// The text names no [`Effect`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseEffectError(String);

impl fmt::Display for ParseEffectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not an effect; use read, write, destructive or exec", self.0)
    }
}

impl std::error::Error for ParseEffectError {}
