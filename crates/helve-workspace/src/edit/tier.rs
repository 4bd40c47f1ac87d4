//! The tolerant ways to find text that is not in the file literally.

use std::{ops::Range, str::SplitTerminator};

use super::{
    letters::{fold, letters, normalize},
    refit::indent,
};
use crate::text::search::occurrences;

/// From the strictest to the loosest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tier {
    Indentation,
    TrimmedLines,
    CollapsedWhitespace,
    TrimmedSubstring,
    Typography,
    Accents,
}

impl Tier {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Indentation => "indentation",
            Self::TrimmedLines => "trimmed_lines",
            Self::CollapsedWhitespace => "collapsed_whitespace",
            Self::TrimmedSubstring => "trimmed_substring",
            Self::Typography => "typography",
            Self::Accents => "accents",
        }
    }

    pub(super) fn ignores(self) -> &'static str {
        match self {
            Self::Indentation => "common indentation",
            Self::TrimmedLines => "whitespace at the ends of lines",
            Self::CollapsedWhitespace => "the amount of whitespace",
            Self::TrimmedSubstring => "whitespace around old_string",
            Self::Typography => "the style of quotes, dashes and spaces",
            Self::Accents => "whether accents are composed or combining",
        }
    }
}

pub(super) struct Hits {
    pub(super) ranges: Vec<Range<usize>>,
    /// Each is as many lines as `old` has, less the last ending. Otherwise each is `old` trimmed.
    pub(super) whole_lines: bool,
}

/// The first tier that has any hits.
pub(super) fn find(text: &str, old: &str) -> Option<(Tier, Hits)> {
    // Whitespace alone would match any blank line.
    if old.trim().is_empty() {
        return None;
    }
    type Search = fn(&str, &str) -> Hits;
    let mut typography: [Search; 2] = [
        |text, old| by_characters(text, old, fold),
        |text, old| {
            by_lines(text, old, |line| collapse(&String::from_iter(line.chars().map(fold))))
        },
    ];
    let mut accents: [Search; 2] =
        [by_letters, |text, old| by_lines(text, old, |line| collapse(&normalize(line)))];
    // Text that ends its last line is more likely whole lines, with their indentation and endings.
    if old.ends_with('\n') {
        typography.reverse();
        accents.reverse();
    }
    let whitespace: [(Tier, Search); 4] = [
        (Tier::Indentation, by_shape),
        (Tier::TrimmedLines, |text, old| by_lines(text, old, str::trim)),
        (Tier::CollapsedWhitespace, |text, old| by_lines(text, old, collapse)),
        (Tier::TrimmedSubstring, |text, old| by_characters(text, old, |c| c)),
    ];
    let searches = whitespace
        .into_iter()
        .chain(typography.map(|search| (Tier::Typography, search)))
        .chain(accents.map(|search| (Tier::Accents, search)));
    let mut results = searches.map(|(tier, search)| (tier, search(text, old)));
    results.find(|(_, hits)| !hits.ranges.is_empty())
}

fn lines(text: &str) -> SplitTerminator<'_, char> {
    text.split_terminator('\n')
}

fn by_lines<'a, K: PartialEq>(text: &'a str, old: &'a str, key: impl Fn(&'a str) -> K) -> Hits {
    line_hits(text, old, occurrences(lines(text).map(&key), lines(old).map(&key).collect()))
}

/// Two blocks are equal without their common indentation if their lines are equal without any, and
/// the indentation takes the same steps after the first. Steps do not depend on where a block
/// starts, so one pass finds them all.
fn by_shape(text: &str, old: &str) -> Hits {
    let bodies =
        occurrences(lines(text).map(str::trim_start), lines(old).map(str::trim_start).collect());
    let skipped = lines(old).take_while(|line| line.trim().is_empty()).count() + 1;
    let wanted: Vec<_> = steps(old).skip(skipped).collect();
    if wanted.is_empty() {
        return line_hits(text, old, bodies);
    }
    let shapes: Vec<_> = occurrences(steps(text), wanted).collect();
    line_hits(text, old, bodies.filter(|first| shapes.binary_search(&(first + skipped)).is_ok()))
}

/// For each line, what it takes from and adds to the indentation of the last that was not blank.
fn steps(text: &str) -> impl Iterator<Item = (&[u8], &[u8])> {
    lines(text).scan(&b""[..], |last, line| {
        if line.trim().is_empty() {
            return Some(Default::default());
        }
        let own = indent(line).as_bytes();
        let shared = last.iter().zip(own).take_while(|(a, b)| a == b).count();
        Some((&std::mem::replace(last, own)[shared..], &own[shared..]))
    })
}

fn line_hits(text: &str, old: &str, firsts: impl Iterator<Item = usize>) -> Hits {
    let ends = || memchr::memchr_iter(b'\n', text.as_bytes());
    let starts = std::iter::once(0).chain(ends().map(|end| end + 1));
    let ends = ends().chain([text.len()]).skip(lines(old).count() - 1);
    Hits { ranges: pick(firsts, starts, ends), whole_lines: true }
}

fn by_characters(text: &str, old: &str, key: fn(char) -> char) -> Hits {
    let wanted: Vec<_> = old.trim().chars().map(key).collect();
    let starts = text.char_indices().map(|(at, _)| at);
    let ends = starts.clone().chain([text.len()]).skip(wanted.len());
    let firsts = occurrences(text.chars().map(key), wanted);
    Hits { ranges: pick(firsts, starts, ends), whole_lines: false }
}

fn by_letters(text: &str, old: &str) -> Hits {
    let wanted: Vec<_> = letters(old.trim()).map(normalize).collect();
    let starts =
        letters(text).scan(0, |at, letter| Some(std::mem::replace(at, *at + letter.len())));
    let ends = starts.clone().chain([text.len()]).skip(wanted.len());
    let firsts = occurrences(letters(text).map(normalize), wanted);
    Hits { ranges: pick(firsts, starts, ends), whole_lines: false }
}

/// Of the ranges that `starts` and `ends` make, those with the given indexes, which ascend.
fn pick(
    indexes: impl Iterator<Item = usize>,
    starts: impl Iterator<Item = usize>,
    ends: impl Iterator<Item = usize>,
) -> Vec<Range<usize>> {
    let mut ranges = starts.zip(ends).map(|(start, end)| start..end).enumerate();
    indexes.filter_map(|index| Some(ranges.find(|(at, _)| *at == index)?.1)).collect()
}

fn collapse(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}
