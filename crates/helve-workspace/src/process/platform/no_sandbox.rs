//! A system that has no means of confining commands.

use std::{io, path::Path};

use crate::process::sandbox::paths::Paths;

type Open = fn(bool) -> io::Result<Means>;

#[derive(Debug)]
pub(crate) enum Means {}

pub(crate) enum Confinement {}

impl Means {
    pub(crate) const STRONGEST_FIRST: [(&str, Open); 0] = [];

    pub(crate) fn level(&self) -> String {
        match *self {}
    }

    pub(crate) fn prepare(&self, _: &Paths, _: &Path, _: &Path) -> io::Result<Confinement> {
        match *self {}
    }
}

#[cfg(unix)]
impl Confinement {
    pub(crate) fn enter(&mut self) -> io::Result<()> {
        match *self {}
    }
}
