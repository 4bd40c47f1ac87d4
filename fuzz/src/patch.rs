//! `apply_patch`, in a scratch workspace. The input is the file `f`, a line of `====`, and a patch.
//! An input without that line is the rows of one hunk, from which a right patch is made.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use helve::workspace::Workspace;
use helve::{Call, Outcome, Toolset, json};
use tempfile::TempDir;

use super::tools::block_on;

const DIVIDER: &[u8] = b"====\n";
/// The workspace is this deep in the scratch directory, and a patch may climb no further.
const DEPTH: usize = 2;

thread_local! {
    static SCRATCH: Scratch = Scratch::new();
}

pub fn check(data: &[u8]) {
    SCRATCH.with(|scratch| match data.windows(DIVIDER.len()).position(|part| part == DIVIDER) {
        Some(at) => {
            any(scratch, &data[..at], &String::from_utf8_lossy(&data[at + DIVIDER.len()..]))
        }
        None => right(scratch, &String::from_utf8_lossy(data)),
    });
}

/// A dry run or a failure changes nothing, and a success nothing outside the workspace.
fn any(scratch: &Scratch, file: &[u8], patch: &str) {
    if !stays_in_scratch(patch) {
        return;
    }
    scratch.reset(file);
    let before = scratch.snapshot();
    let rehearsal = scratch.apply(patch, true);
    assert_eq!(scratch.snapshot(), before, "{}", rehearsal.text());
    let outcome = scratch.apply(patch, false);
    // Only writing shows what the file system refuses, such as a long name in a new directory.
    let is_refused = outcome.error().is_some_and(|error| error.code() == "io_error");
    assert!(rehearsal.is_error() == outcome.is_error() || is_refused, "{rehearsal:?}\n{outcome:?}");

    let mut trees = [before, scratch.snapshot()];
    match outcome.error() {
        Some(error) => assert_ne!(error.code(), "internal", "{error:?}"),
        None => trees.iter_mut().for_each(|t| t.retain(|path, _| !path.starts_with(&scratch.root))),
    }
    assert_eq!(trees[0], trees[1], "{}", outcome.text());
}

/// A patch as git would write it gives exactly the new file, whatever its rows look like.
fn right(scratch: &Scratch, text: &str) {
    let is_row = |row: &&str| row.starts_with([' ', '-', '+']) && !row.contains(is_special);
    let rows: Vec<_> = text.lines().filter(is_row).collect();
    let side = |other| -> Vec<_> {
        rows.iter()
            .filter(|row| !row.starts_with(other))
            .map(|r| format!("{}\n", &r[1..]))
            .collect()
    };
    let (old, new) = (side('+'), side('-'));
    let range = |lines: &[String]| format!("{},{}", lines.len().min(1), lines.len());
    let (ranges, body) = (format!("-{} +{}", range(&old), range(&new)), rows.join("\n"));
    if old == new || !stays_in_scratch(&body) {
        return;
    }
    scratch.reset(old.concat().as_bytes());
    let patch = format!("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ {ranges} @@\n{body}\n");
    let outcome = scratch.apply(&patch, false);
    assert!(!outcome.is_error(), "{patch}{}", outcome.text());
    assert_eq!(fs::read_to_string(scratch.root.join("f")).unwrap(), new.concat(), "{patch}");
}

/// What says how a file is encoded, or that it is no text.
fn is_special(c: char) -> bool {
    c.is_control() || c == '\u{feff}'
}

/// Whether all that the patch could name is in the scratch directory, were confinement broken.
fn stays_in_scratch(patch: &str) -> bool {
    let patch = patch.replace("\n--- /dev/null\n", "\n").replace("\n+++ /dev/null\n", "\n");
    let follows_a_name = |(at, _)| {
        let before: &str = &patch[..at];
        before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '.')
    };
    // `\056` and `\057` are a dot and a slash in a quoted name, and `\176` is a tilde.
    let has_no_disguise = !["~", "\\05", "\\176"].iter().any(|word| patch.contains(word));
    has_no_disguise
        && patch.matches("..").count() <= DEPTH
        && patch.match_indices('/').all(follows_a_name)
}

struct Scratch {
    top: TempDir,
    root: PathBuf,
    tools: Toolset,
}

impl Scratch {
    fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        // One level more than `DEPTH`, for the link that leads out.
        let root = top.path().canonicalize().unwrap().join("one/two/root");
        fs::create_dir_all(&root).unwrap();
        fs::write(root.with_file_name("secret"), "secret\n").unwrap();
        let tools = Workspace::builder(&root).build().unwrap().toolset();
        Self { top, root, tools }
    }

    fn reset(&self, file: &[u8]) {
        for entry in fs::read_dir(&self.root).unwrap() {
            let path = entry.unwrap().path();
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        }
        fs::write(self.root.join("f"), file).unwrap();
        fs::create_dir(self.root.join("d")).unwrap();
        fs::write(self.root.join("d/g"), "one\ntwo\n").unwrap();
        symlink("f", self.root.join("link")).unwrap();
        symlink("..", self.root.join("out")).unwrap();
    }

    fn apply(&self, patch: &str, dry_run: bool) -> Outcome {
        let arguments = json!({"patch": patch, "dry_run": dry_run});
        block_on(self.tools.call(Call::new("apply_patch", arguments)))
    }

    fn snapshot(&self) -> Tree {
        let mut tree = Tree::new();
        record(&self.top.path().canonicalize().unwrap(), &mut tree);
        tree
    }
}

/// Each entry's type and permissions, and its bytes or its target.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn record(path: &Path, tree: &mut Tree) {
    let about = path.symlink_metadata().unwrap();
    let content = if about.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| record(&entry.unwrap().path(), tree));
        Vec::new()
    } else if about.is_symlink() {
        path.read_link().unwrap().into_os_string().into_encoded_bytes()
    } else {
        fs::read(path).unwrap()
    };
    tree.insert(path.to_owned(), (about.permissions().mode(), content));
}
