//! The means by which Linux confines a command.
//!
//! Each is prepared in this process and entered after the fork, where only system calls may run.

mod devices;
mod errno;
mod mounts;
mod namespaces;
mod privileges;
mod rules;

use std::{io, os::fd::OwnedFd, path::Path, process::Command, sync::Arc};

use self::{mounts::Mounts, namespaces::Namespaces};
use crate::process::sandbox::paths::Paths;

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

    /// The probe's attempt to read the variables of this program.
    pub(crate) const READ_VARIABLES: &str = r#"true <"/proc/$PARENT/environ" && printf e"#;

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
    /// The command that runs `program`, once it has been given the arguments.
    pub(crate) fn command(&self, program: &Path) -> Command {
        Command::new(program)
    }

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
