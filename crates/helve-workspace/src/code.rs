//! The error codes that the workspace tools add to those of [`helve_core::code`].

/// The path does not exist.
pub const NOT_FOUND: &str = "not_found";
/// The path is a directory where a file is needed, the reverse, or a special file.
pub const NOT_A_FILE: &str = "not_a_file";
/// The file has a NUL within its first or last 8,000 bytes.
pub const IS_BINARY: &str = "is_binary";
/// The file is too large to be held in memory.
pub const TOO_LARGE: &str = "too_large";
/// The path resolves to somewhere outside the workspace.
pub const PATH_ESCAPE: &str = "path_escape";
/// The text to replace is not in the file.
pub const NO_MATCH: &str = "no_match";
/// The text to replace is in the file more than once.
pub const AMBIGUOUS_MATCH: &str = "ambiguous_match";
/// The operating system refused or failed.
pub const IO_ERROR: &str = "io_error";
/// The file is no longer what the caller, or the tool itself, last read.
pub const CONFLICT: &str = "conflict";
/// A hunk of a patch does not fit its file.
pub const PATCH_FAILED: &str = "patch_failed";
