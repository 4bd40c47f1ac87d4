//! What a confined process gives up. All of it runs after a fork, and only makes system calls.

use std::io;

use libc::{c_ulong, sock_filter};

use super::errno::check;

/// What root keeps, to work on other users' files and to act as them: `CAP_CHOWN`, `DAC_OVERRIDE`,
/// `FOWNER`, `FSETID`, `KILL`, `SETGID`, `SETUID` and `NET_BIND_SERVICE`. None of them undoes a
/// mount, opens a file by its handle or reads another process.
const KEPT: u32 = 0b100_1111_1011;
const CAPABILITY_VERSION_3: u32 = 0x2008_0522;

/// The kernel's name for this program's calling convention (`AUDIT_ARCH_*`).
const CONVENTION: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(target_arch = "aarch64") {
    Some(0xc000_00b7)
} else {
    None
};

/// Gives up the other capabilities, and every way to gain one.
pub(super) fn give_up() -> io::Result<()> {
    let (on, off): (c_ulong, c_ulong) = (1, 0);
    let mut header = [CAPABILITY_VERSION_3, 0];
    // The effective, permitted and inheritable sets: their low halves, then their high ones.
    let mut sets = [[0_u32; 3]; 2];
    // SAFETY: the header and the sets have the kernel's layout, and outlive the calls.
    unsafe {
        // Until its `exec`, this process has our memory, which other commands must not read.
        check(libc::prctl(libc::PR_SET_DUMPABLE, off, off, off, off))?;
        check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, off, off, off))?;
        check(libc::syscall(libc::SYS_capget, &raw mut header, &raw mut sets))?;
        sets = [sets[0].map(|set| set & KEPT), [0; 3]];
        check(libc::syscall(libc::SYS_capset, &raw mut header, &raw const sets)).map(drop)
    }
}

/// Refuses every socket but a Unix one. Landlock's own rules would leave UDP open.
pub(super) fn refuse_sockets() -> io::Result<()> {
    let convention = CONVENTION.ok_or(io::ErrorKind::Unsupported)?;
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    // A jump skips the first number of steps if its test holds, and otherwise the second.
    let jump = |test, k, yes, no| step(libc::BPF_JMP | test | libc::BPF_K, k, yes, no);
    let answer = |k| step(libc::BPF_RET | libc::BPF_K, k, 0, 0);
    // The offsets in `seccomp_data`, and the bit that marks the calls of x32.
    let (number, arch, first_argument, x32) = (0, 4, 16, 0x4000_0000);
    let mut steps = [
        load(arch),
        jump(libc::BPF_JEQ, convention, 0, 7),
        load(number),
        jump(libc::BPF_JGE, x32, 5, 0),
        // A ring can make sockets too.
        jump(libc::BPF_JEQ, libc::SYS_io_uring_setup as u32, 4, 0),
        jump(libc::BPF_JEQ, libc::SYS_socket as u32, 0, 2),
        load(first_argument),
        jump(libc::BPF_JEQ, libc::AF_UNIX as u32, 0, 1),
        answer(libc::SECCOMP_RET_ALLOW),
        answer(libc::SECCOMP_RET_ERRNO | libc::ENETUNREACH as u32),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let mode = c_ulong::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: the program and its steps outlive the call.
    check(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) }).map(drop)
}
