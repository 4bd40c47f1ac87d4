//! `list [QUERY]`.

use std::fmt::Write;
use std::process::ExitCode;

use helve_core::text::{quote, sanitize_line};
use helve_core::{Tool, ToolResult, Value};

use crate::cli::command::Command;
use crate::cli::help::summary;
use crate::cli::{Invocation, Need, output};

#[derive(clap::Args)]
struct List {
    /// Show the tools that match these words, deferred ones too, the best first
    query: Vec<String>,
    /// Show the deferred tools too
    #[arg(long)]
    all: bool,
    /// Print an array of MCP tool definitions
    #[arg(long)]
    json: bool,
}

pub(super) fn command() -> Command {
    Command::new("list", "List the tools", run)
}

async fn run(list: List, invocation: Invocation) -> ToolResult<ExitCode> {
    invocation.stdout().reserve();
    let toolset = invocation.toolset(Need::All).await?.current();
    let query = list.query.join(" ");
    let query = query.trim();
    let tools: Vec<_> = match (query, list.all) {
        ("", false) => toolset.listing(None).collect(),
        ("", true) => toolset.allowed(None).collect(),
        _ => {
            let found = invocation.unless_cancelled(toolset.search_by_meaning(query, None)).await?;
            found.warning().into_iter().for_each(output::warn);
            found.collect()
        }
    };
    if invocation.is_json() {
        let definitions: Value = tools.into_iter().map(Tool::definition).collect();
        invocation.print(definitions.to_string()).await?;
    } else if !tools.is_empty() {
        invocation.print(table(&tools)).await?;
    } else if query.is_empty() {
        output::warn("there are no tools.");
    } else {
        output::warn(&format!("no tool matches {}.", quote(query)));
    }
    Ok(ExitCode::SUCCESS)
}

fn table(tools: &[&Tool]) -> String {
    let mut rows = vec![["NAME", "EFFECT", "DESCRIPTION"].map(str::to_owned)];
    rows.extend(tools.iter().map(|tool| {
        [sanitize_line(tool.name()), tool.effect().to_string(), summary(tool.description())]
    }));
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let (names, effects) = (width(0), width(1));
    rows.iter().fold(String::new(), |mut text, [name, effect, description]| {
        let _ = writeln!(text, "{name:names$}  {effect:effects$}  {description}");
        text
    })
}
