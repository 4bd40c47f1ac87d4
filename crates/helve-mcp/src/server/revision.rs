//! The protocol's revisions, and what each can carry.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    /// Newest first. Listed here, so that an update of rmcp cannot make us claim a revision that we don't implement.
    pub(super) const ALL: [Self; 5] = [
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
        Self::V2024_11_05,
    ];
    pub(super) const NEWEST_LEGACY: Self = Self::V2025_11_25;

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.version().as_str() == name)
    }

    pub(super) fn version(self) -> rmcp::model::ProtocolVersion {
        use rmcp::model::ProtocolVersion;
        match self {
            Self::V2024_11_05 => ProtocolVersion::V_2024_11_05,
            Self::V2025_03_26 => ProtocolVersion::V_2025_03_26,
            Self::V2025_06_18 => ProtocolVersion::V_2025_06_18,
            Self::V2025_11_25 => ProtocolVersion::V_2025_11_25,
            Self::V2026_07_28 => ProtocolVersion::V_2026_07_28,
        }
    }

    /// Whether each request stands alone, with no handshake before it.
    pub(super) fn is_modern(self) -> bool {
        self > Self::NEWEST_LEGACY
    }

    pub(super) fn has_batches(self) -> bool {
        self <= Self::V2025_03_26
    }

    /// Whether a tool may publish this output schema, and so return `structuredContent`.
    pub(super) fn carries_output(self, schema: &Value) -> bool {
        self.is_modern() || (self >= Self::V2025_06_18 && schema["type"] == "object")
    }

    /// Whether a content block may have this `type`.
    pub(super) fn carries_content(self, kind: &str) -> bool {
        match kind {
            "text" | "image" | "resource" => true,
            "audio" => self >= Self::V2025_03_26,
            "resource_link" => self >= Self::V2025_06_18,
            _ => false,
        }
    }
}
