const ADVICE: &str = "[... {omitted} of {total} characters left out. Narrow the call with a filter, \
                      a limit or an offset to see the rest ...]";
const BRIEF: &str = "[{omitted} left out]";

/// Which end of an oversized text stays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Keep {
    /// The start, as suits a listing.
    #[default]
    Head,
    /// The end, as suits a log.
    Tail,
}

/// Cuts `text` to at most `limit` characters, marker included. A limit of 0 means none.
pub fn cap(text: &str, limit: usize, keep: Keep) -> Capped {
    Cap::new(limit).keep(keep).apply(text)
}

/// A limit on text, with a marker of your own.
///
/// ```
/// use helve_core::text::{Cap, Keep};
///
/// let capped = Cap::new(10).keep(Keep::Tail).marker("(-{omitted})").apply("0123456789abcdef");
/// assert_eq!((capped.text(), capped.omitted()), ("(-12)\ncdef", 12));
/// ```
#[derive(Clone, Debug)]
pub struct Cap {
    limit: usize,
    keep: Keep,
    marker: Option<String>,
}

impl Cap {
    /// At most `limit` characters, marker included. A limit of 0 means none.
    pub fn new(limit: usize) -> Self {
        Self { limit, keep: Keep::Head, marker: None }
    }

    /// Which end stays.
    #[must_use]
    pub fn keep(mut self, keep: Keep) -> Self {
        self.keep = keep;
        self
    }

    /// The line that stands for what was cut. `{omitted}` and `{total}` become character counts.
    /// Where it would not fit, a shorter marker is used.
    #[must_use]
    pub fn marker(mut self, marker: impl Into<String>) -> Self {
        self.marker = Some(marker.into());
        self
    }

    /// Cuts `text` between characters if it is over the limit.
    pub fn apply(&self, text: &str) -> Capped {
        let total = text.chars().count();
        if self.limit == 0 || total <= self.limit {
            return Capped { text: text.to_owned(), omitted: 0 };
        }
        let (marker, kept) = [self.marker.as_deref().unwrap_or(ADVICE), BRIEF]
            .into_iter()
            .find_map(|template| self.fit(template, total))
            .unwrap_or_else(|| ("…".to_owned(), self.limit - 1));
        let at = |chars| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
        let text = match self.keep {
            Keep::Head => [&text[..at(kept)], &marker].concat(),
            Keep::Tail => [&marker, &text[at(total - kept)..]].concat(),
        };
        Capped { text, omitted: total - kept }
    }

    /// The marker with its line break, and how many characters fit beside it.
    fn fit(&self, template: &str, total: usize) -> Option<(String, usize)> {
        let fill = |omitted: usize| {
            let line = template
                .replace("{omitted}", &omitted.to_string())
                .replace("{total}", &total.to_string());
            match self.keep {
                _ if line.is_empty() => line,
                Keep::Head => format!("\n{line}"),
                Keep::Tail => format!("{line}\n"),
            }
        };
        // The count in the marker is at most `total`, so this much room is always enough.
        let kept = self.limit.checked_sub(fill(total).chars().count())?;
        Some((fill(total - kept), kept))
    }
}

/// A text that fits its limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capped {
    text: String,
    omitted: usize,
}

impl Capped {
    /// The text, with its marker if it was cut.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text, owned.
    pub fn into_text(self) -> String {
        self.text
    }

    /// How many characters were removed.
    pub fn omitted(&self) -> usize {
        self.omitted
    }

    /// Whether anything was removed.
    pub fn is_truncated(&self) -> bool {
        self.omitted > 0
    }
}
