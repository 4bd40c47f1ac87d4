//! What an author hands to [`main`](super::main).

use std::fmt;
use std::process::ExitCode;

use clap::builder::{Resettable, StyledStr};
use helve_core::text::quote;
use helve_core::{ToolError, ToolResult, Toolset, ToolsetBuilder, ToolsetHandle, code};
use helve_mcp::Server;

use super::command::Command;
use super::invocation::{Factory, Invocation, Serving};
use super::reserved::RESERVED;
use super::root::{Root, executable_name};
#[cfg(feature = "http")]
use crate::http::Guard;

/// A command-line program: a factory of tools, with the author's own options and commands.
///
/// A [`ToolsetBuilder`], a [`Toolset`] and a [`ToolsetHandle`] each convert into a program that has
/// no options or commands of its own. The [module's page](super) has an example.
pub struct Program {
    pub(super) name: String,
    pub(super) version: Option<String>,
    description: Option<String>,
    add_options: fn(clap::Command) -> clap::Command,
    pub(super) factory: Factory,
    pub(super) serving: Serving,
    pub(super) commands: Vec<Command>,
    pub(super) self_commands: Vec<Command>,
}

impl Program {
    /// A program whose tools come from `factory`, given the options `O` (`()` for none).
    ///
    /// The factory runs at most once, and only when a command asks for tools. If it fails, so does
    /// the command: with status 2 if the error's code is `invalid_input`, otherwise with 1.
    /// `--help` still prints all but the tools.
    pub fn new<O, F, T>(
        name: impl Into<String>,
        factory: impl FnOnce(O, Invocation) -> F + Send + 'static,
    ) -> Self
    where
        O: clap::Args,
        F: Future<Output = ToolResult<T>> + Send + 'static,
        T: IntoToolset,
    {
        Self {
            name: name.into(),
            version: None,
            description: None,
            add_options: O::augment_args,
            factory: Box::new(|invocation| {
                let making = invocation.options().map(|options| factory(options, invocation));
                Box::pin(async { making?.await?.into_toolset() })
            }),
            serving: Serving::default(),
            commands: Vec::new(),
            self_commands: Vec::new(),
        }
    }

    /// What `--version` prints after the name.
    #[must_use]
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// The text at the top of `--help`. Without one, the toolset's description stands there.
    #[must_use]
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = Some(description.into());
        self
    }

    /// Changes the MCP server that `serve` runs, as by adding resources and prompts to it.
    ///
    /// `change` runs after the factory, for `serve`, `self resources` and `self prompts`.
    /// Several apply in order.
    #[must_use]
    pub fn mcp(mut self, change: impl FnOnce(Server) -> Server + Send + 'static) -> Self {
        self.serving.mcp.push(Box::new(change));
        self
    }

    /// Changes who may call under `serve --http`, as with [`Guard::authenticate`].
    ///
    /// `change` runs before the factory. The operator's options, such as `--allow-host`, are added
    /// to its result. None of them replaces or lifts its authentication.
    #[cfg(feature = "http")]
    #[must_use]
    pub fn guard(
        mut self,
        change: impl FnOnce(Guard, &Invocation) -> ToolResult<Guard> + Send + 'static,
    ) -> Self {
        self.serving.guard.push(Box::new(change));
        self
    }

    /// The status with which `serve --http` answers a tool's error of this code.
    ///
    /// `serve --http` does not start if [`Http::status`](crate::http::Http::status) refuses it.
    #[cfg(feature = "http")]
    #[must_use]
    pub fn http_status(mut self, code: impl Into<String>, status: u16) -> Self {
        self.serving.statuses.push((code.into(), status));
        self
    }

    /// Adds a command with the arguments `A` (`()` for none).
    ///
    /// No toolset is built unless the command calls [`Invocation::toolset`]. It wins a clash with a
    /// tool's subcommand, and may not take a built-in command's name. After Ctrl-C it has a second
    /// to act on [`Invocation::cancellation`], and is then dropped.
    #[must_use]
    pub fn command<A, F>(
        mut self,
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl FnOnce(A, Invocation) -> F + Send + 'static,
    ) -> Self
    where
        A: clap::Args,
        F: Future<Output = ToolResult<ExitCode>> + Send + 'static,
    {
        self.commands.push(Command::new(name, description, |args, invocation: Invocation| {
            let running = run(args, invocation.clone());
            async move { invocation.unless_overdue(running).await? }
        }));
        self
    }

    /// Adds a [command](Self::command) under `self`, where it takes no name from a tool.
    #[must_use]
    pub fn self_command<A, F>(
        self,
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl FnOnce(A, Invocation) -> F + Send + 'static,
    ) -> Self
    where
        A: clap::Args,
        F: Future<Output = ToolResult<ExitCode>> + Send + 'static,
    {
        let mut program = self.command(name, description, run);
        program.self_commands.extend(program.commands.pop());
        program
    }

    /// The grammar of this program's options and commands, which follow `built_in`.
    pub(super) fn root(&self, built_in: &[Command]) -> ToolResult<Root> {
        for (index, command) in self.commands.iter().enumerate() {
            let name = command.name();
            if RESERVED.contains(&name) || self.commands[..index].iter().any(|c| c.name() == name) {
                let message = format!("the command name {} is taken; choose another.", quote(name));
                return Err(ToolError::new(code::FAILED, message));
            }
        }
        let own = (self.add_options)(clap::Command::new(self.name.clone()))
            .about(Resettable::from(self.description.clone().map(StyledStr::from)))
            .version(self.version.clone().unwrap_or_else(|| "(no version)".to_owned()));
        Ok(Root::new(own, built_in.iter().chain(&self.commands).map(Command::grammar).collect()))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("name", &self.name).finish_non_exhaustive()
    }
}

impl From<ToolsetHandle> for Program {
    fn from(handle: ToolsetHandle) -> Self {
        let toolset = handle.current();
        let mut program = Self::new(toolset.name(), |(), _| async { Ok(handle) });
        program.version = toolset.version().map(str::to_owned);
        program
    }
}

impl From<Toolset> for Program {
    fn from(toolset: Toolset) -> Self {
        ToolsetHandle::from(toolset).into()
    }
}

impl From<ToolsetBuilder> for Program {
    fn from(builder: ToolsetBuilder) -> Self {
        match builder.into_toolset() {
            Ok(handle) => handle.into(),
            Err(error) => {
                let name = executable_name().unwrap_or_else(|| "program".to_owned());
                Self::new(name, |(), _| async { Err::<Toolset, _>(error) })
            }
        }
    }
}

/// What a factory may return: a [`ToolsetBuilder`], a [`Toolset`], or a [`ToolsetHandle`] whose
/// replacements `serve` passes on.
pub trait IntoToolset {
    /// Builds the toolset if that remains to be done.
    ///
    /// # Errors
    /// The mistakes of its definitions.
    fn into_toolset(self) -> ToolResult<ToolsetHandle>;
}

impl IntoToolset for ToolsetHandle {
    fn into_toolset(self) -> ToolResult<ToolsetHandle> {
        Ok(self)
    }
}

impl IntoToolset for Toolset {
    fn into_toolset(self) -> ToolResult<ToolsetHandle> {
        Ok(self.into())
    }
}

impl IntoToolset for ToolsetBuilder {
    fn into_toolset(self) -> ToolResult<ToolsetHandle> {
        self.build()
            .map_err(|error| ToolError::new(code::FAILED, error.to_string()))?
            .into_toolset()
    }
}
