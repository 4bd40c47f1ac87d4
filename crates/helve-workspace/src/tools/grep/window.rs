//! The part of a long line that is shown.

use std::ops::Range;

const ELLIPSIS: &str = "[...]";

/// A line as it is shown.
pub(super) struct Window {
    pub(super) text: String,
    /// If the line was cut: the character, counted from 1, at which its match starts.
    pub(super) cut_at: Option<usize>,
}

impl Window {
    /// `line` or, if it has more than `width` characters, so many around the bytes that `focus`
    /// gives. If those are too many themselves, both their ends are shown.
    pub(super) fn new(line: &[u8], width: usize, focus: impl FnOnce() -> Range<usize>) -> Self {
        let line = String::from_utf8_lossy(line);
        if line.len() <= width || line.chars().nth(width).is_none() {
            return Self { text: line.into_owned(), cut_at: None };
        }
        let focus = focus();
        let (first, last) =
            (line.floor_char_boundary(focus.start), line.floor_char_boundary(focus.end));
        let back = |from: usize, chars: usize| {
            line[..from].char_indices().rev().take(chars).last().map_or(from, |(at, _)| at)
        };
        let forth = |from: usize, chars: usize| {
            line[from..].char_indices().nth(chars).map_or(line.len(), |(at, _)| from + at)
        };
        let matched = line[first..last].chars().take(width + 1).count();
        let (shown, more) = if matched <= width {
            let following = line[first..].chars().take(width).count();
            let lead = ((width - matched) / 2).min(width * 2 / 5).max(width - following);
            let start = back(first, lead);
            (start..forth(start, width), None)
        } else {
            let (start, end) = (back(first, width / 10), forth(last, width / 10));
            (start..forth(start, width / 2), Some(back(end, width / 2)..end))
        };
        let mark = |cut| if cut { ELLIPSIS } else { "" };
        let end = more.as_ref().unwrap_or(&shown).end;
        let text = [
            mark(shown.start > 0),
            &line[shown],
            mark(more.is_some()),
            &line[more.unwrap_or_default()],
            mark(end < line.len()),
        ];
        Self { text: text.concat(), cut_at: Some(line[..first].chars().count() + 1) }
    }
}
