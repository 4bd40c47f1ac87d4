//! The user's terminal, and keeping standard output for a result.

use std::fs::File;
use std::io;

/// Points descriptor 1 at standard error, and returns what it pointed at. No child inherits that.
#[cfg(unix)]
pub fn divert_stdout() -> io::Result<File> {
    use std::os::fd::AsFd;
    let original = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(original.into())
}

/// Points standard output at standard error, and returns what it pointed at. A console is left
/// alone, as it would not take the bytes written to a file for UTF-8.
#[cfg(windows)]
pub fn divert_stdout() -> io::Result<File> {
    use std::io::IsTerminal;
    use windows_sys::Win32::System::Console::STD_OUTPUT_HANDLE;
    if io::stdout().is_terminal() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    super::std_handle::replace(STD_OUTPUT_HANDLE, io::stdout(), io::stderr())
}

/// Where the user types, even when standard input is a pipe.
#[cfg(unix)]
pub fn open() -> io::Result<File> {
    use std::io::IsTerminal;
    use std::os::fd::AsFd;
    match File::open("/dev/tty") {
        // `setsid` and `su -c` take the controlling terminal away, and leave the descriptors.
        Err(_) if io::stdin().is_terminal() => Ok(io::stdin().as_fd().try_clone_to_owned()?.into()),
        opened => opened,
    }
}

/// Where the user types, even when standard input is a pipe.
#[cfg(windows)]
pub fn open() -> io::Result<File> {
    File::options().read(true).write(true).open("CONIN$")
}

/// Throws away what has been typed and not yet read.
#[cfg(unix)]
pub fn discard_typed(terminal: &File) {
    // A terminal that refuses this fails the read that follows, and that is reported.
    let _ = rustix::termios::tcflush(terminal, rustix::termios::QueueSelector::IFlush);
}

/// Throws away what has been typed and not yet read.
#[cfg(windows)]
#[allow(unsafe_code, reason = "the standard library cannot empty a console's input")]
pub fn discard_typed(terminal: &File) {
    use std::os::windows::io::AsRawHandle;
    use windows_sys::Win32::System::Console::FlushConsoleInputBuffer;
    // SAFETY: the handle is open.
    unsafe { FlushConsoleInputBuffer(terminal.as_raw_handle()) };
}
