//! The workspace tools, called through their toolset on real directories.

#![allow(clippy::unwrap_used)]

#[cfg(unix)]
mod bash;
mod config;
#[cfg(unix)]
mod confinement;
mod conflicts;
mod edit_file;
mod edit_properties;
mod encodings;
mod fixture;
mod glob;
mod grep;
#[cfg(unix)]
mod habits;
mod ignores;
mod list_dir;
// The file systems of macOS take two spellings of an accent for one name.
#[cfg(any(target_os = "linux", windows))]
mod names;
#[cfg(unix)]
mod order;
mod paging;
mod patch_files;
#[cfg(unix)]
mod patch_history;
mod patch_journal;
mod patch_names;
mod patch_text;
#[cfg(unix)]
mod processes;
mod read_file;
// It tries namespaces and Landlock.
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(unix)]
mod surface;
#[cfg(windows)]
mod windows;
mod write_file;
