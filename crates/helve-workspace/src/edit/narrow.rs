//! Narrowing a replacement to the parts that differ, so that the rest keeps its bytes: a line its
//! own ending, and a character whatever stood for it in the file.

use crate::text::{Document, Splice, align, changes};

/// The splices that put `new` for the `old` at each of `starts`.
pub(super) fn splices(
    document: &Document,
    starts: impl Iterator<Item = usize>,
    old: &str,
    new: &str,
) -> impl Iterator<Item = Splice> {
    let reversible = document.is_reversible();
    let within_line: Vec<_> = plan(old, new, reversible).collect();
    // A match that reaches the end of a line takes the ending in, so that the ending stays with
    // that line when others are put after it.
    let to_line_end: Vec<_> = plan(&format!("{old}\n"), &format!("{new}\n"), reversible).collect();
    let mut starts = starts.peekable();
    let placed = std::iter::from_fn(move || {
        let start = starts.next()?;
        let end = start + old.len();
        let ends_line = document.text()[end..].starts_with('\n') && starts.peek() != Some(&end);
        let plan = if ends_line { to_line_end.clone() } else { within_line.clone() };
        Some(plan.into_iter().map(move |Splice { range, text }| Splice {
            range: start + range.start..start + range.end,
            text,
        }))
    });
    placed.flatten()
}

/// The splices that turn `old` into `new`.
pub(super) fn plan<'a>(
    old: &'a str,
    new: &'a str,
    reversible: bool,
) -> impl Iterator<Item = Splice> {
    changes(old, new).flat_map(move |change| {
        let (mut splices, mut at) = (Vec::new(), change.old.bytes.start);
        let [old, new] = [&old[change.old.bytes], &new[change.new.bytes]]
            .map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        // Lines are paired from the top, except that the last goes with the last.
        let count = old.len().max(new.len());
        for index in 0..count {
            let [old, new] = [&old, &new].map(|lines| match lines.split_last() {
                Some((last, _)) if index == count - 1 => last,
                Some((_, others)) => others.get(index).unwrap_or(&""),
                None => "",
            });
            plan_line(at, old, new, reversible, &mut splices);
            at += old.len();
        }
        splices
    })
}

fn plan_line(at: usize, old: &str, new: &str, reversible: bool, splices: &mut Vec<Splice>) {
    let (old, new) = old.strip_suffix('\n').zip(new.strip_suffix('\n')).unwrap_or((old, new));
    if reversible || old.is_ascii() {
        splices.push(Splice { range: at..at + old.len(), text: new.to_owned() });
        return;
    }
    let offsets: Vec<_> = old.char_indices().map(|(at, _)| at).chain([old.len()]).collect();
    let [old, new] = [old, new].map(|text| text.chars().collect::<Vec<_>>());
    splices.extend(align(&old, &new).into_iter().map(|difference| Splice {
        range: at + offsets[difference.old.start]..at + offsets[difference.old.end],
        text: new[difference.new].iter().collect(),
    }));
}
