//! The system calls with which files are made and moved.

pub(crate) use imp::{
    create, create_dir, hard_link, identity, inherit, is_executable, is_writable, links,
    remove_dir, remove_file, rename, rename_new, set_executable, symlink, takes_entries,
};

#[cfg(unix)]
mod imp {
    use std::{
        ffi::OsStr,
        fs::{File, Permissions},
        io,
        os::unix::{
            ffi::OsStrExt,
            fs::{MetadataExt as _, PermissionsExt, fchown},
        },
    };

    use cap_std::fs::{Dir, Metadata, MetadataExt};
    use rustix::fs::{Access, AtFlags, Mode, OFlags};

    /// Makes a file that must not exist. One that is to be `like` another is private until [`inherit`].
    pub(crate) fn create(dir: &Dir, name: &OsStr, like: Option<&File>) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(if like.is_some() { 0o600 } else { 0o666 });
        Ok(rustix::io::retry_on_intr(|| rustix::fs::openat(dir, name, flags, mode))?.into())
    }

    pub(crate) fn create_dir(dir: &Dir, name: &OsStr) -> io::Result<()> {
        dir.create_dir(name)
    }

    pub(crate) fn remove_dir(dir: &Dir, name: &OsStr) -> io::Result<()> {
        dir.remove_dir(name)
    }

    pub(crate) fn remove_file(dir: &Dir, name: &OsStr) -> io::Result<()> {
        dir.remove_file(name)
    }

    pub(crate) fn hard_link(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
        from.hard_link(old, to, new)
    }

    pub(crate) fn rename(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
        from.rename(old, to, new)
    }

    pub(crate) fn symlink(target: &[u8], dir: &Dir, name: &OsStr) -> io::Result<()> {
        Ok(rustix::fs::symlinkat(OsStr::from_bytes(target), dir, name)?)
    }

    /// Renames to a name that must be free.
    pub(crate) fn rename_new(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        match rustix::fs::renameat_with(from, old, to, new, rustix::fs::RenameFlags::NOREPLACE) {
            // Not every file system knows the flag.
            Err(
                rustix::io::Errno::INVAL | rustix::io::Errno::NOSYS | rustix::io::Errno::NOTSUP,
            ) => {}
            result => return Ok(result?),
        }
        if to.symlink_metadata(new).is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        from.rename(old, to, new)
    }

    /// Gives `new` the owner, attributes and mode of `old`. False if the owner could not be kept.
    pub(crate) fn inherit(new: &File, old: &File) -> io::Result<bool> {
        let (is, was) = (new.metadata()?, old.metadata()?);
        let owned = (is.uid(), is.gid()) == (was.uid(), was.gid())
            || fchown(new, Some(was.uid()), Some(was.gid())).is_ok();
        if !owned {
            let _ = fchown(new, None, Some(was.gid()));
        }
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        copy_attributes(new, old);
        // Set-user-ID must not come to mean another user.
        let mode = was.mode() & if owned { 0o7777 } else { 0o777 };
        if mode != is.mode() & 0o7777 {
            new.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(owned)
    }

    /// Copies access lists, labels and the like, as far as this user may set them.
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn copy_attributes(new: &File, old: &File) {
        let (mut names, mut value) = (vec![0; 1 << 16], vec![0; 1 << 16]);
        let size = rustix::fs::flistxattr(old, &mut names[..]).unwrap_or(0);
        // A write in place would drop capabilities too.
        let kept = |name: &&[u8]| !name.is_empty() && *name != b"security.capability";
        for name in names[..size].split(|byte| *byte == 0).filter(kept) {
            if let Ok(size) = rustix::fs::fgetxattr(old, name, &mut value[..]) {
                let flags = rustix::fs::XattrFlags::empty();
                let _ = rustix::fs::fsetxattr(new, name, &value[..size], flags);
            }
        }
    }

    /// Lets whoever may read the file run it, or nobody.
    pub(crate) fn set_executable(file: &File, yes: bool) -> io::Result<()> {
        let mode = file.metadata()?.mode() & 0o7777;
        let mode = if yes { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
        file.set_permissions(Permissions::from_mode(mode))
    }

    pub(crate) fn is_executable(metadata: &Metadata) -> bool {
        metadata.mode() & 0o100 != 0
    }

    /// A rename needs no permission on the file that it replaces, so this has to be asked.
    pub(crate) fn is_writable(dir: &Dir, name: &OsStr, metadata: &Metadata) -> bool {
        metadata.mode() & 0o222 != 0
            && rustix::fs::accessat(dir, name, Access::WRITE_OK, AtFlags::EACCESS)
                != Err(rustix::io::Errno::ACCESS)
    }

    /// False if this user may not make or remove names in the directory.
    pub(crate) fn takes_entries(dir: &Dir) -> bool {
        rustix::fs::accessat(dir, ".", Access::WRITE_OK, AtFlags::EACCESS)
            != Err(rustix::io::Errno::ACCESS)
    }

    pub(crate) fn links(metadata: &Metadata) -> u64 {
        metadata.nlink()
    }

    /// The same for every name of one file.
    pub(crate) fn identity(metadata: &Metadata) -> Option<(u64, u64)> {
        Some((metadata.dev(), metadata.ino()))
    }
}

/// Each call goes by the path that the directory has at that moment, and follows no final link.
#[cfg(windows)]
mod imp {
    use std::{
        ffi::OsStr,
        fs::{self, File},
        io,
        os::windows::fs::{FileTypeExt, OpenOptionsExt},
    };

    use cap_fs_ext::MetadataExt;
    use cap_std::fs::{Dir, Metadata};

    use windows_sys::Win32::Storage::FileSystem::{DELETE, FILE_FLAG_OPEN_REPARSE_POINT};

    use super::super::windows::path_in;

    /// Makes a file that must not exist, with the access list of the one that it is `like`.
    pub(crate) fn create(dir: &Dir, name: &OsStr, like: Option<&File>) -> io::Result<File> {
        let path = path_in(dir, name)?;
        match like {
            Some(old) => helve_io::file::create_like(&path, old),
            None => File::create_new(path),
        }
    }

    pub(crate) fn create_dir(dir: &Dir, name: &OsStr) -> io::Result<()> {
        fs::create_dir(path_in(dir, name)?)
    }

    pub(crate) fn remove_dir(dir: &Dir, name: &OsStr) -> io::Result<()> {
        let path = path_in(dir, name)?;
        // The call would take a junction for an empty directory.
        if !path.symlink_metadata()?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        fs::remove_dir(path)
    }

    pub(crate) fn remove_file(dir: &Dir, name: &OsStr) -> io::Result<()> {
        let path = path_in(dir, name)?;
        if path.symlink_metadata()?.file_type().is_symlink_dir() {
            return fs::remove_dir(path);
        }
        fs::remove_file(path)
    }

    pub(crate) fn hard_link(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
        let old = path_in(from, old)?;
        // A link to a file that another program holds could not be removed again.
        File::options()
            .access_mode(DELETE)
            .custom_flags(FILE_FLAG_OPEN_REPARSE_POINT)
            .open(&old)?;
        fs::hard_link(old, path_in(to, new)?)
    }

    pub(crate) fn rename(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
        fs::rename(path_in(from, old)?, path_in(to, new)?)
    }

    pub(crate) fn symlink(_target: &[u8], _dir: &Dir, _name: &OsStr) -> io::Result<()> {
        Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "the file tools make no symlinks on Windows",
        ))
    }

    pub(crate) fn rename_new(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
        if to.symlink_metadata(new).is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        rename(from, old, to, new)
    }

    /// The file was made with the access list of the old one.
    pub(crate) fn inherit(_new: &File, _old: &File) -> io::Result<bool> {
        Ok(true)
    }

    pub(crate) fn set_executable(_file: &File, _yes: bool) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn is_executable(_metadata: &Metadata) -> bool {
        false
    }

    pub(crate) fn is_writable(_dir: &Dir, _name: &OsStr, metadata: &Metadata) -> bool {
        !metadata.permissions().readonly()
    }

    pub(crate) fn takes_entries(_dir: &Dir) -> bool {
        true
    }

    pub(crate) fn links(metadata: &Metadata) -> u64 {
        metadata.nlink()
    }

    /// The metadata must come from a handle, as that of `symlink_metadata` does.
    pub(crate) fn identity(metadata: &Metadata) -> Option<(u64, u64)> {
        Some((metadata.dev(), metadata.ino()))
    }
}
