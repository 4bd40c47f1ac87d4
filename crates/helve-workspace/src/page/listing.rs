//! A page of a sorted list, chosen by `offset` and `head_limit`.

use helve_core::{
    Context, Outcome, Value, json,
    text::{quote, sanitize_line},
};

use super::Page;
use crate::{config::Config, fs::Skipped};

/// Room for the footer, whatever its numbers.
const FOOTER_BYTES: usize = 120;

pub(crate) struct Listing {
    page: Page,
    offset: usize,
    head_limit: usize,
    notes: Vec<String>,
    /// The index of the first row that shows only a part of its item.
    first_cut: Option<usize>,
    data: Value,
}

impl Listing {
    pub(crate) fn new(
        config: &Config,
        ctx: &Context,
        offset: usize,
        head_limit: Option<usize>,
    ) -> Self {
        let page = Page::new(config, ctx);
        // No row is shorter than a character and a line ending.
        let head_limit = head_limit.unwrap_or(usize::MAX).min(page.capacity() / 2 + 1);
        Self { page, offset, head_limit, notes: Vec::new(), first_cut: None, data: json!({}) }
    }

    /// How many items from the start of the list could be needed.
    pub(crate) fn reach(&self) -> usize {
        self.offset.saturating_add(self.head_limit)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.page.capacity()
    }

    /// Whether `text` would fit as the first row. Later rows can wait for the next page.
    pub(crate) fn can_start_with(&self, text: &str) -> bool {
        let notes: usize = self.notes.iter().map(|note| note.len() + 1).sum();
        self.page.len() > 0 || self.page.has_room(text, FOOTER_BYTES + notes)
    }

    /// Adds a row, unless the page is full.
    pub(crate) fn push(&mut self, text: String, item: Value) -> bool {
        self.page.len() < self.head_limit && self.page.push(text, Some(item))
    }

    /// Marks the next row as cut, so that a page which shows it counts as truncated.
    pub(crate) fn cut_next(&mut self) {
        self.first_cut.get_or_insert(self.page.len());
    }

    /// Adds a line between the rows and the footer, once.
    pub(crate) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.data[key] = value.into();
    }

    /// Says what the list may lack, naming as much as a quarter of the page allows.
    pub(crate) fn note_skipped(&mut self, Skipped(skipped): Skipped) {
        let count = skipped.total();
        if count == 0 {
            return;
        }
        let mut note = format!("[... {count} skipped");
        for (index, (path, reason)) in skipped.into_sorted().iter().enumerate() {
            let joint = if index == 0 { ":" } else { ";" };
            let longer = format!("{note}{joint} {} ({})", quote(path), sanitize_line(reason));
            if !self.page.has_room(&longer, 3 * longer.len()) {
                break;
            }
            note = longer;
        }
        self.note(&format!("{note} ...]"));
        self.set("skipped", count);
    }

    /// Ends the page of a list of `total` items. `empty` is the text for a list of none.
    pub(crate) fn finish(mut self, key: &str, total: usize, empty: &str) -> Outcome {
        let offset = self.offset;
        self.data[key] = json!([]);
        self.page.finish(Some(key), |shown| {
            let end = offset.saturating_add(shown);
            let mut lines = self.notes.clone();
            let mut data = self.data.clone();
            data["total"] = total.into();
            data["offset"] = offset.into();
            data["truncated"] = (end < total || self.first_cut.is_some_and(|row| row < shown)).into();
            if total == 0 {
                lines.insert(0, empty.to_owned());
            } else if shown == 0 {
                lines.insert(0, format!("(no results at offset {offset}; {total} total)"));
            } else if end < total {
                data["next_offset"] = end.into();
                lines.push(format!(
                    "[... showing {offset}..{end} of {total}; call again with offset={end} for more ...]"
                ));
            }
            (lines, data)
        })
    }
}

/// A path on one line, so that a strange name cannot pass for several rows.
pub(crate) fn printable(path: &str) -> String {
    let mut shown = String::with_capacity(path.len());
    for c in path.chars() {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
