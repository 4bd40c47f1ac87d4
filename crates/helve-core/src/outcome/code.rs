//! The error codes of the pipeline. A tool may also name codes of its own.

/// No such tool is on the allowed surface.
pub const UNKNOWN_TOOL: &str = "unknown_tool";
/// The arguments do not fit the input schema.
pub const INVALID_INPUT: &str = "invalid_input";
/// The result does not fit the output schema.
pub const INVALID_OUTPUT: &str = "invalid_output";
/// Approval was refused, or nobody could be asked.
pub const DENIED: &str = "denied";
/// A declared secret has no value.
pub const MISSING_SECRET: &str = "missing_secret";
/// The run's budget does not cover the call, or the call overran its declared cost.
pub const BUDGET_EXCEEDED: &str = "budget_exceeded";
/// Too many calls are running or waiting.
pub const BUSY: &str = "busy";
/// The deadline passed.
pub const TIMEOUT: &str = "timeout";
/// The call was cancelled.
pub const ABORTED: &str = "aborted";
/// A typed result is too large, and cannot be cut.
pub const OUTPUT_LIMIT: &str = "output_limit";
/// Something that the tool needs cannot be reached.
pub const UNAVAILABLE: &str = "unavailable";
/// The handler returned an error with no code of its own.
pub const FAILED: &str = "failed";
/// A bug in the tool, such as a panic.
pub const INTERNAL: &str = "internal";
/// The call ended early because its asker gave [`Answer::Later`](crate::Answer::Later). Only the
/// host that gave that answer sees this code.
pub const INPUT_REQUIRED: &str = "input_required";
