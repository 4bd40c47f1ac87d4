//! Keeping credentials out of the options that are written down. No error here shows a value.

use std::path::Path;

use clap::{Arg, ValueHint};
use helve_core::__private::{holds_credential, is_credential, names_credential};
use helve_core::ToolResult;

use super::error::refusal;

/// A shorter value turns up in options by chance.
const MIN_SECRET_BYTES: usize = 8;
/// A variable that only looks like a credential may hold a word, such as `postgres`.
const MIN_UNDECLARED_BYTES: usize = 16;

pub(super) fn refuse_credential(grammar: &clap::Command, arg: &Arg, value: &str) -> ToolResult<()> {
    let name = arg.get_long().unwrap_or(arg.get_id().as_str());
    let is_text = matches!(arg.get_value_hint(), ValueHint::Unknown | ValueHint::Other)
        && arg.get_possible_values().is_empty();
    let cause = if is_text && names_credential(&format!("--{name}")) {
        "may hold a secret"
    } else if holds_credential(value) {
        "seems to hold a secret"
    } else {
        return Ok(());
    };
    let has = |long| grammar.get_arguments().any(|arg| arg.get_long() == Some(long));
    let advice = if arg.get_id() == "helve-store" {
        "Put the URL in HELVE_STORE, which the host then passes on."
    } else if has("config") && has("url") {
        "Put the server in a file for --config, with a variable for the secret, as in \
         \"headers\": {\"Authorization\": \"Bearer ${TOKEN}\"}. Then run: --config FILE install \
         HOST --env TOKEN"
    } else {
        "Give it to the program in a variable, and name that with --env NAME."
    };
    Err(refusal(format!("--{name} {cause}, which install never writes to a file. {advice}")))
}

pub(super) fn refuse_value_of(secret: &str, options: &[String]) -> ToolResult<()> {
    let value = std::env::var(secret).unwrap_or_default();
    if value.len() >= MIN_SECRET_BYTES && options.iter().any(|option| option.contains(&value)) {
        return Err(refusal(format!(
            "an option holds the value of the secret {secret}, which install never writes to a \
             file. Leave it out, and have the host pass the variable on with --env {secret}."
        )));
    }
    Ok(())
}

/// The shell may have put a variable's value where no name gives it away.
pub(super) fn refuse_inherited(options: &[String]) -> ToolResult<()> {
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        if value.len() >= MIN_UNDECLARED_BYTES
            && !Path::new(&*value).is_absolute()
            && is_credential(&name, &value)
        {
            refuse_value_of(&name, options)?;
        }
    }
    Ok(())
}
