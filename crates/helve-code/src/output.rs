//! What a script logs.

use std::sync::{Mutex, MutexGuard, PoisonError};

use helve_core::Context;

/// It outlives the engine, so a script that was stopped still shows what it logged.
pub(crate) struct Log {
    limit: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    text: String,
    chars: usize,
    is_cut: bool,
}

impl Log {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, kept: Mutex::default() }
    }

    /// Adds a line, and says whether there is room for more. Whoever waits for the job sees it too.
    pub(crate) fn add(&self, line: &str, context: &Context) -> bool {
        let mut kept = self.kept();
        let room = self.limit - kept.chars;
        let mut chars = line.chars().chain(['\n']);
        let added: String = chars.by_ref().take(room).collect();
        kept.is_cut |= chars.next().is_some();
        kept.chars += added.chars().count();
        kept.text.push_str(&added);
        context.output(&added);
        !kept.is_cut
    }

    /// All the lines, with no line break after the last.
    pub(crate) fn text(&self) -> String {
        let kept = self.kept();
        let text = kept.text.strip_suffix('\n').unwrap_or(&kept.text);
        match kept.is_cut {
            true => format!("{text}\n[The log was cut at its limit of {} characters.]", self.limit),
            false => text.to_owned(),
        }
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
