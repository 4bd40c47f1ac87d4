//! `glob`: files by name, newest first.

use std::{cmp::Reverse, ffi::OsString, io, path::Path, sync::Arc};

use cap_std::time::SystemTime;
use helve_core::{Context, Effect, Outcome, Tool, ToolResult};
use helve_macros::data;

use crate::{
    config::Config,
    error,
    fs::{Entry, Kind, PathPattern, Resolved, Visitor, slashed, typed_glob},
    page::{Listing, printable},
    smallest::Smallest,
};

#[data(crate = helve_core)]
struct Args {
    /// Glob, such as `src/**/*.{rs,md}`.
    #[arg(length(min = 1, max = 4096))]
    pattern: String,
    /// Directory to match from. Default: the workspace root.
    #[arg(alias = "dir_path")]
    path: Option<String>,
    /// Leave out git-ignored files.
    #[arg(default = true, alias = "respect_git_ignore")]
    respect_gitignore: bool,
    /// Most files to return.
    #[arg(range(min = 1), alias = "limit")]
    head_limit: Option<usize>,
    /// Files to skip.
    #[arg(default = 0)]
    offset: usize,
}

pub(super) fn tool(config: Arc<Config>) -> Tool {
    Tool::builder("glob", Effect::Read)
        .title("Find files by name")
        .description(
            "Find files by glob, newest first. `*.rs` matches the top level only, `**/*.rs` any \
             depth, and a directory's name all beneath it. Includes dotfiles; skips .git.",
        )
        .idempotent(true)
        .positional("pattern")
        .positional("path")
        .blocking(move |args: Args, ctx: Context| glob(&config, &args, &ctx))
}

fn glob(config: &Config, args: &Args, ctx: &Context) -> ToolResult<Outcome> {
    let typed = typed_glob(&args.pattern);
    let (start, pattern) = starting_point(config, args, &typed)?;
    let pattern = PathPattern::new(pattern, &args.pattern)?;
    let mut listing = Listing::new(config, ctx, args.offset, args.head_limit);
    let (finders, skipped) =
        config.walk(&start, args.respect_gitignore, ctx.cancellation()).run(|| {
            let found = Smallest::new(listing.reach());
            Finder { config, start: start.absolute(), pattern: pattern.clone(), found }
        })?;
    let mut found = Smallest::new(listing.reach());
    finders.into_iter().for_each(|finder| found.merge(finder.found));

    listing.note_skipped(skipped);
    let total = found.total();
    for (_, relative) in found.into_sorted().into_iter().skip(args.offset) {
        let path = config.root.show(&start.absolute().join(relative));
        if !listing.push(printable(&path), path.into()) {
            break;
        }
    }
    Ok(listing.finish("files", total, "(no matches)"))
}

/// Where to walk from, and the part of the pattern to match there.
///
/// A walk only goes down. So the directories that begin an absolute pattern, or one with `..`, are
/// resolved as a path is, and confined as a path is.
fn starting_point<'a>(
    config: &Config,
    args: &Args,
    pattern: &'a str,
) -> ToolResult<(Resolved, &'a str)> {
    let path = args.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(".");
    let climbs = |pattern: &str| pattern.split(['/', '{', ',', '}']).any(|name| name == "..");
    if !Path::new(pattern).has_root() && !climbs(pattern) {
        return Ok((config.root.resolve(path)?, pattern));
    }
    // The root's own name is taken literally, whatever characters it has.
    let root =
        Some(slashed(config.root.path())).filter(|root| Path::new(pattern).starts_with(root));
    let literal = root.and_then(|root| pattern.strip_prefix(&root)).unwrap_or(pattern);
    let split = match literal.find(['*', '?', '[', '{', '\\']) {
        Some(at) => pattern[..pattern.len() - literal.len() + at].rfind('/').map_or(0, |at| at + 1),
        None => pattern.len(),
    };
    let (prefix, rest) = pattern.split_at(split);
    if climbs(rest) {
        let predicate = "has `..` after a wildcard or in braces. Give the directory as `path`.";
        return Err(error::bad_pattern(pattern, predicate));
    }
    let resolve =
        |prefix: &str| config.root.resolve(&Path::new(path).join(prefix).to_string_lossy());
    let start = resolve(prefix)?;
    match pattern.rsplit_once('/') {
        Some((parent, name))
            if rest.is_empty() && !start.metadata().is_some_and(|m| m.is_dir()) =>
        {
            Ok((resolve(&format!("{parent}/"))?, name))
        }
        _ => Ok((start, rest)),
    }
}

struct Finder<'a> {
    config: &'a Config,
    start: &'a Path,
    pattern: PathPattern,
    found: Smallest<(Reverse<SystemTime>, OsString)>,
}

impl Visitor for Finder<'_> {
    fn enters(&self, dir: &Path) -> bool {
        self.pattern.may_match_beneath(dir)
    }

    fn wants(&self, file: &Path) -> bool {
        self.pattern.matches(file)
    }

    fn visit(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let metadata = if entry.kind == Kind::Symlink {
            let target = self.config.root.resolve_found(&self.start.join(entry.relative));
            target.ok().and_then(|target| target.metadata().cloned())
        } else {
            Some(entry.metadata()?)
        };
        if let Some(file) = metadata.filter(|found| found.is_file()) {
            self.found.push((Reverse(file.modified()?), entry.relative.into()));
        }
        Ok(())
    }
}
