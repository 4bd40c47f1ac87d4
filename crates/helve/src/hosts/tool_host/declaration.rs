//! What only a manifest says of a tool. An author attaches each as an extension.

use helve_core::Effect;
use serde::{Deserialize, Serialize};

/// The longest text of a disclosure, in UTF-16 code units, as JavaScript counts.
const MAX_TEXT: usize = 500;

/// What Zero-AR is told that a tool does. As a tool's extension, it replaces what the effect gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OperationClass {
    /// It changes nothing. The class of a `read` tool.
    Observation,
    /// It changes only what belongs to the run. No effect promises that, so it must be set.
    RunInternal,
    /// It may change something outside the run. The class of every other tool.
    EffectProposal,
}

impl From<Effect> for OperationClass {
    fn from(effect: Effect) -> Self {
        if effect == Effect::Read { Self::Observation } else { Self::EffectProposal }
    }
}

/// Where a tool's handler is declared to run, as a tool's extension. Helve does not enforce it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Isolation {
    /// In the runtime's own process.
    None,
    /// In a process of its own.
    #[default]
    Process,
    /// In a container.
    Container,
    /// On another machine.
    Remote,
}

/// A rough amount in a [`Disclosure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Size {
    /// Little.
    Small,
    /// Some.
    Medium,
    /// Much.
    Large,
    /// It cannot be said.
    Unknown,
}

/// Hints for choosing a tool, as a tool's extension. A text is cut at the protocol's 500 characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[must_use]
pub struct Disclosure {
    #[serde(skip_serializing_if = "Option::is_none")]
    purpose: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    use_when: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    do_not_use_when: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result_size: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preactivate: Option<bool>,
}

impl Disclosure {
    /// A disclosure that says nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the tool is for.
    pub fn purpose(self, text: impl Into<String>) -> Self {
        Self { purpose: Some(fit(text.into())), ..self }
    }

    /// When to choose it.
    pub fn use_when(self, text: impl Into<String>) -> Self {
        Self { use_when: Some(fit(text.into())), ..self }
    }

    /// When not to.
    pub fn do_not_use_when(self, text: impl Into<String>) -> Self {
        Self { do_not_use_when: Some(fit(text.into())), ..self }
    }

    /// What a call costs.
    pub fn cost(self, size: Size) -> Self {
        Self { cost: Some(size), ..self }
    }

    /// How long a call takes.
    pub fn latency(self, size: Size) -> Self {
        Self { latency: Some(size), ..self }
    }

    /// How much a call returns.
    pub fn result_size(self, size: Size) -> Self {
        Self { result_size: Some(size), ..self }
    }

    /// The manifest's `preactivate` switch.
    pub fn preactivate(self, preactivate: bool) -> Self {
        Self { preactivate: Some(preactivate), ..self }
    }
}

fn fit(text: String) -> String {
    if text.encode_utf16().count() <= MAX_TEXT {
        return text;
    }
    let mut units = 0;
    let leaves_room = |c: &char| {
        units += c.len_utf16();
        units < MAX_TEXT
    };
    text.chars().take_while(leaves_room).chain(['…']).collect()
}
