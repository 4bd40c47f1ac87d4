//! Unified diffs, with or without git's headers.

use helve_core::ToolResult;

use super::{
    Action, Block, Format,
    header::Header,
    hunk::{
        Hunk, ROW_RULE, Ranges, Shortfall, Sign, is_blank, is_row, malformed, ranges, trim_blank,
    },
};

/// What `git format-patch` puts after the last hunk.
const SIGNATURE: &str = "-- ";

/// `ended` tells whether the last line has its LF.
pub(super) fn parse<'a>(lines: &[&'a str], ended: bool) -> ToolResult<Vec<Block<'a>>> {
    let (mut blocks, mut at) = (Vec::new(), 0);
    // Before the first file, and in a commit's message, anything may be written.
    let mut in_prose = true;
    while let Some(line) = lines.get(at) {
        if line.starts_with("diff --git ") || names_follow(&lines[at..]) {
            blocks.push(block(lines, &mut at, ended)?);
            in_prose = false;
            continue;
        }
        let fault = match line.trim_end() {
            line if is_binary(line) => Some(BINARY),
            line if line.starts_with("diff --cc ") || line.starts_with("diff --combined ") => {
                Some("starts the diff of a merge. Send a diff against one parent.")
            }
            line if line.starts_with("@@") => Some(
                "is a hunk that follows no file. Put `--- a/PATH` and `+++ b/PATH` before it, and \
                 start every line of a hunk with a space, - or +.",
            ),
            line if super::codex::opens(line) => Some("mixes two formats. Keep to one."),
            _ => None,
        };
        if let Some(fault) = fault {
            return Err(malformed(lines, at, fault));
        }
        in_prose |= *line == SIGNATURE
            || ["From ", "commit ", "```"].iter().any(|s| line.starts_with(s))
                && ends_diff(line, &lines[at + 1..]);
        // Passing over this would drop a change without a word.
        if !in_prose && line.starts_with(['+', '-']) {
            let stray = lines[..at].iter().rposition(|line| !is_row(line)).unwrap_or(at);
            let stray = if lines[stray].starts_with("@@") { at } else { stray };
            return Err(malformed(lines, stray, ROW_RULE));
        }
        at += 1;
    }
    Ok(blocks)
}

/// Whether a line that may start prose does, rather than being context without its space.
fn ends_diff(line: &str, rest: &[&str]) -> bool {
    match line.split(' ').nth(1) {
        Some(id) => id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => rest.first().is_none_or(|next| is_blank(next) || !is_row(next)),
    }
}

const BINARY: &str =
    "is a binary change, which cannot be applied. Leave that file out, and use a command for it.";

fn is_binary(line: &str) -> bool {
    line == "GIT binary patch" || line.starts_with("Binary files ") && line.ends_with(" differ")
}

fn names_follow(lines: &[&str]) -> bool {
    matches!(lines, [old, new, ..] if old.starts_with("--- ") && new.starts_with("+++ "))
}

/// Whether a file's names come next, and not the rows that turn `-- x` into `++ y`.
fn file_follows(lines: &[&str]) -> bool {
    names_follow(lines)
        && (lines.get(2).is_some_and(|line| line.starts_with("@@"))
            || ["--- a/", "--- /dev/null"].iter().any(|start| lines[0].starts_with(start)))
}

