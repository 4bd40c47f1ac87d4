//! The tools, a file each.

mod apply_patch;
#[cfg(unix)]
mod bash;
mod edit_file;
mod glob;
mod grep;
mod list_dir;
mod multi_edit;
mod read_file;
mod rewrite;
mod write_file;

use std::sync::Arc;

use helve_core::Tool;

use crate::config::Config;

/// Each tool holds its own config, so the tools of several workspaces can share a toolset.
pub(crate) fn all(config: &Arc<Config>) -> Vec<Tool> {
    let tools = [
        read_file::tool,
        list_dir::tool,
        glob::tool,
        grep::tool,
        write_file::tool,
        edit_file::tool,
        multi_edit::tool,
        apply_patch::tool,
        #[cfg(unix)]
        bash::tool,
    ];
    tools.iter().map(|tool| tool(config.clone())).collect()
}
