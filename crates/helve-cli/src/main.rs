//! The `helve` binary: it chooses the sources of tools, then runs everyone's command line.

mod workspace;

use std::process::ExitCode;

use helve::cli::{Invocation, Program};
use helve::{ToolResult, Toolset, clap};

// Where the tools come from: one group of options a source.
#[derive(clap::Args)]
struct Sources {
    #[command(flatten)]
    workspace: workspace::WorkspaceOptions,
}

async fn toolset(sources: Sources, invocation: Invocation) -> ToolResult<Toolset> {
    sources.workspace.toolset(&invocation)
}

fn main() -> ExitCode {
    let program = Program::new("helve", toolset)
        .version(env!("CARGO_PKG_VERSION"))
        .description(
            "Coding tools for agents, confined to a directory: a command line and an MCP server.",
        )
        .self_command("sweep", "Remove old output of commands from .helve", workspace::sweep);
    helve::main(program)
}
