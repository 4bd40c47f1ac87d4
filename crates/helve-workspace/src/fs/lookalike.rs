//! Names that look the same, but differ in their kind of space or their form of accents.
//!
//! macOS puts U+202F in the names of screenshots and often decomposes accents. A caller who has
//! seen such a name types it with a plain space and composed accents.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use helve_core::{ToolResult, code::INVALID_INPUT};
use unicode_normalization::UnicodeNormalization;

use super::platform;
use crate::error;

/// The name in `dir` that the caller means by `name`: itself if it is there or nothing looks like
/// it, and otherwise the one that does. Errors are about the path `given`.
pub(super) fn stored_name(dir: &Dir, name: OsString, given: &str) -> ToolResult<OsString> {
    let Some(typed) = name.to_str().filter(|name| !name.is_ascii() || name.contains(' ')) else {
        return Ok(name);
    };
    if dir.symlink_metadata(&name).is_ok() {
        return Ok(name);
    }
    let (wanted, mut found) = (String::from_iter(appearance(typed)), Vec::new());
    // A directory that cannot be listed has shown the caller no name to copy.
    let _ = platform::open_dir(dir, OsStr::new(".")).and_then(|dir| {
        platform::read_dir(&dir, |entry, _| {
            let alike = |entry: &&str| {
                if entry.is_ascii() {
                    *entry == wanted
                } else {
                    appearance(entry).eq(wanted.chars())
                }
            };
            found.extend(entry.to_str().filter(alike).map(str::to_owned));
            found.len() < 2
        })
    });
    found.sort_unstable();
    match &found[..] {
        [] => Ok(name),
        [only] => Ok(only.into()),
        [first, second, ..] => {
            let (first, second) = (spell_out(first), spell_out(second));
            let predicate = format!(
                "looks like both {first} and {second}, and is neither. Send the exact characters."
            );
            Err(error::about(INVALID_INPUT, given, &predicate))
        }
    }
}

/// `root.join(path)`, where an absolute path may spell the root itself as it looks.
pub(super) fn join(root: &Path, path: &Path) -> PathBuf {
    let mut rest = path.components();
    let start: PathBuf = rest.by_ref().take(root.components().count()).collect();
    let alike = |(typed, root)| appearance(typed).eq(appearance(root));
    let means_root = start != root
        && start.to_str().zip(root.to_str()).is_some_and(alike)
        && start.symlink_metadata().is_err();
    root.join(if means_root { rest.as_path() } else { path })
}

fn appearance(name: &str) -> impl Iterator<Item = char> {
    name.nfc().map(|c| if c.is_whitespace() && !c.is_control() { ' ' } else { c })
}

/// In quotes, with each character beyond ASCII as its code point.
pub(super) fn spell_out(name: &str) -> String {
    let spell = |c| match c {
        ' '..='~' => c.to_string(),
        _ => format!("<U+{:04X}>", u32::from(c)),
    };
    format!("\"{}\"", String::from_iter(name.chars().map(spell)))
}
