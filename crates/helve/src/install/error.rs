//! Why nothing was installed.

use std::path::Path;

use helve_core::{Ran, ToolError, code};

/// Something about the command line rules the registration out.
pub(super) fn refusal(message: impl Into<String>) -> ToolError {
    ToolError::new(code::INVALID_INPUT, message).with_ran(Ran::No)
}

/// Something about a file rules it out.
pub(super) fn untouched(path: &Path, cause: impl std::fmt::Display) -> ToolError {
    ToolError::new(code::FAILED, format!("{} was left as it is: {cause}.", path.display()))
}