fn block<'a>(lines: &[&'a str], at: &mut usize, ended: bool) -> ToolResult<Block<'a>> {
    let first = *at;
    let header = Header::read(lines, at)?;
    if lines.get(*at).is_some_and(|line| is_binary(line.trim_end())) {
        return Err(malformed(lines, *at, BINARY));
    }
    let mut hunks = Vec::new();
    loop {
        *at += lines[*at..].iter().take_while(|line| is_blank(line)).count();
        let Some(line) = lines.get(*at).filter(|line| line.starts_with("@@")) else { break };
        let (ranges, rest) = (ranges(line), &lines[*at + 1..]);
        let counted = ranges.as_ref().and_then(|ranges| counted(rest, ranges, header.format()));
        let body = counted.unwrap_or_else(|| recounted(rest));
        let mut hunk =
            Hunk { start: ranges.as_ref().map(|ranges| ranges.start), ..Hunk::default() };
        hunk.fill(body);
        if hunk.rows.is_empty()
            && rest.first().is_some_and(|line| !is_row(line) && !line.starts_with("@@"))
        {
            return Err(malformed(lines, *at + 1, ROW_RULE));
        }
        let after = &rest[body.len()..];
        if let Some(ranges) = ranges.filter(|_| counted.is_none() && !diff_goes_on(after)) {
            if hunk.rows.is_empty() {
                let rule = "is followed by no rows, so the patch may be cut off. Send it whole.";
                return Err(malformed(lines, *at, rule));
            }
            hunk.shortfall = shortfall(&hunk, &ranges, after.is_empty() && !ended);
        }
        hunks.extend(Some(hunk).filter(|hunk| !hunk.rows.is_empty()));
        *at += 1 + body.len();
    }
    let block = header.into_block(hunks).map_err(|fault| malformed(lines, first, fault))?;
    if block.action == Action::Update && block.hunks.is_empty() && !block.sets_mode {
        let rule = "is followed by no hunk. Start each with `@@`. To rename a file, put `rename from \
                    OLD` and `rename to NEW` after `diff --git a/OLD b/NEW`.";
        return Err(malformed(lines, first, rule));
    }
    Ok(block)
}

/// Whether another hunk or another file comes next.
fn diff_goes_on(after: &[&str]) -> bool {
    let next = after.iter().find(|line| !is_blank(line));
    next.is_some_and(|next| ["@@", "diff ", "--- ", "Index: "].iter().any(|s| next.starts_with(s)))
}

/// Absent if the hunk has more rows than are counted, since then the counts tell nothing.
fn shortfall(hunk: &Hunk<'_>, ranges: &Ranges, mid_line: bool) -> Option<Shortfall> {
    let old = ranges.old.checked_sub(hunk.old().count())?;
    let new = hunk.rows.iter().filter(|row| row.sign != Sign::Remove).count();
    let new = ranges.new.checked_sub(new)?;
    (old > 0 || new > 0).then_some(Shortfall { old, new, mid_line })
}

/// The body, if the header's counts are right. Only they can tell rows from what looks like them.
fn counted<'a, 'b>(rest: &'b [&'a str], ranges: &Ranges, format: Format) -> Option<&'b [&'a str]> {
    let (mut old, mut new, mut length) = (ranges.old, ranges.new, 0);
    while old > 0 || new > 0 || rest.get(length).is_some_and(|line| line.starts_with("\\ ")) {
        let line = rest.get(length).filter(|line| is_row(line))?;
        old = old.checked_sub(usize::from(!line.starts_with(['+', '\\'])))?;
        new = new.checked_sub(usize::from(!line.starts_with(['-', '\\'])))?;
        length += 1;
    }
    // Counts that are too high by one take in exactly the names of the next file.
    let tail = &rest[length.saturating_sub(2)..];
    if format != Format::Git
        && length >= 2
        && names_follow(tail)
        && tail.get(2).is_some_and(|l| l.starts_with("@@"))
    {
        return None;
    }
    let after = &rest[length..];
    let after = &after[after.iter().take_while(|line| is_blank(line)).count()..];
    let ends = match after {
        [SIGNATURE, version, ..] if version.starts_with(|c: char| c.is_ascii_digit()) => true,
        [next, ..] => !is_row(next) || names_follow(after),
        [] => true,
    };
    ends.then_some(&rest[..length])
}

fn recounted<'a, 'b>(rest: &'b [&'a str]) -> &'b [&'a str] {
    let rows = (0..rest.len()).take_while(|at| is_row(rest[*at]) && !file_follows(&rest[*at..]));
    trim_blank(&rest[..rows.count()])
}
