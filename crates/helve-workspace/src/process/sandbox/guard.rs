//! Undoing the changes to protected paths that the kernel cannot refuse.
//!
//! No mount can cover a path that does not exist, and Landlock cannot protect a part of a writable
//! tree. Such paths are compared after a command with what they were before it. The change may
//! have been the user's own, so what is taken away is kept.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::SystemTime,
};

use cap_std::fs::Dir;

use super::{
    git::{self, Repository},
    paths::{Paths, is_within},
    spot::{Entry, MAX_ENTRIES, Spot, Tree},
};
use crate::{fs::GIT, mutex::lock, process::spill};

const MAX_SENTENCES: usize = 1000;

/// A sentence for each change that was undone or could not be, until a result reports it.
pub(super) type Undone = Arc<Mutex<Vec<String>>>;

#[derive(Default)]
pub(super) struct Guard {
    workspace: PathBuf,
    writable: Vec<Arc<(PathBuf, Dir)>>,
    protected: Vec<PathBuf>,
    /// Each with what it held. Locked while it is compared.
    watched: Mutex<Vec<(Spot, Tree)>>,
    /// The folders in and beneath which a command may start a repository.
    folders: Vec<PathBuf>,
    /// The git directories that those lacked.
    new_repositories: Vec<Spot>,
    /// The hooks and config of each repository beneath them that is not protected.
    unprotected: BTreeMap<PathBuf, Tree>,
    /// Whether it acts between calls, when no result may follow.
    is_for_job: bool,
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
        let guard = Self {
            workspace: folders.first().cloned().unwrap_or_default(),
            writable: paths.writable.iter().filter_map(open).collect(),
            protected: paths.protected.clone(),
            folders: folders.to_vec(),
            undone,
            ..Self::default()
        };
        let is_missing = |path: &PathBuf| path.symlink_metadata().is_err();
        let watched = paths.protected.iter().filter(|path| !is_refused || is_missing(path));
        let watched = watched.filter_map(|path| guard.spot(path));
        let repositories = folders.iter().map(|folder| folder.join(GIT)).filter(is_missing);
        let record = |(path, git): (PathBuf, Spot)| {
            let trees = ["hooks", "config", "commondir"].map(|name| git.child(name).tree());
            (path, trees.into_iter().flatten().collect())
        };
        Self {
            watched: Mutex::new(watched.map(|spot| (spot.clone(), spot.tree())).collect()),
            new_repositories: repositories.filter_map(|path| guard.spot(&path)).collect(),
            unprotected: guard.unprotected_repositories().into_iter().map(record).collect(),
            ..guard
        }
    }

    /// The guard for a job that outlives its call. It leaves alone the files that exist, as the
    /// user is likely to change those in so long a time.
    pub(super) fn for_job(&self) -> Self {
        let watched = lock(&self.watched);
        let missing = watched.iter().filter(|(_, tree)| tree.is_empty());
        Self {
            workspace: self.workspace.clone(),
            watched: Mutex::new(missing.map(|(spot, _)| (spot.clone(), Tree::new())).collect()),
            is_for_job: true,
            undone: self.undone.clone(),
            ..Self::default()
        }
    }

    pub(super) fn undo(&self) {
        let (watched, nothing) = (lock(&self.watched), Tree::new());
        watched.iter().for_each(|(spot, before)| self.restore(spot, before));
        self.new_repositories.iter().for_each(|repository| self.vet(repository, &nothing));
        for (path, repository) in self.unprotected_repositories() {
            self.vet(&repository, self.unprotected.get(&path).unwrap_or(&nothing));
        }
    }

    fn spot(&self, path: &Path) -> Option<Spot> {
        let folder = self.writable.iter().find(|folder| path.starts_with(&folder.0))?.clone();
        Some(Spot { path: path.strip_prefix(&folder.0).ok()?.to_owned(), folder })
    }

    /// The git directories that have appeared since the first command, less any that the user
    /// opened. They are vetted rather than protected, so that a command can remove its own clone.
    fn unprotected_repositories(&self) -> Vec<(PathBuf, Spot)> {
        let all = self.folders.iter().flat_map(|folder| Repository::within(folder));
        all.map(|repository| repository.common)
            .filter(|git| !is_within(&git.join("config"), &self.protected))
            .filter(|git| !self.folders.iter().any(|folder| folder.starts_with(git)))
            .filter_map(|git| self.spot(&git).map(|spot| (git, spot)))
            .collect()
    }

    fn restore(&self, top: &Spot, before: &Tree) {
        if before.is_empty() {
            return self.set_aside(top);
        }
        // The outermost paths that had gone, each with whether all of it is back.
        let mut returned: Vec<(&Path, bool)> = Vec::new();
        for (path, was) in before {
            let spot = top.at(path);
            if spot.is(was) {
                if *was == Entry::Folder {
                    let now = spot.children(2 * MAX_ENTRIES).unwrap_or_default();
                    let new = now.iter().filter(|path| !before.contains_key(*path));
                    new.for_each(|path| self.set_aside(&top.at(path)));
                }
                continue;
            }
            let is_gone = !spot.exists();
            self.set_aside(&spot);
            let outer = returned.last_mut().filter(|(outer, _)| path.starts_with(outer));
            match spot.put(was) {
                Ok(()) if is_gone && outer.is_none() => returned.push((path, true)),
                Ok(()) => {}
                // What went with its parent, as in `rm -r .git`, has no place to go back to.
                Err(error) if error.kind() == io::ErrorKind::NotFound && *path == top.path => {
                    return;
                }
                Err(error) => {
                    if let Some((_, is_whole)) = outer {
                        *is_whole = false;
                    }
                    let shown = self.show(&spot);
                    self.report(format!("{shown} could not be put back: {error}."), true);
                }
            }
        }
        for (path, is_whole) in returned {
            let part = if is_whole { "" } else { " only in part" };
            self.report(format!("{} was put back{part}.", self.show(&top.at(path))), false);
        }
    }

    /// A new repository may stay, without anything that git would run and that was not in `before`.
    fn vet(&self, repository: &Spot, before: &Tree) {
        if !repository.is(&Entry::Folder) {
            return self.set_aside(repository);
        }
        let revert = |spot: &Spot| match before.get(&spot.path) {
            Some(was) => self.restore(spot, &Tree::from([(spot.path.clone(), was.clone())])),
            None => self.set_aside(spot),
        };
        revert(&repository.child("commondir"));
        for (path, entry) in repository.child("hooks").tree() {
            if entry != Entry::Folder && path.extension().is_none_or(|end| end != "sample") {
                revert(&repository.at(&path));
            }
        }
        let config = repository.child("config");
        let Some(Entry::File(bytes, mode)) = config.entry() else { return revert(&config) };
        let plain = git::plain_config(&String::from_utf8_lossy(&bytes)).into_bytes();
        if plain != bytes {
            revert(&config);
            // This fails if the earlier one is in place. And git works without the file.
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
        let is_failure = moved.is_err();
        let sentence = match moved {
            Ok(place) => format!("The new {shown} was moved to {place}."),
            Err(error) => format!("{shown} was changed, and that could not be undone: {error}."),
        };
        self.report(sentence, is_failure);
    }

    fn show(&self, spot: &Spot) -> String {
        let path = spot.folder.0.join(&spot.path);
        path.strip_prefix(&self.workspace).unwrap_or(&path).display().to_string()
    }

    /// Failures come first, since a note has room for only a few sentences.
    fn report(&self, sentence: String, is_failure: bool) {
        if self.is_for_job {
            let _ = writeln!(
                io::stderr(),
                "helve: a protected path appeared while a job ran in {}. {sentence} If it is \
                 yours, move it back once the job has ended.",
                self.workspace.display()
            );
        }
        let mut undone = lock(&self.undone);
        let at = if is_failure { 0 } else { undone.len() };
        undone.insert(at, sentence);
        undone.truncate(MAX_SENTENCES);
    }
}
