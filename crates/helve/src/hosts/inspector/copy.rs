//! A call as a command for a POSIX shell, and as an example for `#[tool]`.

use helve_core::text::escape_hidden;
use helve_core::{Value, code};

use super::journal::{Kind, Row};

/// `None` for arguments that were never JSON.
pub(super) fn shell(program: &[String], row: &Row, arguments: &Value) -> Option<String> {
    let (command, rest): (&[&str], Vec<String>) = match row.kind {
        Kind::Tool if is_unread(row, arguments) => return None,
        Kind::Tool => (&["call"], vec![escape_hidden(&arguments.to_string())]),
        Kind::Resource => (&["self", "resources"], Vec::new()),
        Kind::Prompt => {
            let pair = |(key, value): (&String, &Value)| match value.as_str() {
                Some(text) => format!("{key}={text}"),
                None => format!("{key}={value}"),
            };
            (&["self", "prompts"], arguments.as_object()?.iter().map(pair).collect())
        }
    };
    let operands = || [&row.name].into_iter().chain(&rest).map(String::as_str);
    let separator = operands().any(|word| word.starts_with('-')).then_some("--");
    let words = program.iter().map(String::as_str).chain(command.iter().copied());
    let line: Vec<_> = words.chain(separator).chain(operands()).map(quoted).collect();
    // Options name files from here, and the workspace is here unless one names another.
    let folder = std::env::current_dir().ok();
    let enter = folder.map(|folder| format!("cd {} && ", quoted(&folder.to_string_lossy())));
    Some(enter.unwrap_or_default() + &line.join(" "))
}

fn is_unread(row: &Row, arguments: &Value) -> bool {
    arguments.is_null() && row.code.is_some()
}

fn quoted(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// The key and its value, to be put in the tool's attribute.
pub(super) fn example(row: &Row, arguments: &Value) -> Option<String> {
    /// These say nothing against the arguments.
    const NO_VERDICT: [&str; 12] = [
        code::ABORTED,
        code::BUDGET_EXCEEDED,
        code::BUSY,
        code::DENIED,
        code::INPUT_REQUIRED,
        code::INTERNAL,
        code::INVALID_OUTPUT,
        code::MISSING_SECRET,
        code::OUTPUT_LIMIT,
        code::TIMEOUT,
        code::UNAVAILABLE,
        code::UNKNOWN_TOOL,
    ];
    let is_rejected = row.code.as_deref().is_some_and(|code| !NO_VERDICT.contains(&code));
    let claim = if is_rejected { "rejects" } else { "accepts" };
    (row.kind == Kind::Tool && arguments.is_object())
        .then(|| format!("{claim} = {}", rust(arguments)))
}

/// As `json!` reads it: with Rust's escapes, and a type for an integer that is no `i32`.
fn rust(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(", ");
    match value {
        Value::String(text) => format!("{text:?}"),
        Value::Array(items) => format!("[{}]", list(items.iter().map(rust).collect())),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{key:?}: {}", rust(value)));
            format!("{{{}}}", list(fields.collect()))
        }
        Value::Number(number) => match number.as_i64() {
            Some(small) if i32::try_from(small).is_ok() => small.to_string(),
            Some(large) => format!("{large}_i64"),
            None if number.is_u64() => format!("{number}_u64"),
            None => number.to_string(),
        },
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use helve_core::json;

    use super::*;

    #[test]
    fn an_example_is_spelled_as_the_macro_reads_it() {
        macro_rules! same {
            ($($json:tt)*) => {
                assert_eq!(rust(&json!($($json)*)).replace(' ', ""), stringify!($($json)*).replace([' ', '\n'], ""));
            };
        }
        same!({"a\"": ["\u{8}\n", -1, 0.5, null], "b": 5000000000_i64, "c": 18446744073709551615_u64});
    }
}
