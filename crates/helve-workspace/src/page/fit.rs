//! Fitting rows, a footer and their data into the limits.

use helve_core::{Context, Outcome, Value};

use crate::config::Config;

pub(crate) const LINE_TRUNCATED: &str = " [... line truncated ...]";

#[derive(Debug, Clone, Copy, Default)]
struct Size {
    bytes: usize,
    chars: usize,
    /// Characters of JSON.
    data: usize,
}

impl Size {
    /// With one separator each in the text and in the data.
    fn plus(self, text: &str, data: Option<&Value>) -> Self {
        Self {
            bytes: self.bytes + text.len() + 1,
            chars: self.chars + text.chars().count() + 1,
            data: self.data + data.map_or(0, |data| data.to_string().chars().count() + 1),
        }
    }
}

struct Row {
    text: String,
    item: Option<Value>,
    /// The size of the page up to and with this row.
    end: Size,
}

/// The rows of one result.
pub(crate) struct Page {
    max_bytes: usize,
    max_chars: usize,
    rows: Vec<Row>,
}

impl Page {
    pub(crate) fn new(config: &Config, ctx: &Context) -> Self {
        let max_chars = ctx.result_limit().unwrap_or(usize::MAX);
        Self { max_bytes: config.max_output_bytes, max_chars, rows: Vec::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// The most bytes that a page could hold.
    pub(crate) fn capacity(&self) -> usize {
        self.max_bytes.min(self.max_chars.saturating_mul(4))
    }

    /// Whether `text` could be added, leaving `spare` bytes.
    pub(crate) fn has_room(&self, text: &str, spare: usize) -> bool {
        let Size { bytes, chars, data } = self.size().plus(text, None);
        self.holds(Size { bytes: bytes + spare, chars: chars + spare, data })
    }

    /// Adds a row and its item for the data, unless the page is full. The first row is always
    /// taken, and cut if need be, so that paging always moves on.
    pub(crate) fn push(&mut self, text: String, item: Option<Value>) -> bool {
        // Measuring data means writing it out, which is wasted where it has no limit.
        let limited = item.as_ref().filter(|_| self.max_chars < usize::MAX);
        let end = self.size().plus(&text, limited);
        let taken = self.rows.is_empty() || self.holds(end);
        if taken {
            self.rows.push(Row { text, item, end });
        }
        taken
    }

    /// Ends the page, dropping rows until it fits.
    ///
    /// Given the number of rows shown, `ending` makes the lines below them and the data. The rows'
    /// items fill the array that the data has under `key`.
    pub(crate) fn finish(
        self,
        key: Option<&str>,
        ending: impl Fn(usize) -> (Vec<String>, Value),
    ) -> Outcome {
        self.finish_with_cut(key, |shown, _| ending(shown))
    }

    /// Like [`finish`](Self::finish), but if the only row has to be cut, `ending` is also told how
    /// many of its characters stay.
    pub(crate) fn finish_with_cut(
        mut self,
        key: Option<&str>,
        ending: impl Fn(usize, Option<usize>) -> (Vec<String>, Value),
    ) -> Outcome {
        let measure = |page: &Self, kept| {
            let (lines, data) = ending(page.rows.len(), kept);
            let mut size = lines.iter().fold(page.size(), |size, line| size.plus(line, None));
            size.data += data.to_string().chars().count();
            (lines, data, size)
        };
        let (mut lines, mut data, mut size) = measure(&self, None);
        while !self.holds(size) && self.rows.len() > 1 {
            self.rows.pop();
            (lines, data, size) = measure(&self, None);
        }
        let fits = self.holds(Size { data: 0, ..size });
        if let (false, [only]) = (fits, &self.rows[..]) {
            // No ending is longer than the one for the latest cut.
            size = measure(&self, Some(only.end.chars)).2;
        }
        let (mut texts, items): (Vec<_>, Vec<_>) =
            self.rows.into_iter().map(|row| (row.text, row.item)).unzip();
        if let (false, [only]) = (fits, &mut texts[..]) {
            let over = |size: usize, max| (size - 1 + LINE_TRUNCATED.len()).saturating_sub(max);
            let bytes = only.len().saturating_sub(over(size.bytes, self.max_bytes));
            let chars = only.chars().count().saturating_sub(over(size.chars, self.max_chars));
            *only = only[..only.floor_char_boundary(bytes)].chars().take(chars).collect();
            (lines, data) = ending(1, Some(only.chars().count()));
            only.push_str(LINE_TRUNCATED);
        }
        texts.extend(lines);
        let outcome = Outcome::from_text(texts.join("\n"));
        if size.data > self.max_chars {
            // Only under a limit too small for a single item. The text says all that matters.
            return outcome;
        }
        if let Some(key) = key {
            data[key] = items.into_iter().flatten().collect();
        }
        outcome.with_data(data)
    }

    fn size(&self) -> Size {
        self.rows.last().map_or(Size::default(), |row| row.end)
    }

    fn holds(&self, size: Size) -> bool {
        // The last line has no separator.
        size.bytes.saturating_sub(1) <= self.max_bytes
            && size.chars.saturating_sub(1).max(size.data) <= self.max_chars
    }
}
