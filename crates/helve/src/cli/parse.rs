//! Reading the process's arguments by the root grammar, and wording what is wrong with them.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::ArgMatches;
use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use helve_core::ToolResult;
use helve_core::text::quote;

use super::output::{self, Stdout, usage_error};
use super::root::Root;
use super::{absent, help};

pub(super) enum Parsed {
    Matches(ArgMatches),
    /// Help, the version or a usage error has been printed.
    Answered(ExitCode),
}

pub(super) fn parse(root: &Root, args: &[OsString]) -> ToolResult<Parsed> {
    let mut error = match root.grammar().try_get_matches_from(args) {
        Ok(matches) => return Ok(Parsed::Matches(matches)),
        Err(error) => error,
    };
    if !error.use_stderr() {
        return answer(&error.render());
    }
    let lenient = root.grammar().ignore_errors(true).try_get_matches_from(args);
    if lenient.as_ref().is_ok_and(Root::wants_help) {
        let reason = "an option is missing or wrong. Run without --help to see which.";
        return answer(&help::program_page(root, Err(reason)));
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
        && flag.strip_prefix("--").is_some_and(|long| root.has_option(long))
    {
        let tip = format!("{flag} goes before the command").into();
        error.remove(ContextKind::SuggestedArg);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip]));
    }
    output::complain(&error.render());
    Ok(Parsed::Answered(ExitCode::from(output::BAD_USAGE)))
}

fn answer(page: &StyledStr) -> ToolResult<Parsed> {
    let stdout = Stdout::default();
    stdout.write(stdout.style(page))?;
    Ok(Parsed::Answered(ExitCode::SUCCESS))
}
