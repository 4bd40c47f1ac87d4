//! Git's ignore rules, as a chain from a directory up to the top of its repository.

use std::{
    ffi::OsStr,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::Dir;
use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path},
};

use super::{Resolved, platform};
use crate::config::Config;

pub(super) const GIT: &str = ".git";
pub(super) const GITIGNORE: &str = ".gitignore";
const MAX_RULE_BYTES: u64 = 4 << 20;

/// The rules in force in one directory.
#[derive(Clone, Default)]
pub(super) struct Rules(Option<Arc<(Gitignore, Rules)>>);

impl Rules {
    /// Whether an absolute path is ignored. The nearest file with a matching rule decides.
    pub(super) fn ignore(&self, path: &Path, is_dir: bool) -> bool {
        let mut rules = self;
        while let Some((matcher, outer)) = rules.0.as_deref() {
            match matcher.matched(path, is_dir) {
                Match::None => rules = outer,
                verdict => return verdict.is_ignore(),
            }
        }
        false
    }

    /// Adds the `.gitignore` of `dir`. Like git, this does not follow one that is a symlink.
    pub(super) fn with_file_in(self, dir: &Dir, path: &Path) -> Self {
        self.with(path, read(dir, GITIGNORE.as_ref()))
    }

    fn with(self, dir: &Path, text: Option<String>) -> Self {
        let Some(text) = text else { return self };
        let mut builder = GitignoreBuilder::new(dir);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Git, too, passes over a rule that it cannot parse.
            let _ = builder.add_line(None, line);
        }
        match builder.build() {
            Ok(matcher) if !matcher.is_empty() => Self(Some(Arc::new((matcher, self)))),
            _ => self,
        }
    }
}

/// The user's global rules, with which every chain begins.
pub(super) struct GlobalRules(Option<String>);

impl GlobalRules {
    pub(super) fn load(config: &Config) -> Self {
        let path = config.global_ignore_file.clone().or_else(gitconfig_excludes_path);
        Self(path.and_then(|path| read_ambient(&path)))
    }

    /// The rules at the top of a repository, where those of the directories above end.
    pub(super) fn at_repository(&self, top: &Path) -> Rules {
        let exclude = read_ambient(&common_dir(top).join("info/exclude"));
        Rules::default().with(top, self.0.clone()).with(top, exclude)
    }

    /// The rules that `start` inherits: from the top of its repository or, with none, the root.
    pub(super) fn above(&self, start: &Resolved, root: &Path) -> Rules {
        let path = start.absolute();
        let top = path.ancestors().find(|dir| dir.join(GIT).symlink_metadata().is_ok());
        let top = top.unwrap_or(if path.starts_with(root) { root } else { path });
        let parents: Vec<_> =
            path.ancestors().skip(1).take_while(|dir| dir.starts_with(top)).collect();
        let handles = if start.names[0] == "." { &[] } else { &start.dirs[..] };
        let mut rules = self.at_repository(top);
        for (height, parent) in parents.into_iter().enumerate().rev() {
            rules = match handles.iter().rev().nth(height) {
                Some(dir) => rules.with_file_in(dir, parent),
                None => rules.with(parent, read_ambient(&parent.join(GITIGNORE))),
            };
        }
        rules
    }
}

/// Where a repository keeps `info/`. In a work tree or a submodule, `.git` is a file that says.
fn common_dir(top: &Path) -> PathBuf {
    let git = top.join(GIT);
    let Some(pointer) = read_ambient(&git) else { return git };
    let git = top.join(pointer.trim_start_matches("gitdir:").trim());
    read_ambient(&git.join("commondir")).map_or(git.clone(), |common| git.join(common.trim()))
}

/// Reads git's own configuration, which may lie outside the workspace. It can only hide files:
/// none of it reaches a result.
fn read_ambient(path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    let dir = Dir::open_ambient_dir(path.parent()?, cap_std::ambient_authority()).ok()?;
    let name = path.file_name()?;
    dir.symlink_metadata(name).ok().filter(|found| found.is_file())?;
    read(&dir, name)
}

fn read(dir: &Dir, name: &OsStr) -> Option<String> {
    let file = platform::open_file(dir, name).ok()?;
    let size = file.metadata().ok().filter(|found| found.is_file())?.len().min(MAX_RULE_BYTES);
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(size).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
