//! The file system as one command sees it: read-only, with writable trees mounted over that, and
//! protected and hidden paths mounted over those.

use std::{
    collections::BTreeSet,
    ffi::{CStr, CString},
    io,
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

use libc::{AT_FDCWD, MOUNT_ATTR_NODEV, MOUNT_ATTR_RDONLY, c_int, c_ulong};

use super::{
    devices::{SHARED_MEMORY, devices},
    errno::check,
};
use crate::process::sandbox::paths::{Paths, is_within};

/// Nothing on such a mount can be changed, and no device on it can be opened.
const CLOSED: u64 = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV;

/// Every path is ready as a C string, since nothing may be allocated after the fork.
pub(crate) struct Mounts {
    /// What all mounts get: [`CLOSED`], unless `/` itself is writable.
    everywhere: u64,
    /// Each with its source, and room for a copy of that from before it was closed.
    writable: Vec<(CString, CString, Option<OwnedFd>)>,
    /// The parents of protected and hidden paths. The kernel renames no mount point, even one that
    /// is covered, and a covered one is no border at which `rename` and `link` fail.
    covered_pins: Vec<CString>,
    /// Those in git's directories, which need no such care and stay out of any command's reach.
    pins: Vec<CString>,
    protected: Vec<CString>,
    hidden_files: Vec<CString>,
    hidden_folders: Vec<CString>,
    devices: Vec<CString>,
    has_terminals: bool,
    cwd: CString,
}

impl Mounts {
    pub(super) fn plan(paths: &Paths, cwd: &Path, scratch: &Path) -> io::Result<Self> {
        let is_top = |path: &&PathBuf| path.parent().is_none();
        let mut writable: Vec<_> =
            paths.writable.iter().filter(|p| !is_top(p)).map(|p| (p.clone(), p.clone())).collect();
        let shared_memory = Path::new(SHARED_MEMORY).canonicalize().ok();
        for folder in paths.private.iter().chain(&shared_memory) {
            let own = scratch.join(folder.file_name().unwrap_or_default());
            std::fs::create_dir_all(&own)?;
            // A folder of our own would cover a workspace that lies in the real one.
            if paths.writable.iter().any(|path| path.starts_with(folder)) {
                writable.insert(0, (folder.clone(), folder.clone()));
            } else {
                writable.push((folder.clone(), own));
            }
        }
        let protected = || paths.protected.iter().filter(|path| path.symlink_metadata().is_ok());
        let parents = protected().chain(&paths.hidden).flat_map(|path| path.ancestors().skip(1));
        let can_move = |path: &&Path| path.parent().is_some_and(|p| is_within(p, &paths.writable));
        let (pins, covered_pins): (BTreeSet<_>, _) =
            parents.filter(can_move).partition(|path| path.iter().any(|name| name == ".git"));
        let (folders, files): (Vec<_>, _) = paths.hidden.iter().partition(|path| path.is_dir());
        let writable = writable.iter().map(|(at, from)| Ok((c_path(at)?, c_path(from)?, None)));
        Ok(Self {
            everywhere: if paths.writable.iter().any(|p| is_top(&p)) {
                MOUNT_ATTR_NODEV
            } else {
                CLOSED
            },
            writable: writable.collect::<io::Result<_>>()?,
            covered_pins: c_paths(covered_pins)?,
            pins: c_paths(pins)?,
            protected: c_paths(protected())?,
            hidden_files: c_paths(files)?,
            hidden_folders: c_paths(folders)?,
            devices: c_paths(devices())?,
            has_terminals: Path::new("/dev/pts").is_dir() && Path::new("/dev/ptmx").exists(),
            cwd: c_path(cwd)?,
        })
    }

    /// Runs in a new mount namespace, and only makes system calls.
    pub(super) fn apply(&mut self) -> io::Result<()> {
        // What is mounted outside later must not appear here, where it would be writable.
        mount(c"none", c"/", c"", libc::MS_REC | libc::MS_PRIVATE, c"")?;
        for (_, source, tree) in &mut self.writable {
            *tree = Some(copy(source)?);
        }
        set(AT_FDCWD, c"/", libc::AT_RECURSIVE, self.everywhere, 0)?;
        self.covered_pins.iter().try_for_each(|path| bind(path, path, 0, 0))?;
        for (path, _, tree) in &mut self.writable {
            tree.take().map_or(Ok(()), |tree| attach(&tree, path))?;
        }
        self.pins.iter().try_for_each(|path| bind(path, path, 0, 0))?;
        self.protected.iter().try_for_each(|path| bind(path, path, CLOSED, 0))?;
        // A device that cannot be opened refuses root too, and is not mistaken for an empty file.
        self.hidden_files.iter().try_for_each(|path| bind(c"/dev/null", path, CLOSED, 0))?;
        for path in &self.hidden_folders {
            mount(c"tmpfs", path, c"tmpfs", libc::MS_RDONLY, c"mode=0")?;
        }
        for path in &self.devices {
            // One that was closed to this program stays so.
            let _ = bind(path, path, 0, MOUNT_ATTR_NODEV);
        }
        if self.has_terminals {
            // A set of its own, without the user's terminals.
            mount(c"devpts", c"/dev/pts", c"devpts", 0, c"newinstance,ptmxmode=0666,mode=0600")?;
            mount(c"/dev/pts/ptmx", c"/dev/ptmx", c"", libc::MS_BIND, c"")?;
        }
        // A browser's own sandbox writes there. Root could change the kernel's settings.
        if !rustix::process::geteuid().is_root() {
            let _ = set(AT_FDCWD, c"/proc", 0, 0, MOUNT_ATTR_RDONLY);
        }
        // The directory that we are in has been covered.
        Ok(rustix::process::chdir(&*self.cwd)?)
    }
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn c_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> io::Result<Vec<CString>> {
    paths.into_iter().map(|path| c_path(path.as_ref())).collect()
}

/// Neither path is followed if it is a symlink, so that a link itself can be kept in place.
fn bind(source: &CStr, target: &CStr, add: u64, remove: u64) -> io::Result<()> {
    let tree = copy(source)?;
    set(tree.as_raw_fd(), c"", libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, add, remove)?;
    attach(&tree, target)
}

fn copy(source: &CStr) -> io::Result<OwnedFd> {
    let flags = libc::OPEN_TREE_CLONE
        | (libc::O_CLOEXEC | libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW) as libc::c_uint;
    // SAFETY: the path outlives the call, and the descriptor that it gives is new.
    unsafe {
        let tree = check(libc::syscall(libc::SYS_open_tree, AT_FDCWD, source.as_ptr(), flags))?;
        Ok(OwnedFd::from_raw_fd(tree as c_int))
    }
}

fn attach(tree: &OwnedFd, target: &CStr) -> io::Result<()> {
    let (tree, flags) = (tree.as_raw_fd(), libc::MOVE_MOUNT_F_EMPTY_PATH);
    // SAFETY: both paths outlive the call.
    check(unsafe {
        libc::syscall(libc::SYS_move_mount, tree, c"".as_ptr(), AT_FDCWD, target.as_ptr(), flags)
    })
    .map(drop)
}

fn set(dir: c_int, path: &CStr, flags: c_int, add: u64, remove: u64) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: add, attr_clr: remove, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&change);
    // SAFETY: the path and the change outlive the call, and the size is the change's.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, dir, path.as_ptr(), flags, &raw const change, size)
    })
    .map(drop)
}

fn mount(source: &CStr, target: &CStr, kind: &CStr, flags: c_ulong, data: &CStr) -> io::Result<()> {
    // SAFETY: all are C strings that outlive the call.
    check(unsafe {
        libc::mount(source.as_ptr(), target.as_ptr(), kind.as_ptr(), flags, data.as_ptr().cast())
    })
    .map(drop)
}
