//! The namespaces that all commands of a workspace share, so that one can find another's server.

use std::{
    fs::{self, File},
    io::{self, Read},
    mem::zeroed,
    os::{fd::AsRawFd, unix::net::UnixStream},
};

use rustix::process::{getegid, geteuid};

use super::errno::check;

#[derive(Debug)]
pub(crate) struct Namespaces {
    /// From within it, the kernel refuses to show the memory or variables of a process outside.
    user: File,
    /// One with nothing but a loopback interface, if commands are to have no network.
    network: Option<File>,
}

impl Namespaces {
    /// A process with threads cannot make a user namespace, so a short-lived child does.
    pub(super) fn new(network: bool) -> io::Result<Self> {
        let (mut ours, theirs) = UnixStream::pair()?;
        // SAFETY: the child only makes system calls, on memory of its own, and never returns.
        let child = unsafe {
            let child = check(libc::fork())?;
            if child == 0 {
                libc::close(ours.as_raw_fd());
                let mut errno =
                    unshare(network).map_or_else(|e| e.raw_os_error().unwrap_or(1), |()| 0);
                libc::write(theirs.as_raw_fd(), (&raw const errno).cast(), size_of::<i32>());
                while libc::read(theirs.as_raw_fd(), (&raw mut errno).cast(), 1) == -1 {}
                libc::_exit(0);
            }
            child
        };
        drop(theirs);
        let mut errno = [0; size_of::<i32>()];
        let opened = ours.read_exact(&mut errno).and_then(|()| match i32::from_ne_bytes(errno) {
            0 => Self::of(child, network),
            errno => Err(io::Error::from_raw_os_error(errno)),
        });
        let _ = ours.shutdown(std::net::Shutdown::Both);
        // SAFETY: no status is asked for.
        unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
        opened
    }

    fn of(child: libc::pid_t, network: bool) -> io::Result<Self> {
        let file = |name: &str| format!("/proc/{child}/{name}");
        for (map, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
            // Root keeps every id, as it may work on others' files. A user can keep only their own.
            let same = |line: &str| {
                let mut numbers = line.split_whitespace();
                Some(format!("{0} {0} {1}\n", numbers.next()?, numbers.nth(1)?))
            };
            let all = fs::read_to_string(format!("/proc/self/{map}"))?;
            if fs::write(file(map), all.lines().filter_map(same).collect::<String>()).is_err() {
                fs::write(file("setgroups"), "deny")?;
                fs::write(file(map), format!("{own} {own} 1"))?;
            }
        }
        let network = (!network).then(|| File::open(file("ns/net"))).transpose()?;
        Ok(Self { user: File::open(file("ns/user"))?, network })
    }

    /// Joins them, with a mount namespace of this process's own.
    pub(super) fn enter(&self) -> io::Result<()> {
        // SAFETY: none of the calls touches memory.
        unsafe {
            check(libc::setns(self.user.as_raw_fd(), libc::CLONE_NEWUSER))?;
            if let Some(network) = &self.network {
                check(libc::setns(network.as_raw_fd(), libc::CLONE_NEWNET))?;
            }
            check(libc::unshare(libc::CLONE_NEWNS)).map(drop)
        }
    }
}

fn unshare(network: bool) -> io::Result<()> {
    // SAFETY: an all-zero request is valid, and it outlives the call.
    unsafe {
        check(libc::unshare(libc::CLONE_NEWUSER))?;
        if !network {
            check(libc::unshare(libc::CLONE_NEWNET))?;
            let mut request: libc::ifreq = zeroed();
            [request.ifr_name[0], request.ifr_name[1]] = b"lo".map(|byte| byte as _);
            request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
            let socket = check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?;
            check(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &raw const request))?;
        }
    }
    Ok(())
}
