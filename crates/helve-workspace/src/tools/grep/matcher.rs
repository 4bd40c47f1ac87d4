//! A regular expression that stops soon after its call is cancelled.
//!
//! Ripgrep's engine cannot be interrupted, and may spend a step on every part of the pattern for
//! every byte. So it is given only as much text at once as it is sure to finish promptly, which for
//! an ordinary pattern is a whole buffer. A longer line, or file if `multiline`, goes to [`Long`].

use std::{
    io,
    sync::{Arc, OnceLock},
};

use grep_matcher::{ByteSet, LineMatchKind, LineTerminator, Match, NoCaptures};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use helve_core::{CancellationToken, ToolError, ToolResult, text::sanitize_line};
use regex_automata::Input;
use regex_syntax::hir::{Hir, HirKind};

use super::{accents, args::Args, long::Long};
use crate::error;

const MAX_REGEX_BYTES: usize = 32 << 20;
/// The most steps between two looks at the cancellation, which take about a tenth of a second.
const MAX_STEPS: usize = 8 << 20;
const MIN_PIECE_BYTES: usize = 128;

/// A clone has its own cache, so each thread takes one.
#[derive(Clone)]
pub(super) struct Matcher<'a> {
    quick: RegexMatcher,
    /// The most text that `quick` is given.
    piece_bytes: usize,
    /// The pattern, and its engine for longer text once any has been met.
    long: Arc<(Hir, OnceLock<io::Result<Long>>)>,
    cancel: &'a CancellationToken,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(args: &Args, cancel: &'a CancellationToken) -> ToolResult<Self> {
        let escaped = args.literal.then(|| regex_syntax::escape(&args.pattern));
        let pattern = accents::widen(escaped.as_ref().unwrap_or(&args.pattern));
        let hir = regex_syntax::ParserBuilder::new()
            .utf8(false)
            .case_insensitive(args.ignore_case)
            .multi_line(true)
            .dot_matches_new_line(args.multiline)
            .build()
            .parse(&pattern)
            .map_err(|error| invalid(&args.pattern, &error.to_string()))?;
        let quick = RegexMatcherBuilder::new()
            .case_insensitive(args.ignore_case)
            .multi_line(true)
            .dot_matches_new_line(args.multiline)
            .line_terminator((!args.multiline).then_some(b'\n'))
            .size_limit(MAX_REGEX_BYTES)
            .dfa_size_limit(MAX_REGEX_BYTES / 2)
            .build(&pattern)
            .map_err(|error| match error.kind() {
                ErrorKind::NotAllowed(_) => {
                    let predicate = "matches a line ending, so it needs multiline=true.";
                    error::bad_pattern(&args.pattern, predicate)
                }
                _ => invalid(&args.pattern, &error.to_string()),
            })?;
        let piece_bytes = (MAX_STEPS / parts(&hir).max(1)).max(MIN_PIECE_BYTES);
        Ok(Self { quick, piece_bytes, long: Arc::new((hir, OnceLock::new())), cancel })
    }

    /// Whether the pattern asks for the start or the end of a line.
    pub(super) fn is_anchored(&self) -> bool {
        self.long.0.properties().look_set().contains_anchor_line()
    }

    /// The first place after `at` where a match is complete, though it might go on.
    pub(super) fn earliest_end(&self, text: &[u8], at: usize) -> io::Result<Option<usize>> {
        self.long()?.end(&Input::new(text).range(at..).earliest(true), self.cancel)
    }

    fn long(&self) -> io::Result<&Long> {
        let (hir, long) = &*self.long;
        let long = long.get_or_init(|| Long::new(hir)).as_ref();
        long.map_err(|error| io::Error::other(error.to_string()))
    }

    fn check_cancelled(&self) -> io::Result<()> {
        super::long::check(self.cancel)
    }
}

impl grep_matcher::Matcher for Matcher<'_> {
    type Captures = NoCaptures;
    type Error = io::Error;

    fn find_at(&self, text: &[u8], at: usize) -> io::Result<Option<Match>> {
        self.check_cancelled()?;
        if text.len() - at <= self.piece_bytes {
            return Ok(self.quick.find_at(text, at)?);
        }
        let found = self.long()?.find(&Input::new(text).range(at..), self.cancel)?;
        Ok(found.map(|found| Match::new(found.start, found.end)))
    }

    fn shortest_match_at(&self, text: &[u8], at: usize) -> io::Result<Option<usize>> {
        self.check_cancelled()?;
        if text.len() - at <= self.piece_bytes {
            return Ok(self.quick.shortest_match_at(text, at)?);
        }
        self.earliest_end(text, at)
    }

    fn find_candidate_line(&self, text: &[u8]) -> io::Result<Option<LineMatchKind>> {
        let mut start = 0;
        while start < text.len() {
            self.check_cancelled()?;
            let mut piece = &text[start..];
            if piece.len() > self.piece_bytes {
                match memchr::memrchr(b'\n', &piece[..self.piece_bytes]) {
                    Some(end) => piece = &piece[..end],
                    // The searcher comes back to `shortest_match_at` with this line alone.
                    None => return Ok(Some(LineMatchKind::Candidate(start))),
                }
            }
            return Ok(Some(match self.quick.find_candidate_line(piece)? {
                Some(LineMatchKind::Candidate(at)) => LineMatchKind::Candidate(start + at),
                Some(LineMatchKind::Confirmed(at)) => LineMatchKind::Confirmed(start + at),
                None => {
                    start += piece.len() + 1;
                    continue;
                }
            }));
        }
        Ok(None)
    }

    fn new_captures(&self) -> io::Result<NoCaptures> {
        Ok(NoCaptures::new())
    }

    fn non_matching_bytes(&self) -> Option<&ByteSet> {
        self.quick.non_matching_bytes()
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        self.quick.line_terminator()
    }
}

/// How many places in the pattern a search can be at, at once.
fn parts(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeated) => {
            let copies = repeated.max.unwrap_or(repeated.min).max(1);
            parts(&repeated.sub).saturating_add(1).saturating_mul(copies as usize)
        }
        other => other.subs().iter().map(parts).fold(1, usize::saturating_add),
    }
}

fn invalid(pattern: &str, message: &str) -> ToolError {
    // The lines before the last draw the pattern as it was rewritten.
    let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
    let advice = "Escape special characters with a backslash, or set literal=true.";
    let predicate =
        format!("is not a valid regular expression: {}. {advice}", sanitize_line(cause));
    error::bad_pattern(pattern, &predicate)
}
