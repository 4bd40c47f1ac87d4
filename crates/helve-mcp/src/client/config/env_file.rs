//! The file that an entry's `envFile` names.

use super::expand::is_name;

/// The `NAME=value` lines. Values are not expanded, and an error shows none.
pub(super) fn parse(text: &str) -> Result<Vec<(String, String)>, String> {
    let mut variables = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start();
        if rest.is_empty() {
            return Ok(variables);
        }
        if rest.starts_with('#') {
            rest = line(rest).1;
            continue;
        }
        let Some((name, value, after)) = assignment(rest) else {
            let number = 1 + text[..text.len() - rest.len()].matches('\n').count();
            return Err(format!("line {number} is not NAME=value, or its quotes do not match"));
        };
        variables.push((name.to_owned(), value));
        rest = after;
    }
}

fn assignment(text: &str) -> Option<(&str, String, &str)> {
    let (name, rest) = text.strip_prefix("export ").unwrap_or(text).split_once('=')?;
    let name = Some(name.trim_matches([' ', '\t'])).filter(|name| is_name(name))?;
    let (value, rest) = match rest.trim_start_matches([' ', '\t']).split_at_checked(1) {
        Some(("'", quoted)) => quoted.split_once('\'').map(|(a, b)| (a.to_owned(), b))?,
        Some(("\"", quoted)) => double_quoted(quoted)?,
        _ => {
            let (value, rest) = line(rest);
            let comment = [" #", "\t#"].iter().filter_map(|start| value.find(start)).min();
            return Some((name, value[..comment.unwrap_or(value.len())].trim().to_owned(), rest));
        }
    };
    let (tail, rest) = line(rest);
    tail.trim_start().chars().next().is_none_or(|c| c == '#').then_some((name, value, rest))
}

fn double_quoted(text: &str) -> Option<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    loop {
        match chars.next()? {
            '"' => return Some((value, chars.as_str())),
            '\\' => match chars.next()? {
                'n' => value.push('\n'),
                c @ ('"' | '\\') => value.push(c),
                c => value.extend(['\\', c]),
            },
            c => value.push(c),
        }
    }
}

fn line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}
