//! Narrowing a replacement to the parts that differ, so that the rest keeps its bytes: a line its
//! own ending, and a character whatever stood for it in the file.

use crate::text::{Document, Splice, align};

/// The splices that put `new` for the `old` at each of `starts`.
pub(super) fn splices(
    document: &Document,
    starts: impl Iterator<Item = usize>,
    old: &str,
    new: &str,
) -> impl Iterator<Item = Splice> {
    let reversible = document.is_reversible();
    let within_line = plan(old, new, reversible);
    // A match that reaches the end of a line takes the ending in, so that the ending stays with
    // that line when others are put after it.
    let to_line_end = plan(&format!("{old}\n"), &format!("{new}\n"), reversible);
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
fn plan(old: &str, new: &str, reversible: bool) -> Vec<Splice> {
    // Equal lines at the ends are passed over first, since a whole file has too many to list.
    let [mut old, mut new] = [old, new].map(|text| text.split_inclusive('\n'));
    let mut at = 0;
    while let Some(line) = old.clone().next().filter(|line| new.clone().next() == Some(line)) {
        at += line.len();
        old.next();
        new.next();
    }
    while old.clone().next_back().is_some_and(|line| new.clone().next_back() == Some(line)) {
        old.next_back();
        new.next_back();
    }
    let [old, new] = [old, new].map(Iterator::collect::<Vec<_>>);
    let (mut splices, mut passed) = (Vec::new(), 0);
    for difference in align(&old, &new) {
        at += old[passed..difference.old.start].iter().map(|line| line.len()).sum::<usize>();
        passed = difference.old.end;
        let (old, new) = (&old[difference.old], &new[difference.new]);
        // Lines are paired from the top, except that the last goes with the last.
        let count = old.len().max(new.len());
        for index in 0..count {
            let [old, new] = [old, new].map(|lines| match lines.split_last() {
                Some((last, _)) if index == count - 1 => last,
                Some((_, others)) => others.get(index).unwrap_or(&""),
                None => "",
            });
            plan_line(at, old, new, reversible, &mut splices);
            at += old.len();
        }
    }
    splices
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
