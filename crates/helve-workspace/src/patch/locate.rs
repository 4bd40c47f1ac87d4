//! Finding where a run of lines is in a file.
//!
//! A search reads only around the places of the run's rarest line, and by Knuth, Morris and Pratt's
//! method it never steps back. So it is at worst linear, however repetitive the file.

use std::{borrow::Cow, cell::OnceCell, collections::HashMap, ops::Range};

use super::{Block, hunk::Row, lines::Lines};
use crate::text::search::{borders, extend};

/// How much of a difference between two lines is overlooked. Each takes in those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tolerance {
    Exact,
    TrailingSpace,
    SurroundingSpace,
    Punctuation,
}

impl Tolerance {
    pub(super) const ALL: [Self; 4] =
        [Self::Exact, Self::TrailingSpace, Self::SurroundingSpace, Self::Punctuation];

    fn key(self, line: &str) -> Cow<'_, str> {
        let fold = |c| match c {
            '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
            '\u{2018}'..='\u{201B}' => '\'',
            '\u{201C}'..='\u{201F}' => '"',
            c if !c.is_ascii() && c.is_whitespace() => ' ',
            c => c,
        };
        match self {
            Self::Exact => line.into(),
            Self::TrailingSpace => line.trim_end().into(),
            Self::Punctuation if !line.is_ascii() => line.trim().chars().map(fold).collect(),
            _ => line.trim().into(),
        }
    }
}

/// One entry of the index stands for this many lines, which keeps it small.
const SPAN: usize = 32;

/// For each line that the patch looks for, by its loosest key, the spans of the file that hold it.
/// Each span starts at such a line.
type Index<'a> = HashMap<Cow<'a, str>, Vec<usize>>;

pub(super) struct Finder<'a> {
    pub(super) lines: &'a Lines<'a>,
    block: &'a Block<'a>,
    /// Made when a hunk is first not where it says.
    index: OnceCell<Index<'a>>,
}

impl<'a> Finder<'a> {
    /// It finds only runs of the lines that `block` has.
    pub(super) fn new(block: &'a Block<'a>, lines: &'a Lines<'a>) -> Self {
        Self { lines, block, index: OnceCell::new() }
    }

    pub(super) fn fits(&self, run: &[&str], at: usize, tolerance: Tolerance) -> bool {
        let mut lines = self.lines.from(at).map(|line| tolerance.key(line));
        run.iter().all(|text| lines.next() == Some(tolerance.key(text)))
    }

    /// The places among `starts` where `run`, which is not empty, fits, in order.
    pub(super) fn find(
        &self,
        run: &[&str],
        starts: Range<usize>,
        tolerance: Tolerance,
    ) -> impl Iterator<Item = usize> {
        let (spans, offset) = self.rarest(run, true);
        let keys: Vec<_> = run.iter().map(|text| tolerance.key(text)).collect();
        let borders = borders(&keys);
        let (mut next, mut matched) = (starts.start.min(self.lines.len()), 0);
        let mut spans = &spans[spans.partition_point(|span| span + SPAN <= next + offset)..];
        let mut lines = self.lines.from(next);
        std::iter::from_fn(move || {
            loop {
                while spans.first()? + SPAN <= next - matched + offset {
                    spans = &spans[1..];
                }
                if spans[0] > next + offset {
                    (next, matched) = (spans[0] - offset, 0);
                    lines = self.lines.from(next);
                }
                if next - matched >= starts.end {
                    return None;
                }
                matched = extend(&keys, &borders, matched, &tolerance.key(lines.next()?));
                next += 1;
                if matched == keys.len() {
                    matched = borders[matched];
                    return Some(next - keys.len());
                }
            }
        })
    }

