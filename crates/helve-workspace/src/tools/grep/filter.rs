//! The `glob` argument. It only narrows what the walk finds.

use std::path::{Path, PathBuf};

use helve_core::ToolResult;

use crate::{
    error,
    fs::{PathPattern, Resolved, slashed, typed_glob},
};

#[derive(Clone)]
pub(super) struct Filter {
    pattern: Option<PathPattern>,
    excludes: bool,
    /// The way from the root to the searched directory, if the glob may start at either.
    from_root: Option<PathBuf>,
}

impl Filter {
    pub(super) fn new(glob: Option<&str>, start: &Resolved, root: &Path) -> ToolResult<Self> {
        let Some(given) = glob.filter(|glob| !glob.is_empty()) else {
            return Ok(Self { pattern: None, excludes: false, from_root: None });
        };
        let glob = &*typed_glob(given.strip_prefix('!').unwrap_or(given));
        if glob.split('/').any(|name| name == "..") {
            return Err(error::bad_pattern(given, "has `..`. Give the directory as `path`."));
        }
        // What follows the root's own path starts with a slash, and so is anchored.
        let root =
            Some(slashed(root)).filter(|root| root != "/" && Path::new(glob).starts_with(root));
        let glob = root.and_then(|root| glob.strip_prefix(&root)).unwrap_or(glob);
        let anchored = glob.trim_end_matches('/').contains('/');
        let depth = if anchored { "" } else { "**/" };
        let pattern = Some(PathPattern::new(&format!("{depth}{glob}"), given)?);
        let mut dir = PathBuf::from(start.shown());
        if start.metadata().is_some_and(|found| !found.is_dir()) {
            dir.pop();
        }
        let from_root = (anchored && start.shown() != ".").then_some(dir);
        Ok(Self { pattern, excludes: given.starts_with('!'), from_root })
    }

    pub(super) fn enters(&self, dir: &Path) -> bool {
        self.excludes || self.holds(dir, PathPattern::may_match_beneath)
    }

    pub(super) fn passes(&self, file: &Path) -> bool {
        self.holds(file, PathPattern::matches) != self.excludes
    }

    fn holds(&self, path: &Path, test: impl Fn(&PathPattern, &Path) -> bool) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| {
            test(pattern, path)
                || self.from_root.as_ref().is_some_and(|dir| test(pattern, &dir.join(path)))
        })
    }
}
