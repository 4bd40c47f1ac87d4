//! `prompt`.

use std::process::ExitCode;

use helve_core::{PromptContext, ToolResult};

use crate::cli::command::Command;
use crate::cli::{Invocation, Need};

#[derive(clap::Args)]
struct Prompt {
    /// The model's provider, such as anthropic, for the sections that depend on it
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The session, for the sections that depend on it [env: HELVE_SESSION_ID]
    #[arg(long, value_name = "ID")]
    session_id: Option<String>,
    /// Print an array of sections, each with its kind and text
    #[arg(long)]
    json: bool,
}

pub(super) fn command() -> Command {
    Command::new("prompt", "Print the tools' sections of a system prompt", run)
}

async fn run(args: Prompt, invocation: Invocation) -> ToolResult<ExitCode> {
    invocation.stdout().reserve();
    let toolset = invocation.toolset(Need::All).await?.current();
    let mut context = PromptContext::new();
    if let Some(provider) = args.provider {
        context = context.with_provider(provider);
    }
    if let Some(id) = args.session_id {
        context = context.with_session_id(id);
    }
    let prompt = invocation.unless_cancelled(toolset.prompt(context)).await?;
    prompt.failures().iter().for_each(|failure| invocation.warn(failure));
    let text = if invocation.is_json() {
        serde_json::to_string(prompt.sections())?
    } else {
        // A remote server's instructions are among the sections.
        helve_core::text::sanitize_text(&prompt.text())
    };
    invocation.print(text).await.map(|()| ExitCode::SUCCESS)
}
