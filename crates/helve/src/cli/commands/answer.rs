//! `answer TARGET [--strict] [--defer-loading]`.

use std::process::ExitCode;

use helve_core::{Limits, ToolResult, Value};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::call::attach_terminal;
use super::request::read_stdin;
use crate::cli::command::Command;
use crate::cli::output::usage_error;
use crate::cli::progress::Progress;
use crate::cli::{Invocation, Need};
use crate::providers::{Provider, Reply, Target};

#[derive(clap::Args)]
struct Answer {
    /// Whose calls to read: openai, openai-chat, anthropic, gemini, gemini-openapi or bedrock
    target: Target,
    /// The tools were exported with --strict
    #[arg(long)]
    strict: bool,
    /// The tools were exported with --defer-loading
    #[arg(long)]
    defer_loading: bool,
    /// The output is JSON with or without this
    #[arg(long, hide = true)]
    json: bool,
}

pub(super) fn command() -> Command {
    Command::new("answer", "Run a model's tool calls from standard input; print the results", run)
}

async fn run(answer: Answer, invocation: Invocation) -> ToolResult<ExitCode> {
    invocation.stdout().reserve();
    let toolset = invocation.toolset(Need::All).await?.current();
    let input = read_stdin(&invocation, toolset.limits().message_bytes).await?;
    let is_batch = input.trim_start().starts_with('[');
    let calls = split(&input, is_batch, toolset.limits())?;

    let provider = Provider::new(answer.target, &toolset)
        .strict(answer.strict)
        .defer_loading(answer.defer_loading);
    let progress = Progress::default();
    let attend = attach_terminal(&invocation, &progress);
    let replies = provider.answer_raw(&calls, move |_, call| attend(call)).await;
    progress.clear();

    for (number, reply) in (1..).zip(&replies) {
        match reply.outcome().error().filter(|_| !reply.is_addressed()) {
            Some(error) if is_batch => {
                invocation.warn(&format!("call {number}: {}", error.message()));
            }
            Some(error) => return Err(error.clone()),
            None => {}
        }
    }
    let mut results = replies.into_iter().map(Reply::into_result);
    let printed: Value =
        if is_batch { results.collect() } else { results.next().unwrap_or_default() };
    invocation.print(printed.to_string()).await?;
    Ok(ExitCode::SUCCESS)
}

fn split<'a>(input: &'a str, is_batch: bool, limits: &Limits) -> ToolResult<Vec<&'a RawValue>> {
    let malformed = |error| {
        usage_error(format!(
            "standard input must be a tool call, or an array of them, as JSON: {error}."
        ))
    };
    if !is_batch {
        return Ok(vec![serde_json::from_str(input).map_err(malformed)?]);
    }
    // Counted first, which takes no memory.
    let calls: Vec<IgnoredAny> = serde_json::from_str(input).map_err(malformed)?;
    // Every result is held until the last is there.
    let most = limits.running.saturating_add(limits.waiting);
    if calls.len() > most {
        return Err(usage_error(format!(
            "standard input has {} calls, and at most {most} may run or wait \
             (HELVE_RUNNING_LIMIT and HELVE_WAITING_LIMIT). None was run.",
            calls.len()
        )));
    }
    serde_json::from_str(input).map_err(malformed)
}
