//! What differs between operating systems.

use std::fs::OpenOptions;

#[cfg(not(any(unix, windows)))]
compile_error!("Helve needs threads, clocks and files, as Unix and Windows have them.");

/// Has a new file be readable by its owner only, where files have modes.
pub(crate) fn private(options: &mut OpenOptions) -> &mut OpenOptions {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    options
}
