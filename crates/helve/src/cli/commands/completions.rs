//! `completions SHELL`.
//!
//! The script is code that the user's shell runs, and a remote server may have chosen the words in
//! it. So nothing goes in that any shell gives a meaning, whatever the generator would escape.

use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction};
use clap_complete::Shell;
use helve_core::{Tool, ToolResult, Value};

use crate::cli::command::Command;
use crate::cli::help::{option, summary, with_host_flags};
use crate::cli::mapping::{Words, is_plain};
use crate::cli::{Flags, Invocation, Need};

#[derive(clap::Args)]
struct Completions {
    /// The shell to write the script for
    shell: Shell,
}

pub(super) fn command() -> Command {
    Command::new("completions", "Print a shell completion script", run)
}

async fn run(args: Completions, invocation: Invocation) -> ToolResult<ExitCode> {
    invocation.stdout().reserve();
    let toolset = invocation.toolset(Need::All).await?.current();
    let root = invocation.root();
    let words = Words::new(&toolset, |word| root.has_command(word));
    let tools = toolset.allowed(None).filter_map(|tool| {
        // The generators join the names of nested commands with `__`, and split them there again.
        let word = words.of(tool).filter(|word| !word.contains("__"))?;
        Some(subcommand(word, tool))
    });
    let mut grammar = root
        .grammar()
        .allow_external_subcommands(false)
        .external_subcommand_value_parser(None)
        .subcommands(tools);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, root.executable(), &mut script);
    invocation.print(String::from_utf8(script)?).await?;
    Ok(ExitCode::SUCCESS)
}

fn subcommand(word: String, tool: &Tool) -> clap::Command {
    let flags = Flags::of(tool);
    let mut command = clap::Command::new(word).about(inert(tool.description()));
    for flag in flags.iter() {
        let mark = if flag.is_required() { " (required)" } else { "" };
        let mut arg = option(flag).help(format!("{}{mark}", inert(flag.description())));
        let choices: Vec<_> = flag.choices().iter().filter_map(choice).collect();
        if !choices.is_empty() && !flag.is_switch() {
            arg = arg.value_parser(PossibleValuesParser::new(choices));
        }
        command = command.arg(arg).args(flag.negation().map(|negation| {
            Arg::new(format!("--{negation}")).long(negation.to_owned()).action(ArgAction::SetTrue)
        }));
    }
    // Positionals have no names to complete: they share one list of choices, or else take paths.
    if flags.positionals().next().is_some() {
        let mut arg = Arg::new("arguments").num_args(1..);
        let choices: Vec<_> =
            flags.positionals().flat_map(|flag| flag.choices()).filter_map(choice).collect();
        if !choices.is_empty() {
            arg = arg.value_parser(PossibleValuesParser::new(choices));
        }
        command = command.arg(arg);
    }
    with_host_flags(command, &flags)
}

fn choice(value: &Value) -> Option<String> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    is_plain(&text).then_some(text)
}

/// A description's summary, in letters, digits and harmless punctuation.
fn inert(description: &str) -> String {
    summary(description).chars().filter(|c| c.is_alphanumeric() || " .,-_/".contains(*c)).collect()
}
