//! The signals that stop a program.

use std::io;

use tokio_util::sync::CancellationToken;

/// Fires `cancellation` on the first Ctrl-C, SIGTERM or SIGHUP, and exits on a further Ctrl-C or
/// SIGTERM.
///
/// The watch has a thread and a runtime of its own, so that it works when a handler has blocked
/// every thread of the main one.
pub fn watch(cancellation: CancellationToken) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut signals = runtime.block_on(async { Signals::new() })?;
    std::thread::Builder::new().name("helve-signals".to_owned()).spawn(move || {
        runtime.block_on(signals.first());
        cancellation.cancel();
        runtime.block_on(signals.next());
        std::process::exit(1);
    })?;
    Ok(())
}

#[cfg(unix)]
struct Signals {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
    /// Absent under `nohup`.
    hangup: Option<tokio::signal::unix::Signal>,
}

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let unless_ignored = |number| {
            (!is_ignored(number)).then(|| signal(SignalKind::from_raw(number))).transpose()
        };
        // With a handler, which stays for good, a write past `ulimit -f` fails and does not kill.
        // Ignoring the signal would do that too, but children would inherit it.
        unless_ignored(libc::SIGXFSZ)?;
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: unless_ignored(libc::SIGHUP)?,
        })
    }

    /// A terminal that closes may send SIGHUP twice, so that counts only as the first signal.
    async fn first(&mut self) {
        let mut hangup = self.hangup.take();
        tokio::select! {
            () = self.next() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "no safe interface tells how a signal is handled")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
struct Signals {
    interrupt: tokio::signal::windows::CtrlC,
    /// Ctrl-Break, which stands for SIGTERM.
    terminate: tokio::signal::windows::CtrlBreak,
    /// The console's closing, which stands for SIGHUP.
    hangup: tokio::signal::windows::CtrlClose,
}

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        Ok(Self { interrupt: ctrl_c()?, terminate: ctrl_break()?, hangup: ctrl_close()? })
    }

    async fn first(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            _ = self.hangup.recv() => {}
        }
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}
