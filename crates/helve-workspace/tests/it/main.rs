//! The workspace tools, called through their toolset on real directories.

#![allow(clippy::unwrap_used)]

mod config;
#[cfg(unix)]
mod confinement;
mod edit_file;
mod edit_properties;
mod fixture;
mod glob;
mod grep;
mod ignores;
mod list_dir;
mod paging;
mod read_file;
mod write_file;
