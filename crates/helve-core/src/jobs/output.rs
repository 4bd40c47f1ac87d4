//! What a job has printed.

use serde::{Deserialize, Serialize};

use crate::{govern::redact::Redactor, text};

/// How much of the newest output is kept.
const KEPT_BYTES: usize = 64 << 10;
/// A terminal escape that is longer than this is not waited for.
const ESCAPE_BYTES: usize = 64;

/// The end of the output. A position counts bytes from the start of all of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tail {
    text: String,
    end: usize,
    /// The most that one read gives, where the tool wants less than is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) most: Option<usize>,
}

impl Tail {
    pub(crate) fn push(&mut self, text: &str) {
        self.end = self.end.saturating_add(text.len());
        self.text.push_str(last(text, KEPT_BYTES));
        // Trimming only at twice the size keeps many small pieces cheap.
        if self.text.len() > 2 * KEPT_BYTES {
            self.text = last(&self.text, KEPT_BYTES).to_owned();
        }
    }

    pub(crate) fn end(&self) -> usize {
        self.end
    }

    /// How many bytes after `position` are gone, and the rest.
    pub(crate) fn since(&self, position: usize) -> (usize, &str) {
        let unread = self.end.saturating_sub(position);
        let kept = last(&self.text, unread.min(KEPT_BYTES).min(self.most.unwrap_or(usize::MAX)));
        (unread - kept.len(), kept)
    }
}

fn last(text: &str, bytes: usize) -> &str {
    let from = text.len().saturating_sub(bytes);
    (from..).find_map(|at| text.get(at..)).unwrap_or_default()
}

/// Cleans output that comes in pieces, by holding back an end that the next piece could make into
/// a terminal escape or a secret.
#[derive(Default)]
pub(crate) struct Filter {
    raw: String,
    sanitized: String,
}

impl Filter {
    pub(crate) fn pass(&mut self, piece: &str, secrets: Option<&Redactor>) -> String {
        self.raw.push_str(piece);
        let open_escape = self.raw.rfind('\u{1b}').filter(|at| {
            let rest = &self.raw[*at..];
            rest.len() < ESCAPE_BYTES && !rest.contains(|c: char| c.is_alphabetic() || c == '\n')
        });
        let whole = open_escape.unwrap_or(self.raw.strip_suffix('\r').unwrap_or(&self.raw).len());
        self.sanitized.push_str(&text::sanitize_text(self.raw.drain(..whole).as_str()));
        let Some(secrets) = secrets else { return std::mem::take(&mut self.sanitized) };
        let settled = secrets.settled(&self.sanitized);
        if self.sanitized.len() - settled > KEPT_BYTES {
            let mut all = std::mem::take(&mut self.sanitized);
            secrets.redact_cut_text(&mut all);
            return all;
        }
        let mut ready: String = self.sanitized.drain(..settled).collect();
        secrets.redact_text(&mut ready);
        ready
    }
}
