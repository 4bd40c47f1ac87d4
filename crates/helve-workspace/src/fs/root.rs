//! The root's handle, and the way from a caller's path to a place beneath it.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::Dir;
use helve_core::{
    ToolResult,
    code::{DENIED, INVALID_INPUT},
    text::quote,
};

use super::{Resolved, lookalike, platform, spelling};
use crate::{code, error};

/// Linux's own limits.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug)]
pub(crate) struct Root {
    /// What relative paths start from.
    path: PathBuf,
    /// What no path may leave, each open: `path` and the added folders, or the top of the file
    /// system if confinement is lifted.
    boundaries: Vec<(PathBuf, Arc<Dir>)>,
    /// Whether confinement is lifted, so that the top of every drive is a boundary.
    allow_outside: bool,
    /// What `$TMPDIR` stands for at the start of a path.
    temp_dir: Option<PathBuf>,
    /// What may not be reached, and what may not be changed, though it lies within.
    hidden: Vec<PathBuf>,
    protected: Vec<PathBuf>,
}

impl Root {
    pub(crate) fn open(path: &Path, allow_outside: bool) -> io::Result<Self> {
        let path = path.canonicalize()?;
        if !path.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let top = path.ancestors().last().filter(|_| allow_outside);
        let boundary = top.unwrap_or(&path).to_owned();
        let (boundaries, temp_dir, hidden, protected) = Default::default();
        let mut root = Self { path, boundaries, allow_outside, temp_dir, hidden, protected };
        root.add(&boundary)?;
        Ok(root)
    }

    /// Lets paths lead into another folder, and gives its canonical path.
    pub(crate) fn add(&mut self, folder: &Path) -> io::Result<PathBuf> {
        let folder = folder.canonicalize()?;
        let handle = Dir::open_ambient_dir(&folder, cap_std::ambient_authority())?;
        self.boundaries.push((folder.clone(), Arc::new(handle)));
        Ok(folder)
    }

    pub(crate) fn add_temp_dir(&mut self, folder: &Path) -> io::Result<()> {
        self.temp_dir = Some(self.add(folder)?);
        Ok(())
    }

    /// Keeps the file tools from what the sandbox keeps from commands.
    pub(crate) fn restrict(&mut self, mut hidden: Vec<PathBuf>, protected: Vec<PathBuf>) {
        hidden.retain(|path| self.holds(path));
        (self.hidden, self.protected) = (hidden, protected);
    }

    /// Whether a walk is to pass over this entry of a directory.
    pub(super) fn hides_in(&self, dir: &Path, name: &OsStr) -> bool {
        self.hidden.iter().any(|path| {
            path.file_name().is_some_and(|own| spelling::may_be_same(own, name))
                && spelling::may_be_within(&dir.join(name), path)
        })
    }

    pub(super) fn protects(&self, absolute: &Path) -> bool {
        self.protected
            .iter()
            .chain(&self.hidden)
            .any(|path| spelling::may_be_within(absolute, path))
    }

    /// Whether the file lies within, or any folder or link that leads to it does.
    pub(crate) fn is_on_the_way_to(&self, file: &Path) -> bool {
        let mut ways = Vec::from_iter(std::path::absolute(file));
        for _ in 0..=MAX_LINKS {
            let Some(way) = ways.pop() else { return false };
            for step in way.ancestors() {
                if step.canonicalize().is_ok_and(|real| self.holds(&real)) {
                    return true;
                }
                let link = step.parent().zip(step.read_link().ok());
                ways.extend(link.map(|(folder, target)| folder.join(target)));
            }
        }
        true
    }

    fn holds(&self, canonical: &Path) -> bool {
        self.allow_outside || self.tops().any(|top| canonical.starts_with(top))
    }

