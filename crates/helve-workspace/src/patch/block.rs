//! What a patch says of one file, in any format.

use super::hunk::{Hunk, Sign};

#[derive(Debug)]
pub(crate) struct Block<'a> {
    pub(crate) action: Action,
    /// The file as it will be, or the one that is deleted.
    pub(crate) path: String,
    /// The names after `---` and `+++`, as written, where they leave doubt about `path`.
    pub(super) names: [Option<String>; 2],
    /// What git's headers say the file is, or becomes.
    pub(crate) mode: Option<Mode>,
    /// Whether the headers set that mode, rather than mention it.
    pub(crate) sets_mode: bool,
    pub(crate) format: Format,
    pub(crate) hunks: Vec<Hunk<'a>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Add,
    Delete,
    Update,
    Rename { from: String },
    Copy { from: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Regular,
    Executable,
    Symlink,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Unified,
    Git,
    Codex,
}

impl Block<'_> {
    /// The file that the hunks are about.
    pub(crate) fn source(&self) -> &str {
        match &self.action {
            Action::Rename { from } | Action::Copy { from } => from,
            _ => &self.path,
        }
    }

    /// How many lines are added, and how many removed.
    pub(crate) fn counts(&self) -> (usize, usize) {
        let rows = || self.hunks.iter().flat_map(|hunk| &hunk.rows);
        let count = |sign| rows().filter(|row| row.sign == sign).count();
        (count(Sign::Add), count(Sign::Remove))
    }
}
