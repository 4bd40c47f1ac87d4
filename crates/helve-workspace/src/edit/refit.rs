//! Fitting new text to a place where the old text was only nearly found.
//!
//! Both functions give the range to replace and its text, or nothing if the indentation that the
//! new lines should have cannot be told.

use std::{collections::HashMap, ops::Range};

use super::respell::respell;
use crate::text::align;

/// For a hit of whole lines.
pub(super) fn lines(
    text: &str,
    mut hit: Range<usize>,
    mut old: &str,
    mut new: &str,
) -> Option<(Range<usize>, String)> {
    if let Some(unended) = old.strip_suffix('\n') {
        if hit.end < text.len() {
            hit.end += 1;
        } else {
            // The file has no final newline, and gets none.
            (old, new) = (unended, new.strip_suffix('\n').unwrap_or(new));
        }
    }
    Some((hit.clone(), merge(&text[hit], old, new)?))
}

/// For a hit of `old` trimmed. What was trimmed from `old` is taken from `new` too.
pub(super) fn fragment(
    text: &str,
    mut hit: Range<usize>,
    old: &str,
    mut new: &str,
) -> Option<(Range<usize>, String)> {
    let mut lead = indent(old);
    let trail = &old[old.trim_end().len()..];
    new = new.strip_suffix(trail).unwrap_or(new.trim_end());
    let line_start = text[..hit.start].rfind('\n').map_or(0, |at| at + 1);
    if lead != blank_lines(old) && text[line_start..hit.start].trim().is_empty() {
        // `old` is indented and the hit opens a line, so only blank lines are dropped.
        hit.start = line_start;
        lead = blank_lines(old);
        new = new.strip_prefix(lead).unwrap_or(&new[blank_lines(new).len()..]);
    } else {
        new = new.strip_prefix(lead).unwrap_or(new.trim_start());
    }
    Some((hit.clone(), merge(&text[hit], old[lead.len()..].trim_end(), new)?))
}

pub(super) fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn blank_lines(text: &str) -> &str {
    &text[..indent(text).rfind('\n').map_or(0, |at| at + 1)]
}

/// `new`, with the file's own version of all that it shares with `old`, and indented like the
/// file. `found` and `old` have the same number of lines.
fn merge(found: &str, old: &str, new: &str) -> Option<String> {
    let [found, old, new] = [found, old, new].map(|text| text.split('\n').collect::<Vec<_>>());
    let indents: Vec<_> = std::iter::zip(&old, &found)
        .filter(|(line, _)| !line.trim().is_empty())
        .map(|(line, found)| (indent(line), indent(found)))
        .collect();
    let Some(shift) = Shift::uniform(&indents) else {
        // Text copied from the first word of a line on lacks only that line's indentation.
        let margin = indent(found[0]);
        let from_first_word = old[0].starts_with(|c: char| !c.is_whitespace())
            && indents[1..].iter().all(|(given, found)| given == found);
        if !from_first_word {
            return None;
        }
        let [found, old, new] = [found, old, new].map(|lines| lines.join("\n"));
        return Some(margin.to_owned() + &merge(&found[margin.len()..], &old, &new)?);
    };
    let differences = align(&old, &new);
    let removed = differences.iter().flat_map(|difference| difference.old.clone());
    let moved: HashMap<_, _> = removed.map(|at| (old[at].trim_start(), found[at])).collect();
    let (mut merged, mut copied) = (Vec::new(), 0);
    for difference in &differences {
        merged.extend(found[copied..difference.old.start].iter().map(|line| (*line).to_owned()));
        let (was, new) = (difference.old.clone(), &new[difference.new.clone()]);
        for (line, body) in new.iter().zip(respell(&found[was.clone()], &old[was.clone()], new)) {
            if line.trim().is_empty() {
                merged.push((*line).to_owned());
                continue;
            }
            // A line that was only moved or indented is the file's own.
            let body = moved.get(line.trim_start()).map_or(&*body, |own| own.trim_start());
            merged.push(shift.apply(&[indent(line), body].concat())?);
        }
        copied = difference.old.end;
    }
    merged.extend(found[copied..].iter().map(|line| (*line).to_owned()));
    Some(merged.join("\n"))
}

/// What turns the caller's indentation into the file's.
struct Shift<'a> {
    remove: &'a str,
    add: &'a str,
}

impl<'a> Shift<'a> {
    /// The one shift that explains every pair of a given and a found indentation.
    fn uniform(indents: &[(&'a str, &'a str)]) -> Option<Self> {
        let (given, found) = *indents.first()?;
        let shared = given.chars().rev().zip(found.chars().rev()).take_while(|(a, b)| a == b);
        let shared: usize = shared.map(|(c, _)| c.len_utf8()).sum();
        let (remove, add) = (&given[..given.len() - shared], &found[..found.len() - shared]);
        let explains = |(given, found): &(&str, &str)| {
            given.strip_prefix(remove).is_some_and(|rest| found.strip_prefix(add) == Some(rest))
        };
        indents.iter().all(explains).then_some(Self { remove, add })
    }

    fn apply(&self, line: &str) -> Option<String> {
        let rest = line.strip_prefix(self.remove)?;
        // A deeper line would have spaces after the file's tabs, or the reverse.
        let mixes = !self.add.is_empty() && indent(rest).chars().any(|c| !self.add.contains(c));
        (!mixes).then(|| [self.add, rest].concat())
    }
}
