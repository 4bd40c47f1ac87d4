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

/// Standard output cannot be diverted here.
#[cfg(not(unix))]
pub fn divert_stdout() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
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

/// What has been typed is kept here.
#[cfg(not(unix))]
pub fn discard_typed(_: &File) {}
