//! The builds of a program, one for each platform.

use std::path::PathBuf;

use helve_core::ToolResult;

use super::file::{read, refusal, shown};
use super::target::Target;

pub(crate) struct Binary {
    pub(super) target: Target,
    pub(super) bytes: Vec<u8>,
}

impl Binary {
    /// In an order that does not depend on that of `paths`.
    pub(crate) fn read_all(paths: &[PathBuf]) -> ToolResult<Vec<Self>> {
        let mut binaries: Vec<Self> = Vec::new();
        for path in paths {
            let bytes = read(path)?;
            let target = Target::of(&bytes)
                .map_err(|fault| refusal(format!("cannot pack {}: {fault}.", shown(path))))?;
            let name = target.name();
            if let Some(first) = binaries.iter().position(|other| other.target.name() == name) {
                let (first, second) = (shown(&paths[first]), shown(path));
                return Err(refusal(format!(
                    "{first} and {second} are both for {name}. Give one binary for each platform."
                )));
            }
            binaries.push(Self { target, bytes });
        }
        binaries.sort_by_key(|binary| binary.target);
        Ok(binaries)
    }
}
