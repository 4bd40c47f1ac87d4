//! Signalling all that descend from the reaper, in whatever group or session they are.
//!
//! The reaper adopts orphans, so every descendant's line of parents leads to it. An id can pass to
//! a stranger at any time, so a process is known by its id and its start, and is signalled through
//! a descriptor. This runs in the reaper, and must not allocate, lock or panic.

use std::{ffi::CStr, io::Write, mem::MaybeUninit, os::fd::OwnedFd};

use rustix::{
    fs::{Mode, OFlags, RawDir},
    io::Errno,
    process::{Pid, Signal, getpid, kill_process, pidfd_send_signal},
};

/// How many are signalled at once. SIGKILL is repeated, so it reaches any number.
const BATCH: usize = 4096;
/// How many parents are looked up for one process.
const MAX_STEPS: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Descendant {
    depth: u32,
    pid: i32,
    started: u64,
}

struct Stat {
    directory: OwnedFd,
    parent: i32,
    started: u64,
}

/// `None` if nobody was reached, as where `/proc` is missing or is another namespace's.
pub(super) fn signal(signal: i32) -> Option<()> {
    let signal = Signal::from_named_raw(signal)?;
    let reaper = getpid().as_raw_pid();
    let flags = OFlags::RDONLY | OFlags::DIRECTORY;
    let proc = rustix::fs::open(c"/proc", flags, Mode::empty()).ok()?;
    let mut link = [0; 16];
    let length = rustix::fs::readlinkat_raw(&proc, c"self", &mut link[..]).ok()?;
    number(link.get(..length)?).filter(|pid: &i32| *pid == reaper)?;

    // All are found before any is signalled, which spares what a clean-up trap starts.
    let mut found = [None; BATCH];
    let mut free = found.iter_mut();
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&proc, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        let pid = number(entry.file_name().to_bytes());
        if let Some(descendant) = pid.and_then(|pid| trace(&proc, pid, reaper)) {
            let Some(slot) = free.next() else { break };
            *slot = Some(descendant);
        }
    }
    // Parents first, or a shell would take its child's death as the cue for its next command.
    found.sort_unstable();
    let mut reached = None;
    for Descendant { depth, pid, started } in found.into_iter().flatten() {
        let Some(now) = stat(&proc, pid).filter(|now| now.started == started) else { continue };
        let sent = match (pidfd_send_signal(&now.directory, signal), Pid::from_raw(pid)) {
            // An old kernel, or a filter on system calls. A child's id is ours until we reap it.
            (Err(Errno::NOSYS | Errno::PERM), Some(pid)) if depth == 1 => kill_process(pid, signal),
            (sent, _) => sent,
        };
        reached = reached.or(sent.ok());
    }
    reached
}

/// Follows the parents of `pid`, to see whether they lead to the reaper.
fn trace(proc: &OwnedFd, pid: i32, reaper: i32) -> Option<Descendant> {
    let mut at = stat(proc, pid)?;
    let (started, mut depth) = (at.started, 1);
    for _ in 0..MAX_STEPS {
        match at.parent {
            parent if parent == reaper => return Some(Descendant { depth, pid, started }),
            ..=1 => return None,
            parent => match stat(proc, parent).filter(|parent| parent.started <= at.started) {
                Some(parent) => (at, depth) = (parent, depth + 1),
                None => {
                    // Unless the parent is only hidden from us, it has just ended, and the line
                    // runs another way now.
                    read_stat(at.directory).filter(|now| now.parent != parent)?;
                    (at, depth) = (stat(proc, pid).filter(|now| now.started == started)?, 1);
                }
            },
        }
    }
    None
}

fn stat(proc: &OwnedFd, pid: i32) -> Option<Stat> {
    let mut name = [0; 16];
    write!(&mut name[..], "{pid}").ok()?;
    let name = CStr::from_bytes_until_nul(&name).ok()?;
    let flags = OFlags::RDONLY | OFlags::DIRECTORY;
    read_stat(rustix::fs::openat(proc, name, flags, Mode::empty()).ok()?)
}

fn read_stat(directory: OwnedFd) -> Option<Stat> {
    let file = rustix::fs::openat(&directory, c"stat", OFlags::RDONLY, Mode::empty()).ok()?;
    let mut line = [0; 1024];
    let length = rustix::io::read(file, &mut line[..]).ok()?;
    // The second field is the name, in brackets, and may hold anything.
    let rest = line.get(..length)?.rsplit(|byte| *byte == b')').next()?;
    let mut fields = rest.trim_ascii_start().split(|byte| *byte == b' ');
    // The 4th field and the 22nd.
    let (parent, started) = (number(fields.nth(1)?)?, number(fields.nth(17)?)?);
    Some(Stat { directory, parent, started })
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}
