//! Processes, as a Unix shell and Linux's `/proc` show them.

use std::fmt::Display;
use std::fs;
use std::path::Path;
use std::process::Command;

/// An ordinary user, for tests that run as root.
pub const NOBODY: u32 = 65_534;

pub fn is_root() -> bool {
    Command::new("id").arg("-u").output().unwrap().stdout == b"0\n"
}

/// `name` is as in `TERM`.
pub fn signal(pid: u32, name: &str) {
    assert!(kill(name, pid), "could not send {name} to {pid}");
}

fn kill(name: &str, pid: impl Display) -> bool {
    let kill = format!("kill -{name} {pid}");
    Command::new("/bin/sh").args(["-c", &kill]).output().unwrap().status.success()
}

/// On Linux, one that has ended and was not yet waited for is not.
pub fn is_running(pid: &str) -> bool {
    if cfg!(target_os = "linux") {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
        return stat.is_ok_and(|stat| !stat.contains(") Z "));
    }
    kill("0", pid)
}

/// How many processes are working in `directory`.
pub fn working_in(directory: &Path) -> usize {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes.filter(|p| p.path().join("cwd").read_link().is_ok_and(|at| at == directory)).count()
}

/// A number in the status of a running process, such as `Threads`. Memory is in KiB.
pub fn status(pid: u32, field: &str) -> usize {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.expect("it is running").trim_end_matches("kB").trim().parse().unwrap()
}

/// The most memory that a running process has had.
pub fn peak_bytes(pid: u32) -> usize {
    status(pid, "VmHWM") << 10
}

/// How many of this process's descriptors are for `path`.
pub fn times_open(path: &Path) -> usize {
    let descriptors = fs::read_dir("/proc/self/fd").unwrap().flatten();
    descriptors.filter(|it| it.path().read_link().is_ok_and(|at| at == path)).count()
}
