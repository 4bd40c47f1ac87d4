//! What differs between operating systems: signals, the terminal, and standard output.

use std::fs::File;
use std::io;

use helve_core::CancellationToken;

/// Fires `cancellation` on the first Ctrl-C or SIGTERM, and exits on the second.
///
/// The watch has a thread and a runtime of its own, so that it works when a handler has blocked
/// every thread of the main one.
pub(super) fn watch_signals(cancellation: CancellationToken) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut signals = runtime.block_on(async { Signals::new() })?;
    std::thread::Builder::new().name("helve-signals".to_owned()).spawn(move || {
        runtime.block_on(signals.next());
        cancellation.cancel();
        runtime.block_on(signals.next());
        std::process::exit(1);
    })?;
    Ok(())
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}

/// Points descriptor 1 at standard error, and returns what it pointed at. No child inherits that.
#[cfg(unix)]
pub(super) fn divert_stdout() -> io::Result<File> {
    use std::os::fd::AsFd;
    let original = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(original.into())
}

#[cfg(not(unix))]
pub(super) fn divert_stdout() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Where the user types, even when standard input is a pipe.
#[cfg(unix)]
pub(super) fn open_terminal() -> io::Result<File> {
    use std::io::IsTerminal;
    use std::os::fd::AsFd;
    match File::open("/dev/tty") {
        // `setsid` and `su -c` take the controlling terminal away, and leave the descriptors.
        Err(_) if io::stdin().is_terminal() => Ok(io::stdin().as_fd().try_clone_to_owned()?.into()),
        opened => opened,
    }
}

#[cfg(windows)]
pub(super) fn open_terminal() -> io::Result<File> {
    File::options().read(true).write(true).open("CONIN$")
}

/// Throws away what has been typed and not yet read.
#[cfg(unix)]
pub(super) fn discard_typed(terminal: &File) {
    // A terminal that refuses this fails the read that follows, and that is reported.
    let _ = rustix::termios::tcflush(terminal, rustix::termios::QueueSelector::IFlush);
}

#[cfg(not(unix))]
pub(super) fn discard_typed(_: &File) {}
