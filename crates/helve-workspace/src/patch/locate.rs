//! Finding where a run of lines is in a file.
//!
//! Only the places of the run's rarest line are tried, nearest first, and a rolling hash rejects
//! each in constant time. So a search is at worst linear, however repetitive the file.

use std::{
    borrow::Cow,
    cell::OnceCell,
    hash::{DefaultHasher, Hash, Hasher},
};

use crate::text::Line;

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

    fn hash(self, line: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.key(line).hash(&mut hasher);
        hasher.finish()
    }
}

const BASE: u64 = 0x9E37_79B9_7F4A_7C15;

fn roll(hash: u64, line: u64) -> u64 {
    hash.wrapping_mul(BASE).wrapping_add(line)
}

struct Index {
    /// Each line's hash and position, sorted.
    places: Vec<(u64, usize)>,
    /// The rolling hash of the first so many lines.
    prefixes: Vec<u64>,
}

pub(super) struct Finder<'a> {
    pub(super) lines: &'a [Line<'a>],
    /// For each tolerance, made when a hunk is first not where it says.
    indexes: [OnceCell<Index>; 4],
}

impl<'a> Finder<'a> {
    pub(super) fn new(lines: &'a [Line<'a>]) -> Self {
        Self { lines, indexes: Default::default() }
    }

    pub(super) fn fits(&self, run: &[&str], at: usize, tolerance: Tolerance) -> bool {
        let lines = self.lines.get(at..).and_then(|rest| rest.get(..run.len()));
        lines.is_some_and(|lines| {
            lines
                .iter()
                .zip(run)
                .all(|(line, text)| tolerance.key(line.text) == tolerance.key(text))
        })
    }

    /// The places from `floor` on where `run` fits, by their distance from `near`.
    pub(super) fn find(
        &self,
        run: &[&str],
        floor: usize,
        near: usize,
        tolerance: Tolerance,
    ) -> impl Iterator<Item = usize> {
        let index = self.index(tolerance);
        let hashes: Vec<_> = run.iter().map(|line| tolerance.hash(line)).collect();
        let whole = hashes.iter().fold(0, |hash, line| roll(hash, *line));
        let shift = hashes.iter().fold(1, |power, _| roll(power, 0));
        outwards(index.rarest(&hashes, floor, true), near).filter(move |at| {
            let before = index.prefixes[*at].wrapping_mul(shift);
            index.prefixes.get(at + run.len()).is_some_and(|end| end.wrapping_sub(before) == whole)
                && self.fits(run, *at, tolerance)
        })
    }

    /// Where `run` comes closest to fitting, if any line of it is in the file.
    pub(super) fn closest(&self, run: &[&str], near: usize) -> Option<usize> {
        let tolerance = Tolerance::Punctuation;
        let hashes: Vec<_> = run.iter().map(|line| tolerance.hash(line)).collect();
        let misses = |at: &usize| {
            let same = self.lines[*at..].iter().zip(run).filter(|(line, text)| line.text == **text);
            run.len() - same.count()
        };
        outwards(self.index(tolerance).rarest(&hashes, 0, false), near).take(16).min_by_key(misses)
    }

    fn index(&self, tolerance: Tolerance) -> &Index {
        self.indexes[tolerance as usize].get_or_init(|| {
            let hashes = self.lines.iter().map(|line| tolerance.hash(line.text));
            let mut places: Vec<_> = hashes.zip(0..).collect();
            let mut prefixes = vec![0];
            for (hash, at) in &places {
                prefixes.push(roll(prefixes[*at], *hash));
            }
            places.sort_unstable();
            Index { places, prefixes }
        })
    }
}

/// The places of one line of a run, and how far into the run that line is.
type Candidates<'a> = (&'a [(u64, usize)], usize);

impl Index {
    /// With `all`, a line that is nowhere is the rarest; without, it is passed over.
    fn rarest(&self, hashes: &[u64], floor: usize, all: bool) -> Candidates<'_> {
        let candidates = hashes.iter().zip(0..).map(|(hash, offset)| {
            let start = self.places.partition_point(|place| *place < (*hash, floor + offset));
            let end = self.places.partition_point(|place| place.0 <= *hash);
            (&self.places[start..end], offset)
        });
        let candidates = candidates.filter(|(places, _)| all || !places.is_empty());
        candidates.min_by_key(|(places, _)| places.len()).unwrap_or_default()
    }
}

/// Where the run would start for each candidate, nearest first.
fn outwards((places, offset): Candidates<'_>, near: usize) -> impl Iterator<Item = usize> {
    let start = move |place: &(u64, usize)| place.1 - offset;
    let (before, after) = places.split_at(places.partition_point(|place| start(place) < near));
    let mut before = before.iter().rev().map(start).peekable();
    let mut after = after.iter().map(start).peekable();
    std::iter::from_fn(move || match (before.peek(), after.peek()) {
        (Some(back), Some(on)) if near - back < on - near => before.next(),
        _ => after.next().or_else(|| before.next()),
    })
}
