//! A program as packages for npm, PyPI, MCPB and the MCP registry.
//!
//! A [`Package`] is what is said of the program, and a [`Binary`] is one build of it. Each form
//! makes [`File`]s of them in memory, so a refusal writes nothing. Nothing here reads the clock or
//! the environment, so the same input gives the same bytes.

mod binary;
mod file;
pub(crate) mod mcpb;
pub(crate) mod npm;
mod package;
pub(crate) mod registry;
mod target;
pub(crate) mod wheel;

pub(crate) use self::binary::Binary;
pub(crate) use self::file::File;
pub(crate) use self::package::{Details, Input, Package, Setting, Settings};
