//! The means by which Linux confines a command.
//!
//! Each is prepared in this process and entered after the fork, where only system calls may run.

mod mounts;
mod namespaces;
mod privileges;
mod rules;

use std::{
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    sync::Arc,
};

use self::{mounts::Mounts, namespaces::Namespaces};
use crate::process::sandbox::paths::Paths;

/// The devices that commands may use, by the start of their names. None of them keeps anything.
const DEVICES: [&str; 10] =
    ["null", "zero", "full", "random", "urandom", "nvidia", "dri", "kfd", "dxg", "kvm"];
/// Where POSIX semaphores and shared memory are kept.
const SHARED_MEMORY: &str = "/dev/shm";

/// Opens a means, with the network or without.
type Open = fn(bool) -> io::Result<Means>;

#[derive(Debug)]
pub(crate) enum Means {
    Namespaces(Arc<Namespaces>),
    Landlock { abi: i32, network: bool },
}

/// What one command is to enter.
pub(crate) enum Confinement {
    Namespaces(Arc<Namespaces>, Box<Mounts>),
    Landlock { rules: OwnedFd, network: bool },
}

impl Means {
    pub(crate) const STRONGEST_FIRST: [(&str, Open); 2] = [
        ("namespaces", |network| Ok(Self::Namespaces(Arc::new(Namespaces::new(network)?)))),
        ("Landlock", |network| Ok(Self::Landlock { abi: rules::abi()?, network })),
    ];

    pub(crate) fn level(&self) -> String {
        match self {
            Self::Namespaces(_) => "namespaces".to_owned(),
            Self::Landlock { abi, .. } => format!("landlock-abi-{abi}"),
        }
    }

    /// `scratch` is a directory in which it may keep what the commands of a workspace share.
    pub(crate) fn prepare(
        &self,
        paths: &Paths,
        cwd: &Path,
        scratch: &Path,
    ) -> io::Result<Confinement> {
        Ok(match self {
            Self::Namespaces(shared) => {
                Confinement::Namespaces(shared.clone(), Mounts::plan(paths, cwd, scratch)?.into())
            }
            Self::Landlock { network, .. } => {
                Confinement::Landlock { rules: rules::build(paths)?, network: *network }
            }
        })
    }
}

impl Confinement {
    /// Binds this process and all that it starts.
    pub(crate) fn enter(&mut self) -> io::Result<()> {
        match self {
            Self::Namespaces(shared, mounts) => {
                shared.enter()?;
                mounts.apply()?;
                privileges::give_up()
            }
            Self::Landlock { rules, network } => {
                privileges::give_up()?;
                if !*network {
                    privileges::refuse_sockets()?;
                }
                rules::enforce(rules)
            }
        }
    }
}

fn devices() -> Vec<PathBuf> {
    let entries = Path::new("/dev").read_dir().into_iter().flatten().flatten();
    let is_open = |entry: &std::fs::DirEntry| {
        let name = entry.file_name();
        name == "tty" || DEVICES.iter().any(|start| name.to_string_lossy().starts_with(start))
    };
    entries.filter(is_open).map(|entry| entry.path()).filter(|path| !path.is_symlink()).collect()
}
