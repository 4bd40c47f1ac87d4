//! The workspace tools as a source.

use std::path::PathBuf;

use helve::cli::Invocation;
use helve::workspace::WorkspaceBuilder;
use helve::{ToolError, ToolResult, Toolset, clap, code};

#[derive(clap::Args)]
pub(crate) struct WorkspaceOptions {
    /// The directory that the tools work in [env: WORKSPACE_ROOT] [default: the current directory,
    /// unless that is / or the home directory]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    workspace: Option<PathBuf>,
    /// Let paths lead out of the workspace [env: ALLOW_OUTSIDE_WORKSPACE]
    #[arg(long)]
    allow_outside_workspace: bool,
}

impl WorkspaceOptions {
    /// A flag beats its variable, and one that is absent leaves the variable to decide.
    pub(crate) fn toolset(self, invocation: &Invocation) -> ToolResult<Toolset> {
        let mut builder = WorkspaceBuilder::default().env(std::env::vars_os());
        if let Some(root) = self.workspace {
            builder = builder.root(root);
        }
        if self.allow_outside_workspace {
            builder = builder.allow_outside_workspace(true);
        }
        if invocation.is_read_only() {
            builder = builder.read_only(true);
        }
        match builder.build() {
            Ok(workspace) => Ok(workspace.toolset()),
            Err(error) => Err(ToolError::new(code::INVALID_INPUT, error.to_string())),
        }
    }
}
