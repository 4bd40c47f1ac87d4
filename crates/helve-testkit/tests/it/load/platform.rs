//! What a process uses, and may use, as Linux tells and enforces it.

use std::fs;
use std::process::Command;

use crate::program::example;

#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    /// Resident memory, less the program's own pages, which come and go with the page cache.
    pub(super) kibibytes: u64,
    pub(super) threads: u64,
    pub(super) descriptors: usize,
}

impl Usage {
    pub(super) fn of(pid: u32) -> Self {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let field = |name| {
            let line = status.lines().find_map(|line| line.strip_prefix(name));
            line.expect("it is running").trim_end_matches("kB").trim().parse().unwrap()
        };
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
        Self { kibibytes: field("RssAnon:"), threads: field("Threads:"), descriptors }
    }
}

/// The fixture. Its runtime has two threads on any machine, so that one cap on memory suits all.
pub(super) fn fixture() -> Command {
    let mut command = Command::new(example("load_fixture"));
    command.env_clear().env("TOKIO_WORKER_THREADS", "2");
    command
}

/// The fixture, which dies if it allocates more than `mebibytes` or computes for 30 seconds. Time on
/// the processor, unlike that on the clock, does not grow with the machine's load.
pub(super) fn capped(mebibytes: usize) -> Command {
    let fixture = fixture();
    let script = format!("ulimit -d {} && ulimit -t 30 && exec \"$@\"", mebibytes << 10);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &script, "sh"]).arg(fixture.get_program()).env_clear();
    command.envs(fixture.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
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
