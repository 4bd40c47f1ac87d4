//! Content mode's rows. Each is one matching line with the context that is not yet shown.

use std::fmt::Write;

use helve_core::json;

use super::{
    lines::{Line, Lines},
    query::Query,
};
use crate::page::{Listing, printable};

const SHORTENED: &str = "[... context shortened to fit ...]";

pub(super) struct Rows {
    before: usize,
    after: usize,
    started: bool,
}

impl Rows {
    pub(super) fn new(query: &Query<'_>) -> Self {
        Self { before: query.before, after: query.after, started: false }
    }

    /// Adds the rows of one file, and says whether the page can go on to the next.
    pub(super) fn add(&mut self, listing: &mut Listing, path: &str, lines: &Lines) -> bool {
        let label = printable(path);
        let kept = &lines.kept;
        // The index after the last line shown.
        let mut shown = 0;
        for (index, line) in kept.iter().enumerate().filter(|(_, line)| line.is_match) {
            let near = |reach: usize| {
                move |other: &&Line| {
                    !other.is_match && other.number.abs_diff(line.number) <= reach as u64
                }
            };
            let mut before = kept[shown..index].iter().rev().take_while(near(self.before)).count();
            let mut after = kept[index + 1..].iter().take_while(near(self.after)).count();
            let adjoins = shown > 0 && kept[shown - 1].number + 1 == kept[index - before].number;
            let parted = self.started && !adjoins && self.before + self.after > 0;
            if let Some(encoding) = lines.lossy {
                listing.note(encoding.lossy_note());
            }
            let mut row = render(&label, &kept[index - before..=index + after], parted);
            let mut shortened = false;
            while before + after > 0 && !listing.can_start_with(&row) {
                (before, after, shortened) = (before * 3 / 4, after * 3 / 4, true);
                row = render(&label, &kept[index - before..=index + after], parted);
                listing.note(SHORTENED);
            }
            let mut item = json!({"path": path, "line": line.number, "text": line.window.text});
            if let Some(column) = line.window.cut_at {
                item["truncated"] = true.into();
                item["column"] = column.into();
                listing.cut_next();
            }
            if !listing.push(row, item) {
                return false;
            }
            self.started = true;
            shown = index + after + 1;
            if shortened {
                return false;
            }
        }
        !lines.full
    }
}

fn render(path: &str, lines: &[Line], parted: bool) -> String {
    let mut row = String::from(if parted { "--\n" } else { "" });
    for Line { number, window, is_match } in lines {
        let mark = if *is_match { ':' } else { '-' };
        let _ = writeln!(row, "{path}{mark}{number}{mark}{}", window.text);
    }
    row.pop();
    row
}
