//! A parallel walk over directory handles.
//!
//! It costs one `openat` and the listing for each directory, and no system call for a file. The
//! order is arbitrary, so visitors sort what they keep.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread,
};

use cap_std::fs::{Dir, Metadata};
use helve_core::{CancellationToken, ToolResult};

use super::{
    Kind, Resolved, Root,
    ignore::{GIT, GITIGNORE, RuleReader, Rules},
    platform,
};
use crate::{error, mutex::lock, smallest::Smallest};

const MAX_THREADS: usize = 12;
/// Files in one job, so that all threads can share a single large directory.
const BATCH: usize = 32;

/// A regular file or a symlink that the walk found.
pub(crate) struct Entry<'a> {
    dir: &'a Dir,
    name: &'a OsStr,
    /// The path from where the walk started.
    pub(crate) relative: &'a Path,
    pub(crate) kind: Kind,
}

impl Entry<'_> {
    pub(crate) fn open(&self) -> io::Result<File> {
        platform::open_file(self.dir, self.name)
    }

    pub(crate) fn metadata(&self) -> io::Result<Metadata> {
        self.dir.symlink_metadata(self.name)
    }
}

/// One thread's share of a walk's work.
pub(crate) trait Visitor: Send {
    /// Whether to enter a directory, given relative to the start.
    fn enters(&self, dir: &Path) -> bool;
    /// Whether to visit a file that is not ignored, given relative to the start.
    fn wants(&self, file: &Path) -> bool;
    /// An error is reported as a skipped file, and the walk goes on.
    fn visit(&mut self, entry: &Entry<'_>) -> io::Result<()>;
}

/// What could not be read: how many, and the first few with their reasons.
pub(crate) struct Skipped(pub(crate) Smallest<(String, String)>);

impl Skipped {
    pub(crate) fn new() -> Self {
        Self(Smallest::new(3))
    }

    pub(crate) fn add(&mut self, shown: String, error: &io::Error) {
        // What was deleted since it was listed is not missing from the result.
        if error.kind() != io::ErrorKind::NotFound {
            self.0.push((shown, error.to_string()));
        }
    }
}

/// A walk that passes over `.git` and never descends a symlink.
pub(crate) struct Walk<'a> {
    pub(crate) root: &'a Root,
    /// In place of git's own.
    pub(crate) global_ignore_file: Option<&'a Path>,
    pub(crate) start: &'a Resolved,
    pub(crate) respect_gitignore: bool,
    pub(crate) cancel: &'a CancellationToken,
}

/// An open directory, which stays open until the jobs in it are done.
struct Opened {
    dir: Dir,
    absolute: PathBuf,
    relative: PathBuf,
    rules: Rules,
}

enum Job {
    Start(Opened),
    Directory(Arc<Opened>, OsString),
    Files(Arc<Opened>, Vec<(OsString, Kind)>),
}

impl Walk<'_> {
    /// Walks with a visitor for each thread, and gives them back.
    pub(crate) fn run<V: Visitor>(
        &self,
        visitor: impl Fn() -> V + Sync,
    ) -> ToolResult<(Vec<V>, Skipped)> {
        let dir = self.start.open_dir()?;
        let skipped = Mutex::new(Skipped::new());
        let root = self.root;
        let report = |path: &Path, error: &io::Error| {
            // Of an ignore file outside the workspace, only the name is told.
            let name = path.file_name().filter(|_| !path.starts_with(root.path()));
            lock(&skipped).add(root.show(name.map_or(path, Path::new)), error);
        };
        let reader =
            self.respect_gitignore.then(|| RuleReader::new(self.global_ignore_file, &report));
        let rules = reader.as_ref().map(|reader| reader.above(self.start, root.path()));
        let start = Opened {
            dir,
            absolute: self.start.absolute().to_owned(),
            relative: PathBuf::new(),
            rules: rules.unwrap_or_default(),
        };
        let queue = Queue::new(Job::Start(start));
        let work = || {
            let mut worker = Worker {
                walk: self,
                reader: reader.as_ref(),
                queue: &queue,
                skipped: &skipped,
                visitor: visitor(),
                absolute: PathBuf::new(),
                relative: PathBuf::new(),
            };
            while let Some((job, _running)) = queue.take() {
                if !self.cancel.is_cancelled() {
                    worker.run(job);
                }
            }
            worker.visitor
        };
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let visitors = thread::scope(|scope| {
            // If no thread can be had, this one does it all.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut visitors = vec![work()];
            for other in others {
                visitors
                    .push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            visitors
        });
        error::check_cancelled(self.cancel)?;
        Ok((visitors, skipped.into_inner().unwrap_or_else(PoisonError::into_inner)))
    }
}

