//! The protocol's revisions, and what each can carry.

use helve_core::Tool;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    /// Newest first.
    pub(crate) const ALL: [Self; 5] = [
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
        Self::V2024_11_05,
    ];
    #[cfg(feature = "client")]
    pub(crate) const NEWEST: Self = Self::ALL[0];
    pub(crate) const NEWEST_LEGACY: Self = Self::V2025_11_25;

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// Whether each request stands alone, with no handshake before it.
    pub(crate) fn is_modern(self) -> bool {
        self > Self::NEWEST_LEGACY
    }

    pub(crate) fn has_batches(self) -> bool {
        self <= Self::V2025_03_26
    }

    pub(crate) fn has_elicitation(self) -> bool {
        self >= Self::V2025_06_18
    }

    /// Whether a tool may publish this output schema, and so return `structuredContent`.
    pub(crate) fn carries_output(self, schema: &Value) -> bool {
        self.is_modern() || (self >= Self::V2025_06_18 && schema["type"] == "object")
    }

    /// Whether the client was shown an output schema for `tool`.
    pub(crate) fn structures(self, tool: Option<&Tool>) -> bool {
        tool.and_then(Tool::output_schema).is_some_and(|schema| self.carries_output(schema))
    }

    /// Whether a content block may have this `type`.
    pub(crate) fn carries_content(self, kind: &str) -> bool {
        match kind {
            "text" | "image" | "resource" => true,
            "audio" => self >= Self::V2025_03_26,
            "resource_link" => self >= Self::V2025_06_18,
            _ => false,
        }
    }
}
