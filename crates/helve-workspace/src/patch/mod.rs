//! Patches: from their text to [`Block`]s, and from a block's hunks to a file's new bytes.
//!
//! Nothing here touches the file system, so all of it can be fuzzed.

mod apply;
mod block;
mod codex;
mod header;
mod hunk;
mod lines;
mod locate;
mod names;
mod parse;
mod place;
mod unified;

pub(crate) use apply::apply;
pub(crate) use block::{Action, Block, Format, Mode};
pub(crate) use names::choose_paths;
pub(crate) use parse::parse;
