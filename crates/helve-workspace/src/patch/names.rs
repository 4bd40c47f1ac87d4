//! Which file a unified diff means by its two names, which need not agree or exist.
//!
//! As with `patch`, one file is changed in place: the one with the simplest name that exists. `patch`
//! is told whether to drop the first folder of each name; here two folders that differ are dropped
//! if that leads to a file.

use std::collections::HashSet;

use super::{Action, Block};

/// Settles the path of each block whose names leave doubt. `exists` is asked of files and folders.
pub(crate) fn choose_paths(blocks: &mut [Block<'_>], exists: impl Fn(&str) -> bool) {
    // The first folders that have been found to name only a side of the diff.
    let mut sides = HashSet::new();
    for block in blocks.iter_mut().filter(|block| block.action != Action::Add) {
        let readings = block.readings();
        let Some(path) = readings.iter().find(|path| readings.len() > 1 && exists(path)) else {
            continue;
        };
        if block.tops().is_some() && !block.written().any(|name| name == *path) {
            sides.extend(block.tops().into_iter().flatten().map(str::to_owned));
        }
        block.path = (*path).to_owned();
    }
    for block in blocks.iter_mut().filter(|b| matches!(b.action, Action::Add | Action::Delete)) {
        let Some((top, rest)) = block.written().last().and_then(|name| name.split_once('/')) else {
            continue;
        };
        let are_labels =
            |tops: [&str; 2]| block.action == Action::Add && !tops.into_iter().any(&exists);
        if sides.contains(top) || block.tops().is_some_and(are_labels) {
            block.path = rest.to_owned();
        }
    }
}

impl Block<'_> {
    /// Every path that the block may touch, whichever files exist by then.
    pub(crate) fn possible_paths(&self) -> impl Iterator<Item = &str> {
        [self.source(), &self.path].into_iter().chain(self.readings())
    }

    fn written(&self) -> impl Iterator<Item = &str> {
        self.names.iter().flatten().map(String::as_str)
    }

    /// The first folder of each name, if they differ.
    fn tops(&self) -> Option<[&str; 2]> {
        let [old, new] = self.names.each_ref().map(|name| name.as_ref()?.split_once('/'));
        let (old, new) = (old?.0, new?.0);
        (old != new && !old.is_empty() && !new.is_empty()).then_some([old, new])
    }

    /// The paths that the names may stand for, the likeliest first.
    fn readings(&self) -> Vec<&str> {
        let is_prefixed = |name: &str| name.starts_with("a/") || name.starts_with("b/");
        let bare = |name| str::split_once(name, '/').map_or(name, |(_, bare)| bare);
        let mut paths: Vec<_> = match &self.names {
            // One folder on both sides is no prefix, unless there is no such file.
            [Some(old), Some(new)] if old == new && is_prefixed(old) => {
                return vec![old, bare(old)];
            }
            _ => self
                .written()
                .map(|name| if is_prefixed(name) { bare(name) } else { name })
                .collect(),
        };
        paths.extend(self.written().filter(|_| self.tops().is_some()).map(bare));
        paths.sort_by_key(|path| {
            let base = path.rsplit('/').next().unwrap_or(path);
            (path.matches('/').count(), base.len(), path.len())
        });
        paths.dedup();
        // A day with no time may as well be part of the name.
        let days = paths.iter().filter_map(|path| path.rsplit_once(' '));
        let undated: Vec<_> = days.filter(|(_, day)| has_shape(day, "0000-00-00")).collect();
        paths.extend(undated.into_iter().map(|(path, _)| path.trim_end()));
        paths
    }
}

/// Whether `text` is `shape` with a digit for each `0` and a letter for each `a`.
pub(super) fn has_shape(text: &str, shape: &str) -> bool {
    text.len() == shape.len()
        && text.bytes().zip(shape.bytes()).all(|(byte, kind)| match kind {
            b'0' => byte.is_ascii_digit(),
            b'a' => byte.is_ascii_alphabetic(),
            _ => byte == kind,
        })
}