    fn tops(&self) -> impl Iterator<Item = &Path> + Clone {
        self.boundaries.iter().map(|(top, _)| top.as_path())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// An absolute path as results give it: relative to the root, if it lies within.
    pub(crate) fn show(&self, absolute: &Path) -> String {
        match absolute.strip_prefix(&self.path) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) => relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            Err(_) => spelling::slashed(absolute),
        }
    }

    /// Resolves a caller's path, following every symlink, the last included. Neither the file nor
    /// its parents need exist.
    pub(crate) fn resolve(&self, path: &str) -> ToolResult<Resolved> {
        self.resolve_with(path, true, &|_| false)
    }

    /// Like [`resolve`](Self::resolve), but a final symlink is followed only if `follow` is set,
    /// and a parent counts as missing if `gone` says so of its absolute path.
    pub(super) fn resolve_with(
        &self,
        path: &str,
        follow: bool,
        gone: &dyn Fn(&Path) -> bool,
    ) -> ToolResult<Resolved> {
        if path.contains('\0') || path.len() > MAX_PATH_BYTES {
            let rule = format!("A path has no NUL and at most {MAX_PATH_BYTES} bytes.");
            let start: String = path.chars().take(200).collect();
            return Err(error::about(INVALID_INPUT, &start, &format!("is not a path. {rule}")));
        }
        let in_temp_dir = self.temp_dir.as_ref().zip(Path::new(path).strip_prefix("$TMPDIR").ok());
        let meant = in_temp_dir.map_or_else(|| path.into(), |(dir, rest)| dir.join(rest));
        self.resolve_as(&meant, path, follow, gone)
    }

    /// Resolves a path that a walk or a listing found, whose name need not be UTF-8.
    pub(crate) fn resolve_found(&self, absolute: &Path) -> ToolResult<Resolved> {
        self.resolve_as(absolute, &self.show(absolute), true, &|_| false)
    }

    fn resolve_as(
        &self,
        path: &Path,
        given: &str,
        follow: bool,
        gone: &dyn Fn(&Path) -> bool,
    ) -> ToolResult<Resolved> {
        let mut pending = Vec::new();
        let path = spelling::with_known_top(path, self.tops(), given)?;
        push_steps(&mut pending, &lookalike::join(&self.path, &path));
        // Where we are, free of symlinks. Outside the boundary it is only a string: nothing is
        // opened there, and links are read just to see whether they lead back in.
        let mut at = PathBuf::new();
        // Within the boundary: the names beneath it, and a handle for it and each that exists.
        let mut names: Vec<OsString> = Vec::new();
        let mut dirs: Vec<Arc<Dir>> = Vec::new();
        let mut metadata = None;
        let mut links = 0;
        let mut typed = pending.len();
        while let Some(step) = pending.pop() {
            metadata = None;
            let mut link = None;
            match step {
                Step::Top(top) => {
                    at.push(top);
                    names.clear();
                    dirs.clear();
                }
                Step::Up => {
                    at.pop();
                    let inside = names.pop().is_some();
                    dirs.truncate(if inside { names.len() + 1 } else { 0 });
                }
                Step::Down(mut name) => {
                    let failed = |error| error::io(given, &error);
                    // A link's target is the system's to read, so only the caller's names are matched.
                    if pending.len() < typed {
                        typed = pending.len();
                        if let Some(dir) = dirs.get(names.len()) {
                            name = lookalike::stored_name(dir, name, given)?;
                        }
                    }
                    spelling::require_plain(&name, given)?;
                    if let Some(dir) = dirs.get(names.len()) {
                        name = platform::stored_name(dir, name).map_err(failed)?;
                    }
                    at.push(&name);
                    if dirs.is_empty() {
                        if !self.tops().any(|top| top.starts_with(&at)) {
                            if let Ok(Some(stored)) = platform::stored_name_at(&at) {
                                at.set_file_name(stored);
                            }
                            link = at.read_link().ok();
                        }
                    } else if let Some(dir) = dirs.get(names.len()).cloned() {
                        match dir.symlink_metadata(&name) {
                            Ok(_) if !pending.is_empty() && gone(&at) => {}
                            Ok(found) if found.is_symlink() && (follow || !pending.is_empty()) => {
                                link = Some(platform::read_link(&dir, &name).map_err(failed)?);
                            }
                            Ok(found) if pending.is_empty() => metadata = Some(found),
                            Ok(found) if found.is_dir() => {
                                dirs.push(Arc::new(platform::enter(&dir, &name).map_err(failed)?));
                            }
                            Ok(_) => return Err(self.through_file(given, &at)),
                            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                            Err(error) => return Err(failed(error)),
                        }
                        names.extend(link.is_none().then_some(name));
                    } else {
                        names.push(name);
                    }
                }
            }
            if let Some(target) = link {
                links += 1;
                if links > MAX_LINKS {
                    return Err(error::about(code::IO_ERROR, given, "is a loop of symlinks."));
                }
                at.pop();
                push_steps(&mut pending, &spelling::with_known_top(&target, self.tops(), given)?);
            } else if dirs.is_empty() {
                dirs.extend(self.boundary(&at));
            }
        }
        if dirs.is_empty() {
            let advice = "leads outside the workspace. Use a path within it, relative to its root.";
            return Err(error::about(code::PATH_ESCAPE, given, advice));
        }
        if self.hidden.iter().any(|store| spelling::may_be_within(&at, store)) {
            let predicate = "holds credentials, which the sandbox hides. The user can open a \
                folder with --add-dir DIR, or lift the sandbox with --no-sandbox.";
            return Err(error::about(DENIED, given, predicate));
        }
        // After `..`, or at the boundary, the place is a directory that is already open.
        if let Some(dir) = dirs.get(names.len()) {
            metadata = Some(dir.dir_metadata().map_err(|error| error::io(given, &error))?);
        }
        if given.ends_with(std::path::is_separator)
            && metadata.as_ref().is_some_and(|found| !found.is_dir())
        {
            return Err(self.through_file(given, &at));
        }
        if names.is_empty() {
            names.push(".".into());
        }
        dirs.truncate(names.len());
        let (given, shown) = (given.to_owned(), self.show(&at));
        Ok(Resolved { dirs, names, metadata, absolute: at, given, shown })
    }

    /// The handle of the boundary that is at this very path.
    fn boundary(&self, at: &Path) -> Option<Arc<Dir>> {
        if let Some((_, handle)) = self.boundaries.iter().find(|(top, _)| top == at) {
            return Some(handle.clone());
        }
        let is_top = self.allow_outside && at.components().next_back() == Some(Component::RootDir);
        is_top.then(|| Dir::open_ambient_dir(at, cap_std::ambient_authority()).ok())?.map(Arc::new)
    }

    fn through_file(&self, given: &str, file: &Path) -> helve_core::ToolError {
        let predicate =
            format!("treats {} as a directory, but it is a file.", quote(&self.show(file)));
        error::about(code::NOT_A_FILE, given, &predicate)
    }
}

enum Step {
    Top(OsString),
    Up,
    Down(OsString),
}

/// Puts the steps of `path` on a stack, the first on top.
fn push_steps(pending: &mut Vec<Step>, path: &Path) {
    pending.extend(path.components().rev().filter_map(|component| match component {
        Component::Prefix(_) | Component::RootDir => Some(Step::Top(component.as_os_str().into())),
        Component::CurDir => None,
        Component::ParentDir => Some(Step::Up),
        Component::Normal(name) => Some(Step::Down(name.into())),
    }));
}
