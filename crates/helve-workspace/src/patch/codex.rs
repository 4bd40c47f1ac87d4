//! The Codex format: `*** Begin Patch`, a header for each file, and `*** End Patch`.

use helve_core::{ToolError, ToolResult, code::INVALID_INPUT};

use super::{
    Action, Block, Format,
    hunk::{Hunk, ROW_RULE, is_blank, is_row, malformed, ranges, trim_blank},
};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
/// Each line that a chunk names may take a search of the whole file, and a call is cancelled only
/// between chunks.
const MAX_LOCATORS: usize = 32;

pub(super) fn opens(line: &str) -> bool {
    line.trim() == BEGIN || header(line).is_some()
}

fn header(line: &str) -> Option<(Action, &str)> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let action = match verb {
        "Add" => Action::Add,
        "Delete" => Action::Delete,
        "Update" => Action::Update,
        _ => return None,
    };
    Some((action, path.trim()))
}

/// Reads from `at`, a line that [`opens`] a patch. Text around the envelope is passed over.
pub(super) fn parse<'a>(lines: &[&'a str], mut at: usize) -> ToolResult<Vec<Block<'a>>> {
    let (mut blocks, mut inside) = (Vec::new(), false);
    while let Some(line) = lines.get(at) {
        if let Some((action, path)) = header(if inside { line.trim_start() } else { line }) {
            blocks.push(block(lines, &mut at, action, path)?);
            inside = true;
            continue;
        }
        match line.trim() {
            BEGIN => inside = true,
            END => inside = false,
            "" => {}
            _ if inside && line.starts_with("***") => {
                let rule = "is not a header. Use `*** Add File: PATH`, `*** Update File: PATH` or \
                            `*** Delete File: PATH`.";
                return Err(malformed(lines, at, rule));
            }
            _ if inside || line.starts_with(['+', '@']) => {
                return Err(malformed(lines, at, ROW_RULE));
            }
            _ => {}
        }
        at += 1;
    }
    if inside {
        let message = format!("The patch has no `{END}`, so it may be cut off. Send it whole.");
        return Err(ToolError::new(INVALID_INPUT, message));
    }
    Ok(blocks)
}

fn block<'a>(
    lines: &[&'a str],
    at: &mut usize,
    action: Action,
    path: &str,
) -> ToolResult<Block<'a>> {
    let first = *at;
    *at += 1;
    let (format, names, hunks) = (Format::Codex, [None, None], Vec::new());
    let indent = &lines[first][..lines[first].len() - lines[first].trim_start().len()];
    let mut block =
        Block { action, path: path.into(), names, mode: None, sets_mode: false, format, hunks };
    match block.action {
        Action::Add => {
            let start = *at;
            let body = body(lines, at, |at| is_marker(lines[at].trim_start()));
            let body =
                &body[..body.iter().rposition(|l| !l.trim().is_empty()).map_or(0, |l| l + 1)];
            if let Some(bad) = body.iter().position(|line| line.starts_with([' ', '-'])) {
                return Err(malformed(
                    lines,
                    start + bad,
                    "is in a new file, so must start with +.",
                ));
            }
            let body: Vec<_> = body.iter().map(|l| if is_blank(l) { "+" } else { l }).collect();
            let mut hunk = Hunk::default();
            hunk.fill(&body);
            block.hunks.push(hunk);
        }
        Action::Update => {
            if let Some(to) =
                lines.get(*at).and_then(|line| line.trim_start().strip_prefix("*** Move to:"))
            {
                let from = std::mem::replace(&mut block.path, to.trim().into());
                block.action = Action::Rename { from };
                *at += 1;
            }
            block.hunks = chunks(lines, at, indent)?;
            let strays = lines.get(*at).is_some_and(|line| !line.trim_start().starts_with("***"));
            if block.hunks.is_empty() && block.action == Action::Update && !strays {
                return Err(malformed(lines, first, "is followed by no change."));
            }
        }
        _ => {}
    }
    if block.path.is_empty() || block.source().is_empty() {
        return Err(malformed(lines, first, "lacks a path."));
    }
    Ok(block)
}

/// Whether a line ends the block before it.
fn is_marker(line: &str) -> bool {
    line.trim_end() == END || header(line).is_some()
}

/// `indent` is that of the block's header.
fn chunks<'a>(lines: &[&'a str], at: &mut usize, indent: &str) -> ToolResult<Vec<Hunk<'a>>> {
    // An indented marker is context, as in a file about patches, unless it stands as the header
    // does or nothing else can end the patch.
    let is_end = |at: usize| {
        lines[at].strip_prefix(indent).is_some_and(is_marker)
            || lines[at].trim() == END && lines[at + 1..].iter().all(|line| line.trim() != END)
    };
    let mut hunks = Vec::new();
    loop {
        *at += lines[*at..].iter().take_while(|line| line.trim().is_empty()).count();
        let (start, mut hunk) = (*at, Hunk::default());
        while let Some(rest) = lines.get(*at).and_then(|line| line.strip_prefix("@@")) {
            match ranges(lines[*at]) {
                Some(ranges) => hunk.start = Some(ranges.start),
                None => {
                    let locator = rest.strip_prefix(' ').unwrap_or(rest).trim_end();
                    let locator = locator.strip_suffix("@@").unwrap_or(locator).trim_end();
                    hunk.locators.extend(Some(locator).filter(|l| !matches!(*l, "" | "...")));
                }
            }
            if hunk.locators.len() > MAX_LOCATORS {
                let rule = format!(
                    "is over the limit of {MAX_LOCATORS} `@@` lines in a row. Keep the last few."
                );
                return Err(malformed(lines, *at, &rule));
            }
            *at += 1;
        }
        let body = body(lines, at, is_end);
        hunk.fill(if trim_blank(body).is_empty() { &[] } else { body });
        if lines.get(*at).is_some_and(|line| line.trim_end() == "*** End of File") {
            hunk.at_end = true;
            *at += 1;
        }
        if *at == start {
            return Ok(hunks);
        }
        if !hunk.rows.is_empty() {
            hunks.push(hunk);
        }
    }
}

fn body<'a, 'b>(
    lines: &'b [&'a str],
    at: &mut usize,
    is_end: impl Fn(usize) -> bool,
) -> &'b [&'a str] {
    let start = *at;
    *at += (start..lines.len()).take_while(|at| is_row(lines[*at]) && !is_end(*at)).count();
    &lines[start..*at]
}
