//! A pseudo-terminal, and a child whose controlling terminal it is.
#![allow(unsafe_code, reason = "std has neither pseudo-terminals nor sessions")]

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;

/// The end that a terminal emulator holds, and the end for the program. No child inherits either.
pub(super) fn open(columns: u16) -> (File, File) {
    let open = |path: &str| {
        File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap()
    };
    let outer = open("/dev/ptmx");
    let size = libc::winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // Each call of `ptsname` overwrites the last one's answer.
    static NAMING: Mutex<()> = Mutex::new(());
    let _turn = NAMING.lock().unwrap();
    // SAFETY: the descriptors are open, the size is live, and the name is read within our turn.
    unsafe {
        assert_eq!(libc::grantpt(outer.as_raw_fd()), 0);
        assert_eq!(libc::unlockpt(outer.as_raw_fd()), 0);
        let name = libc::ptsname(outer.as_raw_fd());
        assert!(!name.is_null());
        let inner = open(CStr::from_ptr(name).to_str().unwrap());
        assert_eq!(libc::ioctl(inner.as_raw_fd(), libc::TIOCSWINSZ, &raw const size), 0);
        (outer, inner)
    }
}

/// Starts the child in a session of its own, with `terminal`, if any, as its controlling terminal.
pub(super) fn control(command: &mut Command, terminal: Option<&File>) {
    let terminal = terminal.map(|terminal| terminal.try_clone().unwrap());
    // SAFETY: between fork and exec this makes only system calls, on a descriptor that it owns.
    unsafe {
        command.pre_exec(move || {
            let refused = |file: &File| libc::ioctl(file.as_raw_fd(), libc::TIOCSCTTY as _, 0) < 0;
            if libc::setsid() < 0 || terminal.as_ref().is_some_and(refused) {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        });
    }
}
