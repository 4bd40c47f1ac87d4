//! Undoing the changes to protected paths that the kernel cannot refuse.
//!
//! No mount can cover a path that does not exist, and Landlock cannot protect a part of a writable
//! tree. Such paths are compared after a command with what they were before it. The change may
//! have been the user's own, so what is taken away is kept. All of it goes through a handle on the
//! writable folder, which no link of a command's making can lead out of.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::SystemTime,
};

use cap_std::fs::{Dir, Permissions};

use super::{git, paths::Paths};
use crate::{fs::GIT, mutex::lock, process::spill};

/// Of a protected folder, this many levels and entries are compared, and this much of a file.
const MAX_DEPTH: usize = 2;
const MAX_ENTRIES: usize = 1000;
const MAX_FILE_BYTES: u64 = 256 << 10;

/// A sentence for each change that was undone, until a result reports it.
pub(super) type Undone = Arc<Mutex<Vec<String>>>;

#[derive(PartialEq)]
enum Entry {
    Folder,
    File(Vec<u8>, Permissions),
    /// A link or a large file, by its target or its size. It can be set aside, but not put back.
    Other(PathBuf, u64),
}

type Tree = BTreeMap<PathBuf, Entry>;

/// A path within a writable folder.
#[derive(Clone)]
struct Spot {
    folder: Arc<(PathBuf, Dir)>,
    path: PathBuf,
}

pub(crate) struct Guard {
    workspace: PathBuf,
    /// Each with what it held. Locked while it is compared.
    watched: Mutex<Vec<(Spot, Tree)>>,
    /// Where a command may start a repository.
    new_repositories: Vec<Spot>,
    undone: Undone,
}

impl Guard {
    /// `folders` starts with the workspace. If `is_refused`, what exists cannot be changed.
    pub(super) fn new(
        paths: &Paths,
        folders: &[PathBuf],
        is_refused: bool,
        undone: Undone,
    ) -> Self {
        let open = |path: &PathBuf| {
            let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority()).ok()?;
            Some(Arc::new((path.clone(), dir)))
        };
        let writable: Vec<_> = paths.writable.iter().filter_map(open).collect();
        let spot = |path: &PathBuf| {
            let folder = writable.iter().find(|folder| path.starts_with(&folder.0))?.clone();
            Some(Spot { path: path.strip_prefix(&folder.0).ok()?.to_owned(), folder })
        };
        let is_missing = |path: &PathBuf| path.symlink_metadata().is_err();
        let watched = paths.protected.iter().filter(|path| !is_refused || is_missing(path));
        let watched = watched.filter_map(spot).map(|spot| (spot.clone(), spot.tree())).collect();
        let repositories = folders.iter().map(|folder| folder.join(GIT)).filter(is_missing);
        Self {
            workspace: folders.first().cloned().unwrap_or_default(),
            watched: Mutex::new(watched),
            new_repositories: repositories.filter_map(|path| spot(&path)).collect(),
            undone,
        }
    }

    /// The guard for a job that outlives its call. It leaves alone the files that exist, as the
    /// user is likely to change those in so long a time.
    pub(crate) fn for_job(&self) -> Self {
        let watched = lock(&self.watched);
        let missing = watched.iter().filter(|(_, tree)| tree.is_empty());
        Self {
            workspace: self.workspace.clone(),
            watched: Mutex::new(missing.map(|(spot, _)| (spot.clone(), Tree::new())).collect()),
            new_repositories: Vec::new(),
            undone: self.undone.clone(),
        }
    }

    pub(crate) fn undo(&self) {
        let watched = lock(&self.watched);
        for (spot, before) in watched.iter() {
            let after = spot.tree();
            for (path, _) in after.iter().filter(|(path, entry)| before.get(*path) != Some(entry)) {
                self.set_aside(&spot.at(path));
            }
            // What went with its parent, as in `rm -r .git`, has no place to go back to.
            for (path, entry) in before.iter().filter(|(path, was)| after.get(*path) != Some(was)) {
                if spot.at(path).put(entry).is_ok() && !after.contains_key(path) {
                    self.report(format!("{} was put back.", self.show(&spot.at(path))));
                }
            }
        }
        self.new_repositories.iter().for_each(|repository| self.vet(repository));
    }

    /// A new repository may stay, without anything that git would run.
    fn vet(&self, repository: &Spot) {
        if repository.entry().is_none_or(|entry| entry != Entry::Folder) {
            return self.set_aside(repository);
        }
        let child = |name| repository.at(&repository.path.join(name));
        self.set_aside(&child("commondir"));
        for (path, entry) in child("hooks").tree() {
            if entry != Entry::Folder && path.extension().is_none_or(|end| end != "sample") {
                self.set_aside(&repository.at(&path));
            }
        }
        let config = child("config");
        let Some(Entry::File(bytes, mode)) = config.entry() else { return self.set_aside(&config) };
        let plain = git::plain_config(&String::from_utf8_lossy(&bytes)).into_bytes();
        if plain != bytes {
            self.set_aside(&config);
            // git works without the file.
            let _ = config.put(&Entry::File(plain, mode));
        }
    }

    fn set_aside(&self, spot: &Spot) {
        let dir = &spot.folder.1;
        if dir.symlink_metadata(&spot.path).is_err() {
            return;
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name =
            format!("blocked-{now:x}-{}", spot.path.file_name().unwrap_or_default().display());
        let workspace = Dir::open_ambient_dir(&self.workspace, cap_std::ambient_authority());
        let moved = workspace
            .and_then(|workspace| dir.rename(&spot.path, &spill::folder(&workspace)?, &name))
            .map(|()| format!("{}/{name}", spill::DIRECTORY))
            // Under another name it is as harmless, if it cannot leave its file system.
            .or_else(|_| {
                dir.rename(&spot.path, dir, spot.path.with_file_name(&name)).map(|()| name)
            });
        let shown = self.show(spot);
        self.report(match moved {
            Ok(place) => format!("The new {shown} was moved to {place}."),
            Err(error) => format!("{shown} was changed, and that could not be undone: {error}."),
        });
    }

    fn show(&self, spot: &Spot) -> String {
        let path = spot.folder.0.join(&spot.path);
        path.strip_prefix(&self.workspace).unwrap_or(&path).display().to_string()
    }

    fn report(&self, sentence: String) {
        let mut undone = lock(&self.undone);
        if undone.len() < MAX_ENTRIES {
            undone.push(sentence);
        }
    }
}

