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

/// The same for code that may be one whole function, or a call of one, in place of a body. It is
/// that only if one of these parses.
pub(crate) fn as_functions(code: &str) -> impl Iterator<Item = String> {
    let starts = ["async ", "async(", "function ", "function(", "(async", "(function", "()"];
    let may_be = starts.iter().any(|start| after_comments(code).starts_with(start));
    // What looks like a last `;` may be in a string, so the uncut code is tried too.
    let cut = code.rsplit_once(';').filter(|(_, rest)| after_comments(rest).is_empty());
    let readings = cut.map(|(code, _)| code.trim_end_matches(';')).into_iter().chain([code]);
    readings.filter(move |_| may_be).map(|code| {
        let start = after_comments(code);
        let is_declared = start.trim_start_matches("async").trim_start().starts_with("function");
        // As an expression, a declaration would take a `(…)` after it for its arguments. As a
        // method, it parses only if nothing follows.
        let alone = start.split_once('(').filter(|_| is_declared);
        let alone = alone.map(|(_, rest)| format!("({{async m({rest}\n}})")).unwrap_or_default();
        as_body(&format!("return (f => typeof f == 'function' ? f(tools) : f)({code}\n);{alone}"))
    })
}

fn after_comments(mut code: &str) -> &str {
    loop {
        code = code.trim_start();
        let end = match code.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return code,
        };
        code = code[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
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
