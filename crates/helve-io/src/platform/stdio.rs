//! Claiming standard input and output, and using them without blocking.

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

#[cfg(test)]
pub(crate) fn pipe() -> std::io::Result<(std::io::PipeReader, std::fs::File)> {
    #[cfg(unix)]
    use std::os::fd::OwnedFd as Owned;
    #[cfg(windows)]
    use std::os::windows::io::OwnedHandle as Owned;
    std::io::pipe().map(|(from, to)| (from, Owned::from(to).into()))
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::io::{fcntl_dupfd_cloexec, retry_on_intr};
    use rustix::stdio;

    /// Moves input and output to descriptors that no child inherits, then points 0 at null and 1 at standard error.
    ///
    /// What `print!` has buffered so far is left unflushed on purpose: it will come out on standard error.
    pub(crate) fn claim() -> io::Result<(File, File)> {
        let input = fcntl_dupfd_cloexec(stdio::stdin(), 3)?;
        let output = fcntl_dupfd_cloexec(stdio::stdout(), 3)?;
        stdio::dup2_stdin(File::open("/dev/null")?)?;
        stdio::dup2_stdout(stdio::stderr())?;
        Ok((input.into(), output.into()))
    }

    // A descriptor may arrive non-blocking. That flag is shared with the parent, so it is not ours to change.
    pub(crate) fn wait_until_readable(file: &File) -> io::Result<()> {
        wait(file, PollFlags::IN)
    }

    pub(crate) fn wait_until_writable(file: &File) -> io::Result<()> {
        wait(file, PollFlags::OUT)
    }

    /// Writes as much as needs no waiting, and says how much that was. A failure counts as nothing.
    #[cfg(target_os = "linux")]
    pub(crate) fn write_without_blocking(file: &File, bytes: &[u8]) -> usize {
        use rustix::io::{ReadWriteFlags, pwritev2};
        const AT_CURRENT_OFFSET: u64 = u64::MAX;
        pwritev2(file, &[io::IoSlice::new(bytes)], AT_CURRENT_OFFSET, ReadWriteFlags::NOWAIT)
            .unwrap_or(0)
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn write_without_blocking(_: &File, _: &[u8]) -> usize {
        0
    }

    fn wait(file: &File, event: PollFlags) -> io::Result<()> {
        retry_on_intr(|| poll(&mut [PollFd::new(file, event)], None))?;
        Ok(())
    }

    /// Whether the other side has closed its end, even though some of what it wrote is still unread.
    pub(crate) fn has_hung_up(input: &File) -> bool {
        // A socket that is shut down for writing only, which is how Node ends a child's input, reports RDHUP.
        #[cfg(target_os = "linux")]
        let ended = PollFlags::HUP | PollFlags::RDHUP;
        #[cfg(not(target_os = "linux"))]
        let ended = PollFlags::HUP;
        let mut watched = [PollFd::new(input, ended)];
        poll(&mut watched, Some(&Timespec::default())).is_ok()
            && watched[0].revents().intersects(ended)
    }
}

#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::io;

    use windows_sys::Win32::System::Console::{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE};

    use crate::platform::std_handle::replace;

    /// As on Unix, except that C's `printf` keeps the handle that it had at the start.
    pub(crate) fn claim() -> io::Result<(File, File)> {
        let input = replace(STD_INPUT_HANDLE, io::stdin(), File::open("NUL")?)?;
        Ok((input, replace(STD_OUTPUT_HANDLE, io::stdout(), io::stderr())?))
    }

    pub(crate) fn wait_until_readable(_: &File) -> io::Result<()> {
        Err(io::ErrorKind::WouldBlock.into())
    }

    pub(crate) fn wait_until_writable(_: &File) -> io::Result<()> {
        Err(io::ErrorKind::WouldBlock.into())
    }

    pub(crate) fn write_without_blocking(_: &File, _: &[u8]) -> usize {
        0
    }

    pub(crate) fn has_hung_up(_: &File) -> bool {
        false
    }
}
