//! What differs between operating systems.

#[cfg(not(any(unix, windows)))]
compile_error!("Helve needs threads, clocks and files, as Unix and Windows have them.");

pub(crate) mod file;
#[cfg(feature = "process")]
pub mod local_socket;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "terminal")]
pub mod signals;
#[cfg(feature = "socket-owner")]
pub mod socket_owner;
#[cfg(all(windows, any(feature = "lines", feature = "terminal")))]
mod std_handle;
#[cfg(feature = "lines")]
pub(crate) mod stdio;
#[cfg(feature = "terminal")]
pub mod terminal;

pub(crate) const IS_MACOS: bool = cfg!(target_os = "macos");
pub(crate) const IS_WINDOWS: bool = cfg!(windows);
