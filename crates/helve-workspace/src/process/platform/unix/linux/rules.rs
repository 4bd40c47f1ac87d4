//! The sandbox, as Landlock rules. They can only grant, so a path is hidden by granting all that
//! lies beside it and beside its parents, and no part of a writable tree can be protected.

use std::{
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
};

use landlock::{
    ABI, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
};
use rustix::fs::{FileType, Mode, OFlags};

use super::{
    devices::{SHARED_MEMORY, devices},
    errno::check,
};
use crate::process::sandbox::paths::{Paths, is_within};

/// The first that can refuse to truncate a file. Below it, commands could empty any file.
const NEEDED: ABI = ABI::V3;
/// `LANDLOCK_CREATE_RULESET_VERSION`.
const ASK_VERSION: u32 = 1;

/// The kernel's version of Landlock, if it is enough.
pub(super) fn abi() -> io::Result<i32> {
    // SAFETY: with this flag the call reads no memory.
    let abi =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) };
    match abi as i32 {
        ..=0 => Err(io::Error::other("this kernel does not offer it")),
        abi if abi < NEEDED as i32 => {
            Err(io::Error::other(format!("it needs ABI 3 (Linux 6.2), and this kernel has {abi}")))
        }
        abi => Ok(abi),
    }
}

pub(super) fn build(paths: &Paths) -> io::Result<OwnedFd> {
    // Landlock has no say in who connects to a socket.
    let mut hidden: Vec<_> =
        paths.hidden.iter().filter(|path| path.is_dir() || path.is_file()).cloned().collect();
    if let Some(store) = hidden.iter().find(|store| is_within(store, &paths.writable)) {
        return Err(io::Error::other(format!("it cannot hide {store:?} in a writable folder")));
    }
    // Root could read any file from its disk.
    hidden.push("/dev".into());

    let all = AccessFs::from_write(NEEDED) | AccessFs::ReadFile;
    let ruleset = Ruleset::default().handle_access(all).and_then(Ruleset::create);
    let mut rules = ruleset.map_err(io::Error::other)?;
    grant_reading(&mut rules, Path::new("/"), &hidden)?;
    let shared_memory = Path::new(SHARED_MEMORY).canonicalize().ok();
    for path in paths.writable.iter().chain(&shared_memory) {
        grant(&mut rules, path, all & !(AccessFs::MakeBlock | AccessFs::MakeChar))?;
    }
    for device in devices().into_iter().chain(["/dev/ptmx".into(), "/dev/pts".into()]) {
        grant(&mut rules, &device, all & AccessFs::from_file(NEEDED))?;
    }
    Option::from(rules).ok_or_else(|| io::Error::other("the kernel made no rules"))
}

fn grant_reading(rules: &mut RulesetCreated, path: &Path, hidden: &[PathBuf]) -> io::Result<()> {
    if !hidden.iter().any(|store| store.starts_with(path)) {
        return grant(rules, path, AccessFs::ReadFile.into());
    }
    if !is_within(path, hidden) {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            grant_reading(rules, &entry.path(), hidden)?;
        }
    }
    Ok(())
}

/// A link is passed over, as what it leads to has its own rule or is hidden. So is what has gone.
fn grant(rules: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> io::Result<()> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) else { return Ok(()) };
    let access = match rustix::fs::fstat(&file).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
        Ok(FileType::Symlink) | Err(_) => return Ok(()),
        Ok(FileType::Directory) => access,
        Ok(_) => access & AccessFs::from_file(NEEDED),
    };
    rules.add_rule(PathBeneath::new(file, access)).map(drop).map_err(io::Error::other)
}

/// Binds this process and all that it starts. It runs after a fork, and only makes system calls.
pub(super) fn enforce(rules: &OwnedFd) -> io::Result<()> {
    // SAFETY: it touches no memory.
    let enforced = unsafe { libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) };
    // Too many layers is E2BIG, which our caller would take for too long a command.
    check(enforced).map(drop).map_err(|_| io::Error::from_raw_os_error(libc::EPERM))
}
