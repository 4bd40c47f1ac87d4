//! Giving changed lines the file's own spelling of everything in them that did not change: its
//! whitespace, its quotes and dashes, and its form of accents.

use super::letters::{letters, runs};
use crate::text::align;

/// The `new` lines without their indentation. What they share with `old` is taken from `found`,
/// which is `old` as the file has it, line for line.
pub(super) fn respell(found: &[&str], old: &[&str], new: &[&str]) -> Vec<String> {
    let [found_units, old_units, new_units] = [found, old, new].map(Units::new);
    let mut sources = old_units.sources_of(&new_units);
    if found_units.lines != old_units.lines {
        sources.fill(None);
    }
    let mut lines = vec![String::new(); new.len()];
    // For each old line, the new one that ends as it did.
    let mut heirs: Vec<_> =
        (0..old.len()).map(|at| (old.len() == new.len()).then_some(at)).collect();
    for ((unit, line), source) in new_units.texts.iter().zip(new_units.lines).zip(sources) {
        if *unit != "\n" {
            lines[line].push_str(source.map_or(unit, |at| found_units.texts[at]));
        }
        if let Some(at) = source.filter(|_| old.len() != new.len() && !unit.trim().is_empty()) {
            heirs[old_units.lines[at]] = Some(line);
        }
    }
    let mut trails: Vec<_> = new.iter().map(|line| trail(line)).collect();
    for ((heir, old), found) in heirs.into_iter().zip(old).zip(found) {
        if let Some(line) = heir.filter(|line| trail(new[*line]) == trail(old)) {
            trails[line] = trail(found);
        }
    }
    lines.into_iter().zip(trails).map(|(line, trail)| line + trail).collect()
}

fn trail(line: &str) -> &str {
    let line = line.trim_start();
    &line[line.trim_end().len()..]
}

/// Trimmed lines as letters, runs of whitespace and line breaks. No tier changes how many of these
/// a line has.
struct Units<'a> {
    texts: Vec<&'a str>,
    /// The line that each is on.
    lines: Vec<usize>,
}

impl<'a> Units<'a> {
    fn new(lines: &[&'a str]) -> Self {
        let units = lines.iter().enumerate().flat_map(|(number, line)| {
            let parts = runs(line.trim(), |a, b| a.is_whitespace() == b.is_whitespace());
            let units = parts.flat_map(|part| {
                let (space, word) =
                    if part.trim().is_empty() { (Some(part), "") } else { (None, part) };
                space.into_iter().chain(letters(word))
            });
            units.chain(["\n"]).map(move |unit| (unit, number))
        });
        let (texts, lines) = units.unzip();
        Self { texts, lines }
    }

    /// For each of `new`'s units, the one of these that it repeats.
    fn sources_of(&self, new: &Self) -> Vec<Option<usize>> {
        let across_lines = sources(&self.texts, &new.texts);
        if self.lines.last() != new.lines.last() || self.lines.last() == Some(&0) {
            return across_lines;
        }
        // Rows that are alike could be taken for each other, so they pair off unless that loses.
        let [old_lines, new_lines] =
            [self, new].map(|units| units.texts.split_inclusive(|unit| *unit == "\n"));
        let (mut by_line, mut start) = (Vec::new(), 0);
        for (old, new) in old_lines.zip(new_lines) {
            by_line.extend(sources(old, new).into_iter().map(|at| Some(start + at?)));
            start += old.len();
        }
        let kept = |sources: &[Option<usize>]| sources.iter().flatten().count();
        if kept(&across_lines) > kept(&by_line) { across_lines } else { by_line }
    }
}

/// Compares by words, so that stray equal letters do not lead astray, and then within those that
/// differ.
fn sources(old: &[&str], new: &[&str]) -> Vec<Option<usize>> {
    let in_word = |unit: &str| unit.starts_with(char::is_alphanumeric);
    let [old_words, new_words] =
        [old, new].map(|units| units.chunk_by(|a, b| in_word(a) && in_word(b)).collect::<Vec<_>>());
    let length = |words: &[&[&str]]| words.iter().map(|word| word.len()).sum::<usize>();
    let (mut sources, mut at, mut passed) = (Vec::new(), 0, 0);
    for words in align(&old_words, &new_words) {
        let start = at + length(&old_words[passed..words.old.start]);
        sources.extend((at..start).map(Some));
        passed = words.old.end;
        let old = &old[start..][..length(&old_words[words.old])];
        let new = &new[sources.len()..][..length(&new_words[words.new])];
        at = start;
        for units in align(old, new) {
            sources.extend((at..start + units.old.start).map(Some));
            sources.extend(units.new.map(|_| None));
            at = start + units.old.end;
        }
        sources.extend((at..start + old.len()).map(Some));
        at = start + old.len();
    }
    sources.extend((at..old.len()).map(Some));
    sources
}