impl Spot {
    fn at(&self, path: &Path) -> Self {
        Self { folder: self.folder.clone(), path: path.to_owned() }
    }

    fn entry(&self) -> Option<Entry> {
        let dir = &self.folder.1;
        let found = dir.symlink_metadata(&self.path).ok()?;
        if found.is_dir() {
            return Some(Entry::Folder);
        }
        let mut bytes = Vec::new();
        let mut read = || dir.open(&self.path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes);
        Some(if found.is_file() && found.len() <= MAX_FILE_BYTES && read().is_ok() {
            Entry::File(bytes, found.permissions())
        } else {
            Entry::Other(dir.read_link_contents(&self.path).unwrap_or_default(), found.len())
        })
    }

    /// What is here, and beneath it, level by level. It is empty if nothing is.
    fn tree(&self) -> Tree {
        let (mut tree, mut level) = (Tree::new(), vec![self.path.clone()]);
        for _ in 0..=MAX_DEPTH {
            for path in std::mem::take(&mut level) {
                let Some(entry) = self.at(&path).entry() else { continue };
                // Claude Code keeps whole checkouts there, in which others are at work.
                if entry == Entry::Folder && !path.ends_with(".claude/worktrees") {
                    let entries = self.folder.1.read_dir(&path).into_iter().flatten().flatten();
                    let room = MAX_ENTRIES.saturating_sub(level.len());
                    level.extend(entries.take(room).map(|entry| path.join(entry.file_name())));
                }
                tree.insert(path, entry);
            }
        }
        tree
    }

    fn put(&self, entry: &Entry) -> io::Result<()> {
        let dir = &self.folder.1;
        match entry {
            Entry::Folder => dir.create_dir(&self.path),
            Entry::File(bytes, mode) => {
                let mut new = cap_std::fs::OpenOptions::new();
                let mut file = dir.open_with(&self.path, new.write(true).create_new(true))?;
                file.set_permissions(mode.clone())?;
                io::Write::write_all(&mut file, bytes)
            }
            Entry::Other(..) => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}
