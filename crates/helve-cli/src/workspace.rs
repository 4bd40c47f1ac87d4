//! The workspace tools as a source.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use helve::cli::Invocation;
use helve::workspace::{Workspace, WorkspaceBuilder};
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
    /// Let commands write only in the workspace and a private temporary directory, and fail if
    /// that cannot be enforced [env: BASH_SANDBOX]
    #[arg(long)]
    sandbox: bool,
    /// Let commands inherit only these variables, and basic ones such as PATH [env: BASH_ENV_ALLOW]
    #[arg(long, value_name = "GLOBS", value_hint = clap::ValueHint::Other)]
    env_allow: Vec<String>,
    /// Keep these variables from commands [env: BASH_ENV_DENY]
    #[arg(long, value_name = "GLOBS", value_hint = clap::ValueHint::Other)]
    env_deny: Vec<String>,
}

impl WorkspaceOptions {
    pub(crate) fn toolset(self, invocation: &Invocation) -> ToolResult<Toolset> {
        let workspace = self.open(invocation)?;
        if let Some(sandbox) = workspace.sandbox().filter(|_| invocation.command() == Some("serve"))
        {
            // A closed standard error is no reason not to serve.
            let _ = writeln!(io::stderr(), "helve: commands are sandboxed ({}).", sandbox.level());
        }
        Ok(workspace.toolset())
    }

    /// Beside remote servers, the workspace is there only if `--workspace` asks for it.
    pub(crate) fn toolset_if_named(self, invocation: &Invocation) -> ToolResult<Option<Toolset>> {
        if self.workspace.is_some() {
            return self.toolset(invocation).map(Some);
        }
        // To pass over these would let someone believe that a server is confined.
        let filters = !self.env_allow.is_empty() || !self.env_deny.is_empty();
        if self.sandbox || self.allow_outside_workspace || filters {
            let message = "--sandbox, --allow-outside-workspace, --env-allow and --env-deny apply \
                to the tools of --workspace only, and never to an MCP server.";
            return Err(ToolError::new(code::INVALID_INPUT, message));
        }
        Ok(None)
    }

    /// A flag beats its variable, and one that is absent leaves the variable to decide.
    fn open(self, invocation: &Invocation) -> ToolResult<Workspace> {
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
        if self.sandbox {
            builder = builder.sandbox(true);
        }
        builder = self.env_allow.iter().fold(builder, WorkspaceBuilder::env_allow);
        builder = self.env_deny.iter().fold(builder, WorkspaceBuilder::env_deny);
        builder.build().map_err(|error| ToolError::new(code::INVALID_INPUT, error.to_string()))
    }
}

#[derive(clap::Args)]
pub(crate) struct Sweep {
    /// Keep what changed within this many hours
    #[arg(long, value_name = "HOURS", default_value_t = 24)]
    older_than: u32,
}

pub(crate) async fn sweep(args: Sweep, invocation: Invocation) -> ToolResult<ExitCode> {
    let workspace = invocation.options::<WorkspaceOptions>()?.open(&invocation)?;
    let removed =
        workspace.sweep(Duration::from_hours(args.older_than.into())).map_err(|error| {
            ToolError::new(code::FAILED, format!(".helve could not be swept: {error}."))
        })?;
    invocation.print(format!("Removed {removed} file(s) from .helve.")).await?;
    Ok(ExitCode::SUCCESS)
}
