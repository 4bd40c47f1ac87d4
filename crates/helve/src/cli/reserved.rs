//! The words that belong to the command line itself.

/// The names that no tool's subcommand and no author's command may take. The list is frozen, since
/// a new name would take one away from somebody: later commands go under `self`.
pub(super) const RESERVED: [&str; 12] = [
    "call",
    "check",
    "list",
    "serve",
    "export",
    "answer",
    "lint",
    "test",
    "prompt",
    "install",
    "completions",
    "self",
];
