//! Globs over relative paths, which also know the directories that cannot hold a match.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use helve_core::{ToolResult, text::sanitize_line};

use crate::error;

/// Keeps the parser's recursion over nested braces far from the end of the stack.
const MAX_BRACES: usize = 100;

#[derive(Clone)]
pub(crate) struct PathPattern {
    files: GlobSet,
    /// The leading segments that each stand for exactly one directory.
    leading: Vec<GlobSet>,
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
        if pattern.matches('{').count() > MAX_BRACES {
            return Err(invalid(&format!("it has more than {MAX_BRACES} groups of braces")));
        }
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
        let files = compile(globs).map_err(|e| invalid(&sanitize_line(&e.kind().to_string())))?;

        if maybe_dir || last.contains("**") {
            segments.push(last);
        }
        // A segment fails to compile when braces or brackets span its slash.
        let leading: Vec<_> = segments
            .iter()
            .map_while(|segment| compile([*segment]).ok().filter(|_| !segment.contains("**")))
            .collect();
        Ok(Self { files, open_ended: maybe_dir || leading.len() < segments.len(), leading })
    }

    pub(crate) fn matches(&self, file: &Path) -> bool {
        self.files.is_match(file)
    }

    pub(crate) fn may_match_beneath(&self, dir: &Path) -> bool {
        let mut names = dir.iter();
        self.leading.iter().zip(&mut names).all(|(segment, name)| segment.is_match(name))
            && (self.open_ended || names.next().is_none())
    }
}

fn compile<'a>(globs: impl IntoIterator<Item = &'a str>) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let mut glob = GlobBuilder::new(glob);
        set.add(
            glob.literal_separator(true).backslash_escape(true).empty_alternates(true).build()?,
        );
    }
    set.build()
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