struct Worker<'a, V> {
    walk: &'a Walk<'a>,
    reader: Option<&'a RuleReader<'a>>,
    queue: &'a Queue,
    skipped: &'a Mutex<Skipped>,
    visitor: V,
    /// The paths of the entry in hand, in buffers that are used again.
    absolute: PathBuf,
    relative: PathBuf,
}

impl<V: Visitor> Worker<'_, V> {
    fn run(&mut self, job: Job) {
        let listed = match job {
            Job::Start(start) => {
                self.absolute.clone_from(&start.absolute);
                self.list(start)
            }
            Job::Directory(parent, name) => {
                self.point_at(&parent, &name);
                if !self.visitor.enters(&self.relative) || parent.rules.ignore(&self.absolute, true)
                {
                    return;
                }
                platform::open_dir(&parent.dir, &name).and_then(|dir| {
                    let (absolute, relative) = (self.absolute.clone(), self.relative.clone());
                    self.list(Opened { dir, absolute, relative, rules: parent.rules.clone() })
                })
            }
            Job::Files(parent, files) => return self.visit(&parent, &files),
        };
        if let Err(error) = listed {
            self.skip(&error);
        }
    }

    fn list(&mut self, mut opened: Opened) -> io::Result<()> {
        let (mut dirs, mut files) = (Vec::new(), Vec::new());
        let (mut is_repository, mut has_rules) = (false, false);
        platform::read_dir(&opened.dir, |name, kind| {
            has_rules |= kind == Kind::File && name == GITIGNORE;
            match kind {
                _ if name == GIT => is_repository = true,
                _ if self.walk.root.hides_in(&opened.absolute, name) => {}
                Kind::Directory => dirs.push(name.to_owned()),
                Kind::File | Kind::Symlink => files.push((name.to_owned(), kind)),
                Kind::Special => {}
            }
            true
        })?;
        if let Some(reader) = self.reader {
            // The start's own repository is in the rules that it came with.
            if is_repository && !opened.relative.as_os_str().is_empty() {
                opened.rules = reader.at_repository(&opened.absolute);
            }
            if has_rules {
                opened.rules = reader.within(opened.rules, &opened.dir, &opened.absolute);
            }
        }
        let opened = Arc::new(opened);
        let mut jobs: Vec<_> =
            dirs.into_iter().map(|n| Job::Directory(opened.clone(), n)).collect();
        while files.len() > BATCH {
            jobs.push(Job::Files(opened.clone(), files.split_off(files.len() - BATCH)));
        }
        self.queue.add(jobs);
        self.visit(&opened, &files);
        Ok(())
    }

    fn visit(&mut self, parent: &Opened, files: &[(OsString, Kind)]) {
        for (name, kind) in files {
            if self.walk.cancel.is_cancelled() {
                return;
            }
            self.point_at(parent, name);
            if self.visitor.wants(&self.relative) && !parent.rules.ignore(&self.absolute, false) {
                let entry = Entry { dir: &parent.dir, name, relative: &self.relative, kind: *kind };
                if let Err(error) = self.visitor.visit(&entry) {
                    self.skip(&error);
                }
            }
        }
    }

    fn point_at(&mut self, parent: &Opened, name: &OsStr) {
        self.absolute.clone_from(&parent.absolute);
        self.absolute.push(name);
        self.relative.clone_from(&parent.relative);
        self.relative.push(name);
    }

    fn skip(&self, error: &io::Error) {
        lock(self.skipped).add(self.walk.root.show(&self.absolute), error);
    }
}

/// A stack of jobs. Going depth first keeps few directories open.
struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    jobs: Vec<Job>,
    running: usize,
    waiting: usize,
}

/// Marks a job as running, so that it ends even by a panic and no thread waits for good.
struct Running<'a>(&'a Queue);

impl Queue {
    fn new(first: Job) -> Self {
        let state = State { jobs: vec![first], running: 0, waiting: 0 };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    fn add(&self, mut jobs: Vec<Job>) {
        if !jobs.is_empty() {
            let mut state = lock(&self.state);
            state.jobs.append(&mut jobs);
            // Notifying is a system call even when nobody waits.
            if state.waiting > 0 {
                self.changed.notify_all();
            }
        }
    }

    /// The next job, or none once no job is left and none is running that could add one.
    fn take(&self) -> Option<(Job, Running<'_>)> {
        let mut state = lock(&self.state);
        loop {
            if let Some(job) = state.jobs.pop() {
                state.running += 1;
                return Some((job, Running(self)));
            }
            if state.running == 0 {
                return None;
            }
            state.waiting += 1;
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.running -= 1;
        if state.running == 0 && state.waiting > 0 {
            self.0.changed.notify_all();
        }
    }
}
