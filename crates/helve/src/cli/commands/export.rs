//! `export TARGET [--strict]`.

use std::process::ExitCode;

use helve_core::{ToolResult, Toolset};

use super::Command;
use crate::cli::output::usage_error;
use crate::cli::{Invocation, Need};
use crate::tool_host::ToolHost;

#[derive(clap::Args)]
struct Export {
    /// Whose form to print
    target: Target,
    /// Use the target's strict form of schemas, where it has one
    #[arg(long)]
    strict: bool,
    /// The output is JSON with or without this
    #[arg(long, hide = true)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// Zero-AR manifests, each as {manifest, manifest_ref}
    ZeroAr,
}

impl Target {
    fn check_strict(self) -> ToolResult<()> {
        match self {
            Self::ZeroAr => Err(usage_error("zero-ar has no strict form; leave out --strict.")),
        }
    }

    fn render(self, toolset: Toolset) -> serde_json::Result<String> {
        match self {
            Self::ZeroAr => serde_json::to_string(&ToolHost::new(toolset).manifests()),
        }
    }
}

pub(super) fn command() -> Command {
    Command::new("export", "Print the tools' definitions for another host, as a JSON array", run)
}

async fn run(export: Export, invocation: Invocation) -> ToolResult<ExitCode> {
    if export.strict {
        export.target.check_strict()?;
    }
    invocation.stdout().reserve();
    let toolset = invocation.toolset(Need::All).await?.current();
    invocation.print(export.target.render(toolset)?).await?;
    Ok(ExitCode::SUCCESS)
}
