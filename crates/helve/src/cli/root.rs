//! The grammar of all that is not a tool's own: the options, and the commands with their arguments.
//!
//! Tools are no part of it. An unknown word and the rest of the line pass through untouched, so the
//! line is understood before any toolset exists, and at a cost that does not grow with the toolset.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::builder::{Resettable, StyledStr};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Args};
use helve_core::text::quote;
use helve_core::{ToolError, ToolResult, code};

use super::commands::{Command, RESERVED};
use super::mapping::is_plain;
use super::options::Shared;
use super::output::{self, Stdout, usage_error};
use super::{Program, absent, help};

const HELP: &str = "help";

pub(super) struct Root {
    grammar: clap::Command,
}

pub(super) enum Parsed {
    Matches(ArgMatches),
    /// Help, the version or a usage error has been printed.
    Answered(ExitCode),
}

impl Root {
    pub(super) fn new(program: &Program, built_in: &[Command]) -> ToolResult<Self> {
        for (index, command) in program.commands.iter().enumerate() {
            let name = command.name();
            if RESERVED.contains(&name)
                || program.commands[..index].iter().any(|c| c.name() == name)
            {
                let message = format!("the command name {} is taken; choose another.", quote(name));
                return Err(ToolError::new(code::FAILED, message));
            }
        }
        let executable = executable_name().unwrap_or_else(|| program.name.clone());
        // The program's help lists its tools, so clap must not answer that flag by itself.
        let help = help_flag().action(ArgAction::SetTrue);
        let version = Arg::new("version").short('V').long("version").action(ArgAction::Version);
        let grammar = (program.add_options)(clap::Command::new(program.name.clone()))
            .next_help_heading(None)
            .args([help, version.help("Print the version")]);
        let commands = built_in.iter().chain(&program.commands).map(Command::grammar);
        let grammar = Shared::augment_args(grammar)
            .about(Resettable::from(program.description.clone().map(StyledStr::from)))
            .long_about(None)
            .version(program.version.clone().unwrap_or_else(|| "(no version)".to_owned()))
            .override_usage(format!("{executable} [OPTIONS] <TOOL | COMMAND> [ARGS]..."))
            .bin_name(executable)
            .max_term_width(help::WIDTH)
            .disable_help_flag(true)
            .disable_version_flag(true)
            .disable_help_subcommand(true)
            .allow_external_subcommands(true)
            .external_subcommand_value_parser(clap::value_parser!(String))
            .subcommands(commands.map(with_help_flag));
        Ok(Self { grammar })
    }

    pub(super) fn grammar(&self) -> clap::Command {
        self.grammar.clone()
    }

    /// The word that the user types to start this program.
    pub(super) fn executable(&self) -> &str {
        self.grammar.get_bin_name().unwrap_or(self.grammar.get_name())
    }

    /// Whether a command has this name, which no tool's subcommand may then have.
    pub(super) fn has_command(&self, word: &str) -> bool {
        self.grammar.find_subcommand(word).is_some()
    }

    /// Whether `--LONG` is one of the options that go before the command.
    pub(super) fn has_option(&self, long: &str) -> bool {
        self.grammar.get_arguments().any(|arg| arg.get_long() == Some(long))
    }

    pub(super) fn wants_help(matches: &ArgMatches) -> bool {
        matches!(matches.try_get_one(HELP), Ok(Some(&true)))
    }

    pub(super) fn parse(&self, args: &[OsString]) -> ToolResult<Parsed> {
        let mut error = match self.grammar().try_get_matches_from(args) {
            Ok(matches) => return Ok(Parsed::Matches(matches)),
            Err(error) => error,
        };
        if !error.use_stderr() {
            return answer(&error.render());
        }
        let lenient = self.grammar().ignore_errors(true).try_get_matches_from(args);
        if lenient.as_ref().is_ok_and(Self::wants_help) {
            let reason = "an option is missing or wrong. Run without --help to see which.";
            return answer(&help::program_page(self, Err(reason)));
        }
        if let Some(command) = lenient.as_ref().ok().and_then(ArgMatches::subcommand_name)
            && let Some(refusal) = absent::argument(command, &error)
        {
            return Err(refusal);
        }
        if error.kind() == ErrorKind::InvalidUtf8
            && let Some(arg) = args.iter().skip(1).rfind(|arg| arg.to_str().is_none())
        {
            let shown = quote(&arg.to_string_lossy());
            return Err(usage_error(format!("the argument {shown} is not valid UTF-8.")));
        }
        if let Some(ContextValue::String(flag)) = error.get(ContextKind::InvalidArg)
            && error.kind() == ErrorKind::UnknownArgument
            && flag.strip_prefix("--").is_some_and(|long| self.has_option(long))
        {
            let tip = format!("{flag} goes before the command").into();
            error.remove(ContextKind::SuggestedArg);
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip]));
        }
        output::complain(&error.render());
        Ok(Parsed::Answered(ExitCode::from(output::BAD_USAGE)))
    }
}

fn answer(page: &StyledStr) -> ToolResult<Parsed> {
    let stdout = Stdout::default();
    stdout.write(stdout.style(page))?;
    Ok(Parsed::Answered(ExitCode::SUCCESS))
}

pub(super) fn help_flag() -> Arg {
    Arg::new(HELP).short('h').long("help").action(ArgAction::Help).help("Print help")
}

/// Turning off the root's help flag turns off every subcommand's too; this gives them back.
fn with_help_flag(command: clap::Command) -> clap::Command {
    command.arg(help_flag()).mut_subcommands(with_help_flag)
}

/// The name that this process was started by, if it is safe to put in a completion script.
pub(super) fn executable_name() -> Option<String> {
    let path = std::env::args_os().next()?;
    let name = Path::new(&path).file_name()?.to_str()?;
    let name = name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(name);
    is_plain(name).then(|| name.to_owned())
}
