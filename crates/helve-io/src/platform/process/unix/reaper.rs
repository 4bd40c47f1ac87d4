//! The process between us and a program that we start.
//!
//! It is a fork of a program with threads, so all that runs in it (here and in the modules it calls)
//! only makes system calls: it must not allocate, lock or panic.

use std::{
    io,
    mem::zeroed,
    os::{
        fd::{AsRawFd, RawFd},
        unix::{
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    process::{Command, ExitStatus},
    ptr::{null, null_mut},
    time::{Duration, Instant},
};

use libc::{c_int, pid_t};

#[cfg(target_os = "macos")]
use super::{libproc, lineage::Lineage};

/// Where the reaper has its socket. It has no other descriptor.
const SOCKET: RawFd = 0;
/// How long SIGKILL is repeated. What is left then is another user's, or stuck in the kernel.
pub(super) const KILL_WAIT: Duration = Duration::from_secs(2);
/// How often the reaper looks, where no signal would tell it.
const TICK: Duration = Duration::from_millis(20);
/// How often it looks while nothing is being stopped. Only Linux makes orphans its children, whose
/// end is signalled.
const IDLE_TICK: Option<Duration> =
    if cfg!(target_os = "linux") { None } else { Some(Duration::from_millis(250)) };

/// The last step before the program's `exec`.
pub(super) type Hook = Box<dyn FnMut() -> io::Result<()> + Send + Sync>;

/// Which processes are waited for and stopped.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The program's process group.
    Group,
    /// All that descend from the program. Only Linux and macOS can follow them out of the group.
    Descendants,
}

/// What the reaper does once its socket is shut.
#[derive(Clone, Copy)]
pub(super) struct Stopping {
    pub(super) reach: Reach,
    /// How long the program has to exit before SIGTERM.
    pub(super) notice: Duration,
    /// The time between SIGTERM and SIGKILL.
    pub(super) grace: Duration,
}

/// The reaper's one message, sent when the program ends.
#[derive(Debug, Clone, Copy)]
pub(super) struct Report {
    pub(super) status: ExitStatus,
    /// Whether the program left no process running.
    pub(super) is_last: bool,
    /// Whether the reaper had signalled it.
    pub(super) was_stopped: bool,
}

impl Report {
    pub(super) const BYTES: usize = 6;

    pub(super) fn decode([status @ .., is_last, was_stopped]: [u8; Self::BYTES]) -> Self {
        let status = ExitStatus::from_raw(i32::from_ne_bytes(status));
        Self { status, is_last: is_last == 1, was_stopped: was_stopped == 1 }
    }

    fn encode(self) -> [u8; Self::BYTES] {
        let [a, b, c, d] = self.status.into_raw().to_ne_bytes();
        [a, b, c, d, self.is_last.into(), self.was_stopped.into()]
    }
}

/// Has `command` start a reaper, which starts the program in turn. Gives the socket to the reaper,
/// which reports its end only once `command` has been dropped.
///
/// # Safety
/// `hook` must only make system calls.
pub(super) unsafe fn attach(
    command: &mut Command,
    stopping: Stopping,
    mut hook: Hook,
) -> io::Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    let split = move || {
        // A session of its own has no terminal to prompt on, and misses signals to our group.
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        set_mask(libc::sigfillset)?;
        // SAFETY: the action is initialised, and its handler does nothing. After `fork`, both
        // sides keep to system calls.
        let program = unsafe {
            let mut action: libc::sigaction = zeroed();
            action.sa_sigaction = wake as extern "C" fn(c_int) as libc::sighandler_t;
            check(libc::sigaction(libc::SIGCHLD, &action, null_mut()))?;
            check(libc::fork())?
        };
        if program != 0 {
            supervise(program, theirs.as_raw_fd(), stopping);
        }
        prepare_program(&mut hook)
    };
    // SAFETY: the closure only makes system calls, on descriptors that it owns, and the caller
    // has promised the same of the hook.
    unsafe { command.pre_exec(split) };
    Ok(ours)
}

fn prepare_program(hook: &mut Hook) -> io::Result<()> {
    rustix::process::setpgid(None, None)?;
    hook()?;
    // macOS marks a new pipe or socket in a second step, before which another thread may fork. And
    // a descriptor that this program inherited would be a way round a sandbox.
    #[cfg(target_os = "macos")]
    for descriptor in 3..descriptor_limit() {
        // SAFETY: it only sets a flag.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    // After the hook, as a change of namespace would clear it.
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    set_mask(libc::sigemptyset)
}

/// The whole life of the reaper.
fn supervise(program: pid_t, socket: RawFd, stopping: Stopping) -> ! {
    // SAFETY: this process never returns to code that owns a descriptor.
    unsafe {
        // The program does this too. Whichever comes first, the group exists before it is signalled.
        libc::setpgid(program, program);
        libc::dup2(socket, SOCKET);
        close_all_from(SOCKET + 1);
    }
    #[cfg(target_os = "linux")]
    // SAFETY: the name is a C string that outlives the call.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"helve-reaper".as_ptr());
    }
    // No directory should stay busy for its sake.
    let _ = rustix::process::chdir(c"/");

    let Stopping { reach, notice, grace } = stopping;
    let can_follow = cfg!(any(target_os = "linux", target_os = "macos"));
    let mut family = Family {
        program,
        reach: if can_follow { reach } else { Reach::Group },
        is_program_reaped: false,
        was_stopped: false,
        #[cfg(target_os = "macos")]
        lineage: Lineage::new(rustix::process::getpid().as_raw_pid()),
    };
    while family.reap() && !pause(true, IDLE_TICK) {}
    let shut = Instant::now();
    while family.reap() && !family.is_program_reaped && shut.elapsed() < notice {
        pause(false, Some(TICK));
    }
    if family.reap() {
        family.was_stopped = true;
        family.signal(libc::SIGTERM);
        // A suspended process acts on it only once it runs.
        family.signal(libc::SIGCONT);
        let asked = Instant::now();
        while family.reap() && asked.elapsed() < grace.saturating_add(KILL_WAIT) {
            if asked.elapsed() >= grace {
                family.signal(libc::SIGKILL);
            }
            pause(false, Some(TICK));
        }
    }
    // SAFETY: it runs none of the program's exit handlers.
    unsafe { libc::_exit(0) }
}

