//! Recording what is at a path, and making it again.
//!
//! All of it goes through a handle on the writable folder, which no link of a command's making can
//! lead out of.

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::{Dir, Permissions};

use crate::fs::symlink;

/// Of one tree, this many entries and bytes are recorded, at any depth and the shallowest first.
pub(super) const MAX_ENTRIES: usize = 5000;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, PartialEq)]
pub(super) enum Entry {
    Folder,
    /// A folder whose entries are not recorded.
    Unlisted,
    File(Vec<u8>, Permissions),
    Link(PathBuf),
    /// A file that is too large or cannot be read, by its size. It cannot be put back.
    Unread(u64),
}

pub(super) type Tree = BTreeMap<PathBuf, Entry>;

/// A path within a writable folder.
#[derive(Clone)]
pub(super) struct Spot {
    pub(super) folder: Arc<(PathBuf, Dir)>,
    pub(super) path: PathBuf,
}

impl Spot {
    pub(super) fn at(&self, path: &Path) -> Self {
        Self { folder: self.folder.clone(), path: path.to_owned() }
    }

    pub(super) fn child(&self, name: &str) -> Self {
        self.at(&self.path.join(name))
    }

    pub(super) fn exists(&self) -> bool {
        self.folder.1.symlink_metadata(&self.path).is_ok()
    }

    pub(super) fn entry(&self) -> Option<Entry> {
        self.entry_within(MAX_BYTES)
    }

    fn entry_within(&self, room: u64) -> Option<Entry> {
        let dir = &self.folder.1;
        let found = dir.symlink_metadata(&self.path).ok()?;
        let mut bytes = Vec::new();
        let mut read = || dir.open(&self.path)?.take(room).read_to_end(&mut bytes);
        Some(if found.is_dir() {
            Entry::Folder
        } else if found.is_file() && found.len() <= room && read().is_ok() {
            Entry::File(bytes, found.permissions())
        } else {
            dir.read_link_contents(&self.path).map_or(Entry::Unread(found.len()), Entry::Link)
        })
    }

    /// Whether this is still what was recorded. A folder's entries do not count.
    pub(super) fn is(&self, was: &Entry) -> bool {
        let found = || self.folder.1.symlink_metadata(&self.path);
        match was {
            Entry::Folder | Entry::Unlisted => found().is_ok_and(|found| found.is_dir()),
            Entry::Unread(size) => found().is_ok_and(|it| !it.is_dir() && it.len() == *size),
            Entry::File(..) | Entry::Link(_) => self.entry().as_ref() == Some(was),
        }
    }

    pub(super) fn children(&self, most: usize) -> io::Result<Vec<PathBuf>> {
        let entries = self.folder.1.read_dir(&self.path)?.take(most);
        entries.map(|entry| Ok(self.path.join(entry?.file_name()))).collect()
    }

    /// What is here, and beneath it. It is empty if nothing is.
    pub(super) fn tree(&self) -> Tree {
        let (mut tree, mut pending) = (Tree::new(), VecDeque::from([self.path.clone()]));
        let (mut entries, mut bytes) = (MAX_ENTRIES, MAX_BYTES);
        while let Some(path) = pending.pop_front() {
            let spot = self.at(&path);
            let Some(mut entry) = spot.entry_within(bytes) else { continue };
            match &entry {
                Entry::File(content, _) => bytes -= content.len() as u64,
                // Claude Code keeps whole checkouts there, in which others are at work.
                Entry::Folder if path.ends_with(".claude/worktrees") => entry = Entry::Unlisted,
                Entry::Folder => match spot.children(entries + 1) {
                    Ok(children) if children.len() <= entries => {
                        entries -= children.len();
                        pending.extend(children);
                    }
                    _ => entry = Entry::Unlisted,
                },
                _ => {}
            }
            tree.insert(path, entry);
        }
        tree
    }

    pub(super) fn put(&self, entry: &Entry) -> io::Result<()> {
        let dir = &self.folder.1;
        match entry {
            Entry::Folder => dir.create_dir(&self.path),
            Entry::File(bytes, mode) => {
                let mut new = cap_std::fs::OpenOptions::new();
                let mut file = dir.open_with(&self.path, new.write(true).create_new(true))?;
                file.set_permissions(mode.clone())?;
                io::Write::write_all(&mut file, bytes)
            }
            Entry::Link(target) => {
                let parent = self.path.parent().unwrap_or(&self.path);
                let parent = dir.open_dir(Path::new(".").join(parent))?;
                let name = self.path.file_name().unwrap_or_default();
                symlink(target.as_os_str().as_encoded_bytes(), &parent, name)
            }
            Entry::Unlisted | Entry::Unread(_) => Err(io::Error::other("no copy of it was kept")),
        }
    }
}
