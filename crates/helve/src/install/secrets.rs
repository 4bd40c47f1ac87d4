//! Keeping credentials out of the options that are written down. No error here shows a value.

use clap::{Arg, ValueHint};
use helve_core::ToolResult;

use super::refusal;

/// How the name of a credential ends, less its case and punctuation.
const ENDINGS: [&str; 8] =
    ["header", "headers", "token", "password", "passwd", "secret", "apikey", "accesskey"];
/// A shorter value turns up in options by chance.
const MIN_SECRET_BYTES: usize = 8;

pub(super) fn refuse_credential(grammar: &clap::Command, arg: &Arg, value: &str) -> ToolResult<()> {
    let name = arg.get_long().unwrap_or(arg.get_id().as_str());
    let is_text = matches!(arg.get_value_hint(), ValueHint::Unknown | ValueHint::Other)
        && arg.get_possible_values().is_empty();
    let cause = if is_text && names_credential(name) {
        "may hold a secret"
    } else if has_password(value) {
        "has a password in a URL"
    } else if sets_credential(value) {
        "seems to hold a secret"
    } else {
        return Ok(());
    };
    let has = |long| grammar.get_arguments().any(|arg| arg.get_long() == Some(long));
    let advice = if has("config") && has("url") {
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
             file. Leave it out: the host passes the variable on."
        )));
    }
    Ok(())
}

fn names_credential(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let letters = letters.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// On HTTP, a user's name with no password is a token.
fn has_password(text: &str) -> bool {
    text.match_indices("://").any(|(at, separator)| {
        let authority = text[at + separator.len()..].split(['/', '?', '#', ' ']).next();
        let before = text[..at].to_ascii_lowercase();
        let is_http = before.ends_with("http") || before.ends_with("https");
        let user = authority.and_then(|authority| authority.rsplit_once('@'));
        user.is_some_and(|(user, _)| is_http || user.contains(':'))
    })
}

/// As `--token X`, `Bearer X` and `API_KEY=X` do in a command, and `?token=X` in a URL.
fn sets_credential(text: &str) -> bool {
    let words: Vec<_> = text.split([' ', '\t', '?', '&']).filter(|word| !word.is_empty()).collect();
    words.iter().enumerate().any(|(index, word)| match word.rsplit_once('=') {
        Some((names, _)) => names.split('=').any(names_credential),
        None => {
            let has_value = words.get(index + 1).is_some_and(|next| !next.starts_with('-'));
            let is_flag = word.starts_with("--") && names_credential(word);
            has_value && (is_flag || word.ends_with("Bearer"))
        }
    })
}
