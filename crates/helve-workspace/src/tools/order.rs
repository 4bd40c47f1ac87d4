//! What each tool touches, so that calls on the same files run in the order of their arrival.

use std::{path::PathBuf, sync::Arc};

use helve_core::{
    __private::{Access, Order},
    Tool, Value,
};

use crate::config::Config;

/// A longer patch is taken to touch everything, rather than be parsed twice.
const MAX_PARSED_BYTES: usize = 256 << 10;

pub(super) fn in_order(tool: Tool, config: &Arc<Config>) -> Tool {
    let access = match tool.name() {
        "write_file" | "edit_file" | "multi_edit" | "apply_patch" => Access::Write,
        "read_file" => Access::Read,
        _ => Access::Scan,
    };
    let config = config.clone();
    tool.edit(|tool| tool.extension(Order::new(access, move |args| paths(&config, args))))
}

fn paths(config: &Config, args: &Value) -> Vec<PathBuf> {
    // A path is taken both as written and as resolved, since a call may change a symlink on it.
    let both = |path: &str| {
        let resolved = config.root.resolve(path).ok().map(|found| found.absolute().to_owned());
        resolved.into_iter().chain([config.root.path().join(path)])
    };
    match args["patch"].as_str().filter(|patch| patch.len() <= MAX_PARSED_BYTES) {
        Some(patch) => {
            let blocks = crate::patch::parse(patch).unwrap_or_default();
            blocks.iter().flat_map(|block| block.possible_paths()).flat_map(both).collect()
        }
        None => both(args["path"].as_str().unwrap_or(".")).collect(),
    }
}
