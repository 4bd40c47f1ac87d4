//! Opening and listing on Windows, where a junction counts as a symlink.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io,
    os::windows::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use windows_sys::Win32::{
    Foundation::INVALID_HANDLE_VALUE,
    Storage::FileSystem::{
        FILE_FLAG_BACKUP_SEMANTICS, FindClose, FindFirstFileW, WIN32_FIND_DATAW,
    },
};

use super::kind::Kind;

pub(crate) use open_dir as enter;

/// Unlike cap-std's own, this handle lets the directory be renamed or removed, as a patch may do.
pub(crate) fn open_dir(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    if name == "." {
        return dir.try_clone();
    }
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    let found = dir.open_with(name, &options)?.into_std();
    if !found.metadata()?.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    Ok(Dir::from_std_file(found))
}

pub(crate) fn open_file(dir: &Dir, name: &OsStr) -> io::Result<File> {
    let found = dir.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No))?;
    Ok(found.into_std())
}

pub(crate) fn read_dir(dir: &Dir, mut visit: impl FnMut(&OsStr, Kind) -> bool) -> io::Result<()> {
    for entry in fs::read_dir(path_in(dir, ".".as_ref())?)? {
        let entry = entry?;
        let kind = match entry.file_type()? {
            found if found.is_symlink() => Kind::Symlink,
            found if found.is_dir() => Kind::Directory,
            _ => Kind::File,
        };
        if !visit(&entry.file_name(), kind) {
            break;
        }
    }
    Ok(())
}

pub(crate) fn read_link(dir: &Dir, name: &OsStr) -> io::Result<PathBuf> {
    fs::read_link(path_in(dir, name)?)
}

/// The verbatim path of an entry. cap-std drops the `\\?\`, which spoils a path on a share.
pub(super) fn path_in(dir: &Dir, name: &OsStr) -> io::Result<PathBuf> {
    Ok(winx::file::get_file_path(&dir.try_clone()?.into_std_file())?.join(name))
}

/// The name under which `dir` lists the entry that `name` opens, which may differ in case or be the
/// long form of a short name. It is `name` if there is no such entry.
pub(crate) fn stored_name(dir: &Dir, name: OsString) -> io::Result<OsString> {
    Ok(stored_name_at(&path_in(dir, &name)?)?.unwrap_or(name))
}

/// The same for the last name of a path, which must hold no wildcard.
#[allow(unsafe_code, reason = "the standard library can only list a whole directory")]
pub(crate) fn stored_name_at(path: &Path) -> io::Result<Option<OsString>> {
    let path: Vec<_> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut found = WIN32_FIND_DATAW::default();
    // SAFETY: the path ends in NUL, and `found` is the structure that the call fills.
    let search = unsafe { FindFirstFileW(path.as_ptr(), &mut found) };
    if search == INVALID_HANDLE_VALUE {
        let error = io::Error::last_os_error();
        return if error.kind() == io::ErrorKind::NotFound { Ok(None) } else { Err(error) };
    }
    // SAFETY: the search is open, and is not used again.
    unsafe { FindClose(search) };
    Ok(found.cFileName.split(|unit| *unit == 0).next().map(OsString::from_wide))
}
