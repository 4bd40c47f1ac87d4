//! The commands, a file each. To add one, write its `command()` and name it in [`built_in`].

mod call;
mod check;
mod completions;
mod list;
mod request;
mod serve;
pub(super) mod tool;

use std::process::ExitCode;

use clap::ArgMatches;
use helve_core::ToolResult;

use super::Invocation;
use super::invocation::from_matches;
use super::program::Task;

/// The names that no tool's subcommand and no author's command may take. The list is frozen, since
/// a new name would take one away from somebody: later commands go under `self`.
pub(super) const RESERVED: [&str; 12] = [
    "call",
    "check",
    "list",
    "serve",
    "export",
    "answer",
    "lint",
    "test",
    "prompt",
    "install",
    "completions",
    "self",
];

/// In the order that help shows them.
pub(super) fn built_in() -> Vec<Command> {
    vec![
        call::command(),
        check::command(),
        list::command(),
        serve::command(),
        completions::command(),
    ]
}

type Action = Box<dyn FnOnce(&ArgMatches, Invocation) -> Task<ToolResult<ExitCode>> + Send>;

/// A built-in command, or an author's own.
pub(super) struct Command {
    grammar: clap::Command,
    action: Action,
}

impl Command {
    pub(super) fn new<A, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl FnOnce(A, Invocation) -> F + Send + 'static,
    ) -> Self
    where
        A: clap::Args,
        F: Future<Output = ToolResult<ExitCode>> + Send + 'static,
    {
        let grammar = A::augment_args(clap::Command::new(name.into()));
        Self {
            grammar: grammar.about(description.into()).long_about(None),
            action: Box::new(|matches, invocation| {
                let running = from_matches(matches).map(|args| run(args, invocation));
                Box::pin(async { running?.await })
            }),
        }
    }

    pub(super) fn name(&self) -> &str {
        self.grammar.get_name()
    }

    pub(super) fn grammar(&self) -> clap::Command {
        self.grammar.clone()
    }

    pub(super) fn run(
        self,
        matches: &ArgMatches,
        invocation: Invocation,
    ) -> Task<ToolResult<ExitCode>> {
        (self.action)(matches, invocation)
    }
}
