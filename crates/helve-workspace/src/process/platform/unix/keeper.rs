//! The process between us and a command's shell.
//!
//! It is a fork of a program with threads, so all that runs in it (here and in `descendants`)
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
    process::{Child, Command, ExitStatus},
    ptr::{null, null_mut},
    time::{Duration, Instant},
};

use cap_std::fs::Dir;
use libc::{c_int, pid_t};

use super::check;
use crate::process::platform::Confinement;

/// Where the keeper has its socket. It has no other descriptor.
const SOCKET: RawFd = 0;
/// How long SIGKILL is repeated. What is left then is another user's, or stuck in the kernel.
const KILL_WAIT: Duration = Duration::from_secs(2);
/// How often the keeper looks, where no signal would tell it.
const TICK: Duration = Duration::from_millis(20);

/// The keeper's one message, sent when the shell ends.
#[derive(Clone, Copy)]
pub(crate) struct Report {
    pub(crate) status: ExitStatus,
    /// Whether the shell left no process running.
    pub(crate) is_last: bool,
}

impl Report {
    pub(crate) const BYTES: usize = 5;

    pub(crate) fn decode([status @ .., is_last]: [u8; Self::BYTES]) -> Self {
        Self { status: ExitStatus::from_raw(i32::from_ne_bytes(status)), is_last: is_last == 1 }
    }

    fn encode(self) -> [u8; Self::BYTES] {
        let [a, b, c, d] = self.status.into_raw().to_ne_bytes();
        [a, b, c, d, self.is_last.into()]
    }
}

/// Starts `command` beneath a keeper. Gives the keeper, with the command's pipes, and its socket.
pub(crate) fn spawn(
    mut command: Command,
    cwd: Dir,
    mut confinement: Option<Confinement>,
    grace: Duration,
) -> io::Result<(Child, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    let split = move || {
        rustix::process::fchdir(&cwd)?;
        // A session of its own has no terminal to prompt on, and misses signals to our group.
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        set_mask(libc::sigfillset)?;
        // SAFETY: the action is initialised, and its handler does nothing. After `fork`, both
        // sides keep to system calls.
        let shell = unsafe {
            let mut action: libc::sigaction = zeroed();
            action.sa_sigaction = wake as extern "C" fn(c_int) as libc::sighandler_t;
            check(libc::sigaction(libc::SIGCHLD, &action, null_mut()))?;
            check(libc::fork())?
        };
        if shell != 0 {
            keep(shell, theirs.as_raw_fd(), grace);
        }
        prepare_shell(confinement.as_mut())
    };
    // SAFETY: the closure only makes system calls, on descriptors that it owns.
    unsafe { command.pre_exec(split) };
    Ok((command.spawn()?, ours))
}

/// The last steps before the shell's `exec`.
fn prepare_shell(confinement: Option<&mut Confinement>) -> io::Result<()> {
    rustix::process::setpgid(None, None)?;
    confinement.map_or(Ok(()), Confinement::enter)?;
    #[cfg(target_os = "linux")]
    {
        // A change of namespace would clear it.
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        // A descriptor that this program inherited would be a way round the sandbox.
        // SAFETY: it only sets a flag on descriptors.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    }
    set_mask(libc::sigemptyset)
}

/// The whole life of the keeper.
fn keep(shell: pid_t, socket: RawFd, grace: Duration) -> ! {
    // SAFETY: this process never returns to code that owns a descriptor.
    unsafe {
        // The shell does this too. Whichever comes first, the group exists before it is signalled.
        libc::setpgid(shell, shell);
        libc::dup2(socket, SOCKET);
        close_all_from(SOCKET + 1);
    }
    #[cfg(target_os = "linux")]
    // SAFETY: the name is a C string that outlives the call.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"helve-keeper".as_ptr());
    }
    // No directory should stay busy for its sake.
    let _ = rustix::process::chdir(c"/");

    let mut family = Family { shell, is_shell_reaped: false };
    let idle = if cfg!(target_os = "linux") { None } else { Some(TICK) };
    while family.reap() && !pause(true, idle) {}
    if family.reap() {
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

/// The shell and all that descend from it.
struct Family {
    shell: pid_t,
    is_shell_reaped: bool,
}

impl Family {
    /// Collects those that have ended, reports the shell's end, and says whether any is left.
    fn reap(&mut self) -> bool {
        let mut ended = None;
        let has_children = loop {
            let mut status = 0;
            // SAFETY: `status` is ours to write.
            match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
                -1 => break false,
                0 => break true,
                pid if pid == self.shell && !self.is_shell_reaped => {
                    self.is_shell_reaped = true;
                    ended = Some(ExitStatus::from_raw(status));
                }
                _ => {}
            }
        };
        let is_any_left = has_children || (!cfg!(target_os = "linux") && self.signal_group(0));
        if let Some(status) = ended {
            let message = Report { status, is_last: !is_any_left }.encode();
            // SAFETY: the length is the buffer's. If nobody listens, SIGPIPE is blocked.
            unsafe { libc::write(SOCKET, message.as_ptr().cast(), message.len()) };
        }
        is_any_left
    }

    fn signal(&self, signal: c_int) {
        #[cfg(target_os = "linux")]
        if super::descendants::signal(signal).is_some() {
            return;
        }
        self.signal_group(signal);
    }

    /// The group's id cannot pass to a stranger while the group has a member. That holds while
    /// the shell is unreaped; later, `reap` has seen a member a moment ago, or this sees one now.
    fn signal_group(&self, signal: c_int) -> bool {
        // SAFETY: neither call touches memory.
        unsafe {
            // A process that has the reaped shell's id is a stranger, and so is its group.
            let is_reused = self.is_shell_reaped && libc::getpgid(self.shell) != -1;
            !is_reused && libc::killpg(self.shell, signal) == 0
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
unsafe fn close_all_from(first: RawFd) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) == 0 {
            return;
        }
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        for descriptor in first..limit.unwrap_or(u64::MAX).min(1 << 20) as RawFd {
            libc::close(descriptor);
        }
    }
}
