//! What a process uses, and may use, as Linux tells and enforces it.

use std::fs;

use helve_testkit::platform::status;

#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    /// Resident memory, less the program's own pages, which come and go with the page cache.
    pub(super) kibibytes: usize,
    pub(super) threads: usize,
    pub(super) descriptors: usize,
}

impl Usage {
    pub(super) fn of(pid: u32) -> Self {
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
        Self { kibibytes: status(pid, "RssAnon"), threads: status(pid, "Threads"), descriptors }
    }
}

/// Lets this process and its children open as many descriptors as they may ask for. The usual 1,024
/// are fewer than the calls that may wait.
#[allow(unsafe_code, reason = "std has no resource limits")]
pub(super) fn allow_many_connections() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a pointer to a live `rlimit`.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit), 0);
        limit.rlim_cur = limit.rlim_max;
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit), 0);
    }
}
