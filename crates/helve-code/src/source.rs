//! A script's text, as models really write it.

/// The file name that the engine gives the script in a stack trace.
pub(crate) const FILE: &str = "script";

/// The code without a Markdown fence around it. Every line keeps its number.
pub(crate) fn unfenced(code: &str) -> String {
    let code = code.trim_start_matches('\u{feff}');
    let start = code.trim_start();
    let inside = start.strip_prefix("```").and_then(|rest| {
        let rest = rest.trim_end().strip_suffix("```")?.trim_matches('`');
        Some(rest.find('\n').map_or(rest, |end| &rest[end..]))
    });
    inside.map_or_else(
        || code.to_owned(),
        |inside| [&code[..code.len() - start.len()], inside].concat(),
    )
}

/// The source of the async function that has `code` as its body.
pub(crate) fn as_body(code: &str) -> String {
    format!("async function () {{{code}\n}}")
}

/// The same for code that may be a whole function, or a call of one, in place of a body.
pub(crate) fn as_function(code: &str) -> Option<String> {
    let mut lines = code.lines().map(str::trim_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with("//"))?;
    let starts = ["async ", "async(", "function ", "function(", "(async", "(function", "()"];
    starts.iter().any(|start| first.starts_with(start)).then(|| {
        let code = code.trim_end().trim_end_matches(';');
        as_body(&format!("return (f => typeof f == 'function' ? f(tools) : f)({code}\n)"))
    })
}

/// The innermost line of the script in a stack trace: its number and its text.
pub(crate) fn line_in<'a>(code: &'a str, stack: &str) -> Option<(usize, &'a str)> {
    let (_, place) = stack.split_once(&format!("{FILE}:"))?;
    let number: usize = place.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    // What is left open is found only at the end of the function around the code.
    (1..).zip(code.trim_end().lines()).take(number).last()
}

/// Whether a line that does not parse looks like TypeScript.
pub(crate) fn looks_typed(line: &str) -> bool {
    let line = line.trim_start();
    let declared = ["const ", "let ", "var "].iter().find_map(|word| line.strip_prefix(word));
    let is_name = |c: char| c.is_alphanumeric() || "_$ ".contains(c);
    let marks =
        [": string", ": number", ": boolean", ": any", ": unknown", "): ", " as ", ">(", "!."];
    declared.is_some_and(|rest| rest.trim_start_matches(is_name).starts_with(':'))
        || ["interface ", "type ", "enum "].iter().any(|word| line.starts_with(word))
        || marks.iter().any(|mark| line.contains(mark))
}