    /// The place from `floor` on where `run` fits that is nearest to `near`.
    pub(super) fn nearest(
        &self,
        run: &[&str],
        floor: usize,
        near: usize,
        tolerance: Tolerance,
    ) -> Option<usize> {
        let length = self.lines.len();
        let (near, mut reach) = (near.min(length).max(floor), run.len().max(SPAN));
        loop {
            let starts = near.saturating_sub(reach).max(floor)..near + reach + 1;
            let is_all = starts.start == floor && starts.end >= length;
            let places = self.find(run, starts, tolerance);
            let found = places.min_by_key(|at| (at.abs_diff(near), *at < near));
            if found.is_some() || is_all {
                return found;
            }
            reach *= 4;
        }
    }

    /// Where `run` comes closest to fitting, if any line of it is in the file.
    pub(super) fn closest(&self, run: &[&str], near: usize) -> Option<usize> {
        const TRIED: usize = 16;
        let (spans, offset) = self.rarest(run, false);
        let after = spans.partition_point(|span| span.saturating_sub(offset) < near);
        let from = offset.max(*spans.get(after.saturating_sub(TRIED / 2))?);
        let places = self.find(&run[offset..=offset], from..usize::MAX, Tolerance::Punctuation);
        let mut places: Vec<_> = places.take(TRIED * SPAN).map(|at| at - offset).collect();
        places.sort_by_key(|at| at.abs_diff(near));
        let misses = |at: &usize| {
            run.len() - self.lines.from(*at).zip(run).filter(|(line, text)| line == *text).count()
        };
        places.into_iter().take(TRIED).min_by_key(misses)
    }

    /// The spans of the run's rarest line, and how far into the run that line is. With `all`, a
    /// line that is nowhere is the rarest; without, it is passed over.
    fn rarest(&self, run: &[&str], all: bool) -> (&[usize], usize) {
        let index = self.index.get_or_init(|| self.make_index());
        let spans = |text: &&str| {
            index.get(&*Tolerance::Punctuation.key(text)).map_or(&[][..], Vec::as_slice)
        };
        let lines = run.iter().map(spans).zip(0..).filter(|(spans, _)| all || !spans.is_empty());
        lines.min_by_key(|(spans, _)| spans.len()).unwrap_or_default()
    }

    fn make_index(&self) -> Index<'a> {
        let key = |text| Tolerance::Punctuation.key(text);
        let hunks = self.block.hunks.iter();
        let wanted = hunks.flat_map(|hunk| hunk.old().map(Row::text).chain(hunk.locators.clone()));
        let mut index: Index<'a> = wanted.map(|text| (key(text), Vec::new())).collect();
        for (at, line) in self.lines.from(0).enumerate() {
            if let Some(spans) = index.get_mut(&key(line))
                && spans.last().is_none_or(|span| span + SPAN <= at)
            {
                spans.push(at);
            }
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 500, ..Default::default()
        })]

        #[test]
        fn a_search_agrees_with_trying_every_line(
            file in vec(prop_oneof![40 => Just("a"), 8 => Just(""), 1 => Just("b")], 0..400),
            run in vec(prop_oneof![4 => Just("a"), 1 => Just(""), 1 => Just("b")], 1..6),
            (floor, near) in (0..100usize, 0..450usize),
        ) {
            let text: String = file.iter().flat_map(|line| [line, "\n"]).collect();
            let patch = format!("--- f\n+++ f\n@@\n-{}\n", run.join("\n-"));
            let (blocks, lines) = (crate::patch::parse(&patch).unwrap(), Lines::new(&text));
            let finder = Finder::new(&blocks[0], &lines);
            let all: Vec<_> = (floor..file.len()).filter(|at| file[*at..].starts_with(&run)).collect();
            let found: Vec<_> = finder.find(&run, floor..usize::MAX, Tolerance::Exact).collect();
            prop_assert_eq!(&found, &all);
            let nearest = all.into_iter().min_by_key(|at| (at.abs_diff(near), *at < near));
            prop_assert_eq!(finder.nearest(&run, floor, near, Tolerance::Exact), nearest);
        }
    }
}
