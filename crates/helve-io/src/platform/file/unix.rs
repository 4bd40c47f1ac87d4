//! Files that have modes and owners.

use std::{
    fs::{DirBuilder, File, Metadata, OpenOptions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::Path,
};

/// Opens a file. If it is missing, it is made for its owner alone.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.create(true).mode(0o600).open(path)
}

/// Makes a file that must not exist, for its owner alone.
pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Makes a file that must not exist, and that will be given to [`finish_like`] once it is written.
pub(crate) fn begin_like(path: &Path, _other: &Path) -> io::Result<File> {
    create_private(path)
}

/// Under `sudo`, a user's file must stay theirs. Anyone else may only be able to set the group.
pub(crate) fn finish_like(file: &File, other: &Metadata) -> io::Result<()> {
    let _ = fchown(file, Some(other.uid()), Some(other.gid()))
        .or_else(|_| fchown(file, None, Some(other.gid())));
    file.set_permissions(other.permissions())
}

/// Creates the folder, or closes an existing one to other users.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o700))
}

/// Whether an open file has lost its last name.
pub fn is_removed(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.nlink() == 0
}

/// A file that is open can be replaced all the same.
pub(crate) fn in_use(_: &io::Error) -> Option<&'static str> {
    None
}

/// Fails if the system can tell that appending `bytes` would. On Linux it reserves the space.
pub fn make_room(file: &File, metadata: &Metadata, bytes: u64) -> io::Result<()> {
    use rustix::{
        event::{PollFd, PollFlags, Timespec, poll},
        io::Errno,
        process::{Resource, getrlimit},
    };
    if !metadata.is_file() {
        let mut polled = [PollFd::new(file, PollFlags::OUT)];
        let _ = poll(&mut polled, Some(&Timespec::default()));
        if polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
            return Err(Errno::PIPE.into());
        }
        // A device that takes nothing refuses this too.
        return Ok(rustix::io::write(file, &[]).map(drop)?);
    }
    // Writing past this limit would end the process.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| metadata.len() + bytes > limit) {
        return Err(Errno::FBIG.into());
    }
    #[cfg(target_os = "linux")]
    if let Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG | Errno::ROFS)) =
        rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, metadata.len(), bytes)
    {
        return Err(error.into());
    }
    Ok(())
}

/// A lock on a folder, which other processes see. It ends when it is dropped, or with the process.
#[derive(Debug)]
pub struct FolderLock(File);

impl FolderLock {
    /// The lock of an open folder, not yet taken.
    pub fn of(folder: File) -> Self {
        Self(folder)
    }

    /// The lock of the folder at `path`, not yet taken.
    pub fn at(path: &Path) -> io::Result<Self> {
        // The dot keeps a named pipe from being opened, which would wait for ever.
        File::open(path.join(".")).map(Self)
    }

    /// Takes the lock, unless another holds it.
    pub fn try_lock(&mut self) -> Result<(), TryLockError> {
        self.0.try_lock()
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that was just forked shares the descriptor.
        let _ = self.0.unlock();
    }
}
