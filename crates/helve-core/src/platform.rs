//! What differs between operating systems.

use std::{
    fs::{File, Metadata, OpenOptions},
    io,
};

#[cfg(not(any(unix, windows)))]
compile_error!("Helve needs threads, clocks and files, as Unix and Windows have them.");

/// Has a new file be readable by its owner only, where files have modes.
pub(crate) fn private(options: &mut OpenOptions) -> &mut OpenOptions {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    options
}

/// Whether an open file has lost its last name.
#[cfg(unix)]
pub(crate) fn is_removed(metadata: &Metadata) -> bool {
    metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(metadata) == 0
}

#[cfg(not(unix))]
pub(crate) fn is_removed(_: &Metadata) -> bool {
    false
}

/// Fails if the system can tell that appending `bytes` would. On Linux it reserves the space.
#[cfg(unix)]
pub(crate) fn make_room(file: &File, metadata: &Metadata, bytes: u64) -> io::Result<()> {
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

#[cfg(not(unix))]
pub(crate) fn make_room(_: &File, _: &Metadata, _: u64) -> io::Result<()> {
    Ok(())
}
