//! What macOS tells of processes. Each libproc function is one system call, so this may run after
//! a fork. It must not allocate, lock or panic.

use std::{mem::zeroed, os::fd::RawFd};

use libc::{c_int, pid_t, proc_bsdinfo};

use super::lineage::{Lineage, Process};

/// How many of the system's processes are looked at. It lists the newest first.
const MAX_LISTED: usize = 16 * 1024;

/// Brings `lineage` up to date, and says whether any process in it runs.
pub(super) fn follow(lineage: &mut Lineage) -> bool {
    let mut pids: [pid_t; MAX_LISTED] = [0; MAX_LISTED];
    let bytes = size_of_val(&pids) as c_int;
    // SAFETY: the size is the buffer's.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes) };
    let pids = pids.get_mut(..count.max(0) as usize).unwrap_or_default();
    // Parents first, or a shell would take its child's death as the cue for its next command.
    pids.reverse();
    lineage.update(pids, |pid| {
        let info = info(pid)?;
        Some(Process {
            parent: info.pbi_ppid as pid_t,
            // SAFETY: it touches no memory.
            session: unsafe { libc::getsid(pid) },
            started: info.pbi_start_tvsec << 20 | info.pbi_start_tvusec,
        })
    });
    lineage.pids().next().is_some()
}

/// Signals all that `lineage` has or now finds, and says whether any was reached.
pub(super) fn signal(lineage: &mut Lineage, signal: c_int) -> bool {
    follow(lineage);
    // SAFETY: it touches no memory.
    lineage.pids().filter(|pid| unsafe { libc::kill(*pid, signal) } == 0).count() > 0
}

/// The size of this process's table of descriptors, which is far below the limit on them.
pub(super) fn descriptor_slots() -> Option<RawFd> {
    info(rustix::process::getpid().as_raw_pid())?.pbi_nfiles.try_into().ok()
}

/// There is none for a zombie, or for another user's process.
fn info(pid: pid_t) -> Option<proc_bsdinfo> {
    let bytes = size_of::<proc_bsdinfo>() as c_int;
    // SAFETY: all zeros is a valid value, and the size is its own.
    unsafe {
        let mut info: proc_bsdinfo = zeroed();
        let got = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), bytes);
        (got == bytes).then_some(info)
    }
}
