//! A pseudo-terminal, and a child whose controlling terminal it is.
#![allow(unsafe_code, reason = "std has neither pseudo-terminals nor sessions")]

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The end that a terminal emulator holds, and the end for the program. No child inherits either.
pub(super) fn open(columns: u16) -> (File, File) {
    let open = |path: &str| {
        File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap()
    };
    let outer = open("/dev/ptmx");
    let size = libc::winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    let mut name = [0_u8; 64];
    // SAFETY: the descriptor is open, and both pointers are to live values of the stated size.
    unsafe {
        assert_eq!(libc::unlockpt(outer.as_raw_fd()), 0);
        assert_eq!(libc::ioctl(outer.as_raw_fd(), libc::TIOCSWINSZ, &raw const size), 0);
        assert_eq!(libc::ptsname_r(outer.as_raw_fd(), name.as_mut_ptr().cast(), name.len()), 0);
    }
    let inner = open(CStr::from_bytes_until_nul(&name).unwrap().to_str().unwrap());
    (outer, inner)
}

/// Starts the child in a session of its own, with `terminal`, if any, as its controlling terminal.
pub(super) fn control(command: &mut Command, terminal: Option<&File>) {
    let terminal = terminal.map(|terminal| terminal.try_clone().unwrap());
    // SAFETY: between fork and exec this makes only system calls, on a descriptor that it owns.
    unsafe {
        command.pre_exec(move || {
            let refused = |file: &File| libc::ioctl(file.as_raw_fd(), libc::TIOCSCTTY, 0) < 0;
            if libc::setsid() < 0 || terminal.as_ref().is_some_and(refused) {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        });
    }
}
