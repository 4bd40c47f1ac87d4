//! A system that has no means of confining commands.

use std::{io, path::Path, process::Command};

use crate::process::sandbox::paths::Paths;

type Open = fn(bool) -> io::Result<Means>;

#[derive(Debug)]
pub(crate) enum Means {}

pub(crate) enum Confinement {}

impl Means {
    pub(crate) const STRONGEST_FIRST: [(&str, Open); 0] = [];
    pub(crate) const READ_VARIABLES: &str = "";

    pub(crate) fn level(&self) -> String {
        match *self {}
    }

    pub(crate) fn prepare(&self, _: &Paths, _: &Path, _: &Path) -> io::Result<Confinement> {
        match *self {}
    }
}

impl Confinement {
    pub(crate) fn command(&self, _: &Path) -> Command {
        match *self {}
    }

    #[cfg(unix)]
    pub(crate) fn enter(&mut self) -> io::Result<()> {
        match *self {}
    }
}
