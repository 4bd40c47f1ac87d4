//! Replacing a standard stream, on Windows.
#![allow(unsafe_code, reason = "the standard library cannot replace a standard handle")]

use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{STD_HANDLE, SetStdHandle};

/// Points the stream `which` at `new`, and returns `old`, which it pointed at. No child inherits that.
pub(super) fn replace(
    which: STD_HANDLE,
    old: impl AsHandle,
    new: impl AsHandle,
) -> io::Result<File> {
    let original = old.as_handle().try_clone_to_owned()?;
    let new = new.as_handle().try_clone_to_owned()?;
    // SAFETY: both handles are open, and neither is ever closed.
    unsafe {
        SetHandleInformation(old.as_handle().as_raw_handle(), HANDLE_FLAG_INHERIT, 0);
        if SetStdHandle(which, new.into_raw_handle()) == 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(original.into())
}
