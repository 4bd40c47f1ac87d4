//! The grammar of all that is not a tool's own: the options, and the commands with their arguments.
//!
//! Tools are no part of it. An unknown word and the rest of the line pass through untouched, so the
//! line is understood before any toolset exists, and at a cost that does not grow with the toolset.

use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches};

use super::mapping::is_plain;
use super::options::Shared;

/// Help is wrapped to the terminal, or to this many columns if that is narrower.
pub(super) const WIDTH: usize = 100;
const HELP: &str = "help";

pub(super) struct Root {
    grammar: clap::Command,
}

impl Root {
    /// `own` has the program's name, version, description and own options.
    pub(super) fn new(own: clap::Command, commands: Vec<clap::Command>) -> Self {
        let executable = executable_name().unwrap_or_else(|| own.get_name().to_owned());
        // The program's help lists its tools, so clap must not answer that flag by itself.
        let help = help_flag().action(ArgAction::SetTrue);
        let version = Arg::new("version").short('V').long("version").action(ArgAction::Version);
        let grammar = own.next_help_heading(None).args([help, version.help("Print the version")]);
        let grammar = Shared::add_to(grammar)
            .long_about(None)
            .override_usage(format!("{executable} [OPTIONS] <TOOL | COMMAND> [ARGS]..."))
            .bin_name(executable)
            .max_term_width(WIDTH)
            .disable_help_flag(true)
            .disable_version_flag(true)
            .disable_help_subcommand(true)
            .allow_external_subcommands(true)
            .external_subcommand_value_parser(clap::value_parser!(String))
            .subcommands(commands.into_iter().map(with_help_flag));
        Self { grammar }
    }

    pub(super) fn grammar(&self) -> clap::Command {
        self.grammar.clone()
    }

    /// The name that the author gave the program.
    pub(super) fn name(&self) -> &str {
        self.grammar.get_name()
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
