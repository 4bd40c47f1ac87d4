//! How C reports a failure.

use std::io;

/// The result of a C call that gives -1 and sets `errno`.
pub(super) fn check<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}
