//! The command `servers`.

use std::fmt::Write;
use std::process::ExitCode;

use helve::cli::Invocation;
use helve::text::{sanitize_line, sanitize_text};
use helve::{ToolResult, Value, clap, json};

use super::RemoteOptions;
use super::start::Started;

#[derive(clap::Args)]
pub(crate) struct Servers {
    /// Print an array of {name, status, tools, error}
    #[arg(long)]
    json: bool,
}

struct Row {
    name: String,
    status: &'static str,
    tools: usize,
    error: Option<String>,
}

pub(crate) async fn run(_: Servers, invocation: Invocation) -> ToolResult<ExitCode> {
    let chosen = invocation.options::<RemoteOptions>()?.choose_off_thread().await?;
    let started = Started::new(chosen.iter().collect(), &invocation).await;
    let statuses = started.remotes.statuses();
    let rows = chosen.iter().map(|server| {
        let (status, error) = match started.cause(server) {
            _ if server.is_disabled() => ("disabled", None),
            None => ("ready", None),
            cause => ("failed", cause),
        };
        let connected = statuses.iter().find(|status| status.name() == server.name);
        let tools = connected.map_or(0, |status| status.tool_count());
        Row { name: server.name.clone(), status, tools, error }
    });
    let rows: Vec<_> = rows.collect();

    let mut warnings = started.remotes.warnings();
    warnings.retain(|text| !rows.iter().flat_map(|row| &row.error).any(|e| text.contains(e)));
    for warning in chosen.iter().flat_map(|server| server.warnings()).chain(&warnings) {
        invocation.warn(warning);
    }
    let text = if invocation.is_json() { as_json(rows).to_string() } else { table(&rows) };
    invocation.print(text).await.map(|()| ExitCode::SUCCESS)
}

fn as_json(rows: Vec<Row>) -> Value {
    let object = |Row { name, status, tools, error }| {
        let mut object = json!({"name": name, "status": status, "tools": tools});
        if let Some(error) = error {
            object["error"] = error.into();
        }
        object
    };
    rows.into_iter().map(object).collect()
}

/// A cause stands under its row, as it may have several lines.
fn table(rows: &[Row]) -> String {
    let names: Vec<_> = rows.iter().map(|row| sanitize_line(&row.name)).collect();
    let width = names.iter().map(|name| name.chars().count()).fold(4, usize::max).min(64);
    let mut text = format!("{:width$}  STATUS    TOOLS\n", "NAME");
    for (name, Row { status, tools, error, .. }) in names.iter().zip(rows) {
        let _ = writeln!(text, "{name:width$}  {status:8}  {tools}");
        for line in sanitize_text(error.as_deref().unwrap_or_default()).lines() {
            let _ = writeln!(text, "    {line}");
        }
    }
    text
}
