//! Results to standard output, all else to standard error, and the exit status.

use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::builder::StyledStr;
use clap::builder::styling::{AnsiColor, Style};
use helve_core::text::sanitize_text;
use helve_core::{Content, Outcome, Ran, ToolError, ToolResult, code};

use super::{Invocation, ask, terminal};

pub(super) const BAD_USAGE: u8 = 2;

/// The standard output that the process was started with.
#[derive(Default)]
pub(super) struct Stdout {
    reserved: OnceLock<File>,
}

impl Stdout {
    /// Keeps standard output for the result: what anything else prints goes to standard error.
    pub(super) fn reserve(&self) {
        if self.reserved.get().is_none()
            && let Ok(file) = helve_io::terminal::divert_stdout()
        {
            let _ = self.reserved.set(file);
        }
    }

    pub(super) fn write(&self, mut text: String) -> io::Result<()> {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let written = match self.reserved.get() {
            Some(mut file) => file.write_all(text.as_bytes()),
            None => io::stdout().write_all(text.as_bytes()),
        };
        match written {
            // The reader has what it wanted, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other,
        }
    }

    /// The text with its colours, if this is a terminal and `NO_COLOR` is not set.
    pub(super) fn style(&self, text: &StyledStr) -> String {
        terminal::for_stdout(text, self.reserved.get())
    }
}

/// A mistake in the command line itself, as against one in a tool's arguments.
pub(super) fn usage_error(message: impl Into<String>) -> ToolError {
    ToolError::new(code::INVALID_INPUT, message).with_ran(Ran::No)
}

/// Prints what the pipeline answered, exactly as it worded it.
pub(super) async fn report(invocation: &Invocation, outcome: &Outcome) -> ToolResult<ExitCode> {
    if invocation.is_json() {
        invocation.print(serde_json::to_string(outcome)?).await?;
    } else if outcome.is_error() {
        let _ = writeln!(io::stderr(), "{}", outcome.text());
        hint_at_media(outcome.has_media());
    } else if outcome.has_media() {
        let blocks: Vec<_> = outcome.content().iter().map(Content::summary).collect();
        invocation.print(blocks.join("\n")).await?;
        hint_at_media(outcome.content().iter().any(|block| block.base64().is_some()));
    } else {
        invocation.print(outcome.text()).await?;
    }
    if outcome.error().is_some_and(|error| error.code() == code::DENIED) {
        ask::hint_at_a_way_round(outcome.text());
    }
    Ok(outcome.error().map_or(ExitCode::SUCCESS, status))
}

/// Prints a failure that came before or after the pipeline: bad usage, or a factory's error.
pub(super) async fn report_failure(invocation: &Invocation, error: ToolError) -> ExitCode {
    // Under `serve`, standard output belongs to the protocol.
    if invocation.is_json()
        && invocation.command() != Some("serve")
        && let Ok(status) = report(invocation, &Outcome::from(error.clone())).await
    {
        return status;
    }
    fail(&error)
}

pub(super) fn fail(error: &ToolError) -> ExitCode {
    labelled("error", AnsiColor::Red.on_default().bold(), error.message());
    status(error)
}

pub(super) fn warn(message: &str) {
    labelled("warning", AnsiColor::Yellow.on_default().bold(), message);
}

pub(super) fn hint(message: &str) {
    labelled("hint", AnsiColor::Cyan.on_default().bold(), message);
}

pub(super) fn hint_at_media(was_left_out: bool) {
    if was_left_out {
        hint("the result has content that is not text; --json prints all of it.");
    }
}

/// Writes `label: message` to standard error. The message may come from outside.
pub(super) fn labelled(label: &str, style: Style, message: &str) {
    let label = terminal::paint(style, &format!("{label}:"));
    let line = format!("{label} {}\n", sanitize_text(message).trim_end());
    complain(&line.into());
}

pub(super) fn complain(text: &StyledStr) {
    // There is nowhere left to report a failure to write here.
    let _ = terminal::stderr().write_all(terminal::escaped(text).as_bytes());
}

fn status(error: &ToolError) -> ExitCode {
    match error.code() {
        code::UNKNOWN_TOOL | code::INVALID_INPUT => ExitCode::from(BAD_USAGE),
        _ => ExitCode::FAILURE,
    }
}
