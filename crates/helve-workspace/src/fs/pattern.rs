//! Globs over relative paths, which also know the directories that cannot hold a match.

use std::{
    borrow::Cow,
    path::{MAIN_SEPARATOR, Path},
};

use helve_core::ToolResult;
use regex_automata::meta::Regex;
use regex_syntax::hir::{Hir, Look};
use unicode_normalization::UnicodeNormalization;

use super::glob;
use crate::error;

/// How many leading segments are compiled one by one.
const MAX_LEADING: usize = 32;

#[derive(Clone)]
pub(crate) struct PathPattern {
    files: Regex,
    /// The leading segments that each stand for exactly one directory.
    leading: Vec<Regex>,
    /// Whether a match may lie deeper than `leading` reaches.
    open_ended: bool,
}

impl PathPattern {
    /// Compiles `pattern`, which derives from what the caller wrote as `given`.
    pub(crate) fn new(pattern: &str, given: &str) -> ToolResult<Self> {
        let invalid = |cause: &str| {
            let advice = "Put a backslash before a literal [ ] { } * or ?.";
            error::bad_pattern(given, &format!("is not a valid glob: {cause}. {advice}"))
        };
        let pattern: String = pattern.nfc().collect();
        let mut segments: Vec<_> = pattern.split('/').filter(|s| !matches!(*s, "" | ".")).collect();
        if segments.is_empty() {
            segments.push("**");
        }
        let whole = segments.join("/");
        let last = segments.pop().unwrap_or_default();
        // A plain name may be a directory's, and then stands for everything beneath it.
        let only_dir = pattern.ends_with('/') && last != "**";
        let maybe_dir = only_dir || !last.contains(['*', '?']);
        let beneath = maybe_dir.then(|| format!("{whole}/**"));
        let globs = (!only_dir).then_some(whole.as_str()).into_iter().chain(beneath.as_deref());
        let files = compile(globs).map_err(invalid)?;

        if maybe_dir || last.contains("**") {
            segments.push(last);
        }
        // A segment fails to compile when braces or brackets span its slash.
        let leading: Vec<_> = segments
            .iter()
            .take(MAX_LEADING)
            .map_while(|segment| compile([*segment]).ok().filter(|_| !segment.contains("**")))
            .collect();
        Ok(Self { files, open_ended: maybe_dir || leading.len() < segments.len(), leading })
    }

    pub(crate) fn matches(&self, file: &Path) -> bool {
        self.files.is_match(&*comparable(file))
    }

    pub(crate) fn may_match_beneath(&self, dir: &Path) -> bool {
        let mut names = dir.iter();
        self.leading
            .iter()
            .zip(&mut names)
            .all(|(segment, name)| segment.is_match(&*comparable(name.as_ref())))
            && (self.open_ended || names.next().is_none())
    }
}

/// A path as globs are written: with `/`, and with its accents composed.
fn comparable(path: &Path) -> Cow<'_, str> {
    let mut path = path.to_string_lossy();
    if MAIN_SEPARATOR != '/' {
        path = path.replace(MAIN_SEPARATOR, "/").into();
    }
    if path.is_ascii() { path } else { path.nfc().collect() }
}

/// Matches a whole path against any of `globs`.
fn compile<'a>(globs: impl IntoIterator<Item = &'a str>) -> Result<Regex, &'static str> {
    let any = Hir::alternation(globs.into_iter().map(glob::parse).collect::<Result<_, _>>()?);
    let whole = Hir::concat(vec![Hir::look(Look::Start), any, Hir::look(Look::End)]);
    // Each call compiles its globs anew, so only engines that are quick to build are worth it.
    let config = Regex::config().dfa(false).onepass(false).auto_prefilter(false);
    Regex::builder().configure(config).build_from_hir(&whole).map_err(|_| "it is too complex")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn pruning_never_loses_a_match(
            segments in prop::collection::vec(
                select(&["a", "b", "*", "**", "?", "{a,b}", "{a/b,b}", "{b,a/*}", "{**/a,b}"][..]), 1..4),
        ) {
            let glob = segments.join("/");
            let pattern = PathPattern::new(&glob, &glob).unwrap();
            for bits in 2..64u32 {
                let name = |bit| if bits >> bit & 1 == 0 { "a" } else { "b" };
                let file: std::path::PathBuf = (0..bits.ilog2()).map(name).collect();
                let reached = file.ancestors().skip(1).all(|dir| pattern.may_match_beneath(dir));
                prop_assert!(reached || !pattern.matches(&file), "{glob} loses {file:?}");
            }
        }
    }
}
