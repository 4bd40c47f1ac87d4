//! Who may use a file, and whether it can take more.

use std::{
    fs::{DirBuilder, File, Metadata, OpenOptions},
    io,
    path::Path,
};

/// Options under which a new file is for its owner alone, where files have modes. Elsewhere it
/// inherits the access list of its folder.
pub fn private() -> OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Creates the folder, or closes an existing one to other users.
#[cfg(unix)]
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o700))
}

/// Creates the folder, which inherits the access list of its parent.
#[cfg(not(unix))]
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).create(path)
}

/// Under `sudo`, a user's file must stay theirs. Anyone else may only be able to set the group.
#[cfg(unix)]
pub(crate) fn copy_owner(from: &Metadata, to: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(to, Some(from.uid()), Some(from.gid()))
        .or_else(|_| fchown(to, None, Some(from.gid())));
}

#[cfg(not(unix))]
pub(crate) fn copy_owner(_: &Metadata, _: &File) {}

/// Whether an open file has lost its last name.
#[cfg(unix)]
pub fn is_removed(metadata: &Metadata) -> bool {
    metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(metadata) == 0
}

/// An open file keeps its name here.
#[cfg(not(unix))]
pub fn is_removed(_: &Metadata) -> bool {
    false
}

/// Fails if the system can tell that appending `bytes` would. On Linux it reserves the space.
#[cfg(unix)]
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

/// The system cannot tell here whether an append would fail.
#[cfg(not(unix))]
pub fn make_room(_: &File, _: &Metadata, _: u64) -> io::Result<()> {
    Ok(())
}
