//! A search's arguments, compiled once for all threads.

use std::sync::atomic::AtomicUsize;

use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use helve_core::{CancellationToken, ToolError, ToolResult, text::sanitize_line};

use super::{Args, Mode};
use crate::{config::Config, error};

/// Context is held in memory, and a page has no room for more anyway.
const MAX_CONTEXT: usize = 2000;
const MAX_REGEX_BYTES: usize = 32 << 20;
/// A low `MAX_FILE_BYTES` does not make lines of an ordinary length unsearchable.
const MIN_HEAP_BYTES: usize = 1 << 20;

pub(super) struct Query<'a> {
    pub(super) matcher: RegexMatcher,
    pub(super) mode: Mode,
    pub(super) multiline: bool,
    pub(super) before: usize,
    pub(super) after: usize,
    pub(super) keep_cr: bool,
    /// The most text that one thread holds: a line and its context, or a file if `multiline`.
    pub(super) heap_limit: usize,
    /// The bytes of matching lines that the walk has kept so far.
    pub(super) kept_bytes: AtomicUsize,
    pub(super) cancel: &'a CancellationToken,
}

impl<'a> Query<'a> {
    pub(super) fn new(
        config: &Config,
        args: &Args,
        cancel: &'a CancellationToken,
    ) -> ToolResult<Self> {
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(args.ignore_case)
            .fixed_strings(args.literal)
            .multi_line(true)
            .dot_matches_new_line(args.multiline)
            .line_terminator((!args.multiline).then_some(b'\n'))
            .size_limit(MAX_REGEX_BYTES)
            .dfa_size_limit(MAX_REGEX_BYTES / 2)
            .build(&args.pattern)
            .map_err(|error| refusal(&args.pattern, &error))?;
        let context = |side: Option<usize>| side.unwrap_or(args.context).min(MAX_CONTEXT);
        let heap_limit = usize::try_from(config.max_file_bytes).unwrap_or(usize::MAX);
        Ok(Self {
            matcher,
            mode: args.output_mode,
            multiline: args.multiline,
            before: context(args.before_context),
            after: context(args.after_context),
            keep_cr: args.pattern.contains('\r') || !args.literal && asks_for_cr(&args.pattern),
            heap_limit: heap_limit.max(MIN_HEAP_BYTES),
            kept_bytes: AtomicUsize::new(0),
            cancel,
        })
    }
}

fn refusal(pattern: &str, error: &grep_regex::Error) -> ToolError {
    if matches!(error.kind(), ErrorKind::NotAllowed(_)) {
        return error::bad_pattern(pattern, "matches a line ending, so it needs multiline=true.");
    }
    // The lines before the last draw the pattern as the engine rewrote it.
    let message = error.to_string();
    let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
    let advice = "Escape special characters with a backslash, or set literal=true.";
    let predicate =
        format!("is not a valid regular expression: {}. {advice}", sanitize_line(cause));
    error::bad_pattern(pattern, &predicate)
}

/// Whether a regular expression has `\r` other than in a negated class. Such a search is about
/// line endings, and would find nothing if CRLF were read as LF.
fn asks_for_cr(pattern: &str) -> bool {
    let (mut rest, mut negated) = (pattern.as_bytes(), false);
    loop {
        rest = match rest {
            [] => return false,
            [b'\\', b'r', ..] if !negated => return true,
            [b'\\', _, rest @ ..] => rest,
            [b'[', b'^', rest @ ..] => {
                negated = true;
                rest
            }
            [byte, rest @ ..] => {
                negated &= *byte != b']';
                rest
            }
        };
    }
}