/// The program and all that descend from it.
struct Family {
    program: pid_t,
    reach: Reach,
    is_program_reaped: bool,
    was_stopped: bool,
    #[cfg(target_os = "macos")]
    lineage: Lineage,
}

impl Family {
    /// Collects those that have ended, reports the program's end, and says whether any is left.
    fn reap(&mut self) -> bool {
        let mut ended = None;
        let has_children = loop {
            let mut status = 0;
            // SAFETY: `status` is ours to write.
            match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
                -1 => break false,
                0 => break true,
                pid if pid == self.program && !self.is_program_reaped => {
                    self.is_program_reaped = true;
                    ended = Some(ExitStatus::from_raw(status));
                }
                _ => {}
            }
        };
        let is_any_left = match self.reach {
            Reach::Group => !self.is_program_reaped || self.signal_group(0),
            // The list of processes misses one that was forked just after it was made.
            #[cfg(target_os = "macos")]
            Reach::Descendants => {
                libproc::follow(&mut self.lineage) || has_children || self.signal_group(0)
            }
            #[cfg(not(target_os = "macos"))]
            Reach::Descendants => has_children,
        };
        if let Some(status) = ended {
            let message =
                Report { status, is_last: !is_any_left, was_stopped: self.was_stopped }.encode();
            // SAFETY: the length is the buffer's. If nobody listens, SIGPIPE is blocked.
            unsafe { libc::write(SOCKET, message.as_ptr().cast(), message.len()) };
        }
        is_any_left
    }

    fn signal(&mut self, signal: c_int) {
        #[cfg(target_os = "macos")]
        if self.reach == Reach::Descendants && libproc::signal(&mut self.lineage, signal) {
            return;
        }
        #[cfg(target_os = "linux")]
        if self.reach == Reach::Descendants && super::descendants::signal(signal).is_some() {
            return;
        }
        self.signal_group(signal);
    }

    /// The group's id cannot pass to a stranger while the group has a member. That holds while
    /// the program is unreaped; later, `reap` has seen a member a moment ago, or this sees one now.
    fn signal_group(&self, signal: c_int) -> bool {
        // SAFETY: neither call touches memory.
        unsafe {
            // A process that has the reaped program's id is a stranger, and so is its group.
            let is_reused = self.is_program_reaped && libc::getpgid(self.program) != -1;
            !is_reused && libc::killpg(self.program, signal) == 0
        }
    }
}

/// Sleeps until a child ends or `limit` passes, or, if `listen`, until the socket is shut. Says
/// whether it was. SIGCHLD is blocked at all other times, so none can slip in before the sleep.
fn pause(listen: bool, limit: Option<Duration>) -> bool {
    // SAFETY: all-zero sets and times are valid, and every pointer outlives the call.
    unsafe {
        let (mut mask, mut sockets, mut time) = (zeroed(), zeroed(), zeroed::<libc::timespec>());
        libc::sigfillset(&mut mask);
        libc::sigdelset(&mut mask, libc::SIGCHLD);
        if listen {
            libc::FD_SET(SOCKET, &mut sockets);
        }
        let time = limit.map_or(null(), |limit| {
            (time.tv_sec, time.tv_nsec) = (limit.as_secs() as _, limit.subsec_nanos() as _);
            &raw const time
        });
        libc::pselect(SOCKET + 1, &mut sockets, null_mut(), null_mut(), time, &mask) > 0
    }
}

extern "C" fn wake(_: c_int) {}

fn set_mask(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> c_int) -> io::Result<()> {
    // SAFETY: `fill` initialises the set, which outlives both calls.
    unsafe {
        let mut mask = zeroed();
        fill(&mut mask);
        check(libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut())).map(drop)
    }
}

/// # Safety
/// Nothing may use those descriptors again.
pub(crate) unsafe fn close_all_from(first: RawFd) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) == 0 {
            return;
        }
        for descriptor in first..descriptor_limit() {
            libc::close(descriptor);
        }
    }
}

/// A number above every open descriptor.
fn descriptor_limit() -> RawFd {
    #[cfg(target_os = "macos")]
    if let Some(slots) = libproc::descriptor_slots() {
        return slots;
    }
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.unwrap_or(u64::MAX).min(1 << 20) as RawFd
}

/// The result of a C call that gives -1 and sets `errno`.
pub(super) fn check(result: c_int) -> io::Result<c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
