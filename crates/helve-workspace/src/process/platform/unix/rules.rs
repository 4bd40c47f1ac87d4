//! The sandbox, as Landlock rules.

use std::{
    fs::Permissions,
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::PermissionsExt,
    },
    path::Path,
};

use cap_std::fs::Dir;
use landlock::{
    ABI, AccessFs, LandlockStatus, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, RulesetStatus, path_beneath_rules,
};
use tempfile::TempDir;

use super::check;

/// The first that can refuse to truncate a file. Below it, commands could empty any file.
const NEEDED: ABI = ABI::V3;
/// Devices that commands write to, and that keep nothing.
const SINKS: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

pub(crate) type Rules = OwnedFd;

/// The rules for a workspace, the private directory that they also leave open, and their level.
pub(crate) fn confine(workspace: &Dir) -> io::Result<(Rules, TempDir, String)> {
    let private = Permissions::from_mode(0o700);
    let temp_dir = tempfile::Builder::new().prefix("helve-").permissions(private).tempdir()?;
    let (rules, abi) = write_rules(workspace, temp_dir.path())?;
    Ok((rules, temp_dir, format!("landlock-abi-{abi}")))
}

/// Rules that allow writes only beneath the two directories, and the kernel's version of Landlock.
fn write_rules(workspace: &Dir, temp_dir: &Path) -> io::Result<(OwnedFd, i32)> {
    let temp_dir = PathFd::new(temp_dir).map_err(io::Error::other)?;
    let rules = build(workspace, temp_dir).map_err(io::Error::other)?;
    // Landlock binds one thread, so a spare one can show that the rules take effect.
    let trial = rules.try_clone()?;
    let status = std::thread::Builder::new().spawn(|| trial.restrict_self())?.join();
    let status = status.map_err(|_| io::Error::other("trying its rules failed"))?;
    let status = status.map_err(io::Error::other)?;
    let abi = enforced_abi(status.landlock, &status.ruleset).map_err(io::Error::other)?;
    let rules = Option::from(rules).ok_or_else(|| io::Error::other("the kernel made no rules"))?;
    Ok((rules, abi))
}

fn build(workspace: &Dir, temp_dir: PathFd) -> Result<RulesetCreated, RulesetError> {
    let writes = AccessFs::from_write(NEEDED);
    // With a device file of its own making, root could write to a disk.
    let granted = writes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    Ruleset::default()
        .handle_access(writes)?
        .create()?
        .add_rule(PathBeneath::new(workspace, granted))?
        .add_rule(PathBeneath::new(temp_dir, granted))?
        .add_rules(path_beneath_rules(SINKS, AccessFs::WriteFile | AccessFs::Truncate))
}

fn enforced_abi(kernel: LandlockStatus, rules: &RulesetStatus) -> Result<i32, String> {
    match kernel {
        LandlockStatus::Available { effective_abi, kernel_abi } => {
            let abi = kernel_abi.unwrap_or(effective_abi as i32);
            if *rules == RulesetStatus::FullyEnforced {
                return Ok(abi);
            }
            Err(format!("it needs Landlock ABI 3 (Linux 6.2), and this kernel has ABI {abi}"))
        }
        LandlockStatus::NotEnabled => Err("Landlock is turned off in this kernel".to_owned()),
        LandlockStatus::NotImplemented => Err("this kernel offers no Landlock".to_owned()),
    }
}

/// Binds this process and all that it starts. It runs after a fork, and only makes system calls.
pub(super) fn enforce(rules: &OwnedFd) -> io::Result<()> {
    let (on, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
    // SAFETY: neither call touches memory.
    let enforced = unsafe {
        check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused))?;
        check(libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0))
    };
    // Too many layers is E2BIG, which our caller would take for too long a command.
    enforced.map(drop).map_err(|_| io::Error::from_raw_os_error(libc::EPERM))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_full_enforcement_counts() {
        let has = |effective_abi| LandlockStatus::Available { effective_abi, kernel_abi: None };
        assert_eq!(enforced_abi(has(ABI::V3), &RulesetStatus::FullyEnforced), Ok(3));
        for (kernel, rules, cause) in [
            (has(ABI::V2), RulesetStatus::PartiallyEnforced, "has ABI 2"),
            (LandlockStatus::NotEnabled, RulesetStatus::NotEnforced, "turned off"),
            (LandlockStatus::NotImplemented, RulesetStatus::NotEnforced, "no Landlock"),
        ] {
            assert!(enforced_abi(kernel, &rules).is_err_and(|error| error.contains(cause)));
        }
    }
}
