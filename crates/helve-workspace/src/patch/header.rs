//! What comes before a file's hunks in a unified diff: its names, and git's extended headers.

use helve_core::ToolResult;

use super::{
    Action, Block, Format, Mode,
    hunk::{Hunk, Sign, malformed},
    names::has_shape,
};

#[derive(Default)]
pub(super) struct Header {
    git: bool,
    old: Option<String>,
    new: Option<String>,
    /// The names after `---` and `+++`, unless git's headers have told what they stand for.
    written: [Option<String>; 2],
    created: bool,
    deleted: bool,
    /// The names came from `rename` or `copy` lines, which have no prefix and no doubt.
    settled: bool,
    copied: bool,
    /// Which sides are dated 1970, as `diff -N` dates a file that is absent.
    epoch: [bool; 2],
    mode: Option<Mode>,
    sets_mode: bool,
}

type Fault = &'static str;

impl Header {
    pub(super) fn read(lines: &[&str], at: &mut usize) -> ToolResult<Self> {
        let mut header = Self::default();
        if let Some(names) = lines[*at].strip_prefix("diff --git ") {
            header.git = true;
            header.old = shared_name(names.trim_end_matches('\r'));
            header.new.clone_from(&header.old);
            *at += 1;
            while let Some(line) = lines.get(*at)
                && header.extend(line).map_err(|fault| malformed(lines, *at, fault))?
            {
                *at += 1;
            }
        }
        if let [old, new, ..] = lines[*at..]
            && let (Some(old), Some(new)) = (old.strip_prefix("--- "), new.strip_prefix("+++ "))
        {
            for (side, text) in [old, new].into_iter().enumerate() {
                header.name(side, text).map_err(|fault| malformed(lines, *at, fault))?;
                *at += 1;
            }
        }
        Ok(header)
    }

    pub(super) fn format(&self) -> Format {
        if self.git { Format::Git } else { Format::Unified }
    }

    /// Takes a line if it is one of git's extended headers.
    fn extend(&mut self, line: &str) -> Result<bool, Fault> {
        let line = line.trim_end_matches('\r');
        let after = |starts: &[&str]| starts.iter().find_map(|start| line.strip_prefix(start));
        if let Some(text) = after(&["new file mode ", "new mode "]) {
            (self.mode, self.sets_mode) = (Some(mode(text)?), true);
            self.created |= line.starts_with("new file");
        } else if let Some(text) = after(&["deleted file mode "]) {
            (self.mode, self.deleted) = (Some(mode(text)?), true);
        } else if let Some(text) = after(&["index "]) {
            let mentioned = text.split_whitespace().nth(1).map(mode).transpose()?;
            self.mode = self.mode.or(mentioned);
        } else if let Some(text) = after(&["rename from ", "copy from "]) {
            (self.old, self.settled) = (Some(unquote(text)?), true);
            self.copied = line.starts_with("copy");
        } else if let Some(text) = after(&["rename to ", "copy to "]) {
            self.new = Some(unquote(text)?);
        } else {
            return Ok(after(&["old mode ", "similarity index ", "dissimilarity index "]).is_some());
        }
        Ok(true)
    }

    /// Takes the text after `---` (side 0) or `+++` (side 1).
    fn name(&mut self, side: usize, text: &str) -> Result<(), Fault> {
        let (name, date) = text.split_once('\t').unwrap_or_else(|| split_date(text.trim_end()));
        let name = unquote(name)?;
        self.epoch[side] = date.starts_with("1970-01-01 ") || date.starts_with("1969-12-31 ");
        let (known, absent) = match side {
            0 => (&mut self.old, &mut self.created),
            _ => (&mut self.new, &mut self.deleted),
        };
        let bare = name.split_once('/').map(|(_, bare)| bare);
        if name == "/dev/null" {
            *absent = true;
        } else if known.is_none()
            || !self.settled && ![Some(&*name), bare].contains(&known.as_deref())
        {
            let prefixed = name.starts_with("a/") || name.starts_with("b/");
            *known = Some(bare.filter(|_| prefixed).unwrap_or(&name).to_owned());
            self.written[side] = Some(name).filter(|_| !self.settled);
        }
        Ok(())
    }

    pub(super) fn into_block(self, hunks: Vec<Hunk<'_>>) -> Result<Block<'_>, Fault> {
        let format = self.format();
        let only = |sign| {
            !hunks.is_empty() && hunks.iter().flat_map(|h| &h.rows).all(|row| row.sign == sign)
        };
        let created = self.created || self.epoch[0] && !self.epoch[1] && only(Sign::Add);
        let deleted = self.deleted || self.epoch[1] && !self.epoch[0] && only(Sign::Remove);
        let [old, new] = [self.old, self.new].map(|name| name.filter(|name| !name.is_empty()));
        let (action, path) = match (created, deleted, old, new) {
            (true, false, _, Some(new)) => (Action::Add, new),
            (false, true, Some(old), _) => (Action::Delete, old),
            (false, false, Some(from), Some(new)) if self.copied => (Action::Copy { from }, new),
            (false, false, Some(from), Some(new)) if self.settled && from != new => {
                (Action::Rename { from }, new)
            }
            (false, false, Some(_), Some(new)) => (Action::Update, new),
            _ => return Err("does not name a file. Give `--- a/PATH` and `+++ b/PATH`."),
        };
        let Self { written: names, mode, sets_mode, .. } = self;
        Ok(Block { action, path, names, mode, sets_mode, format, hunks })
    }
}

/// A name and the time after it, where a space stands for the tab between them. The time is written
/// as `2024-01-02 03:04:05 +0000` or as `Tue Jan  2 03:04:05 2024`.
fn split_date(text: &str) -> (&str, &str) {
    /// More than any time takes.
    const MAX_DATE_BYTES: usize = 64;
    let is_date = |date: &str| {
        let rest = match date.split_at_checked(8) {
            Some((words, rest)) if has_shape(words, "aaa aaa ") => rest,
            _ if date.get(..10).is_some_and(|day| has_shape(day, "0000-00-00")) => date,
            _ => return false,
        };
        let rest = rest.trim_end_matches(|c: char| c.is_ascii_uppercase());
        rest.contains(':') && rest.chars().all(|c| c.is_ascii_digit() || " :.+-T".contains(c))
    };
    let mut spaces = text.match_indices(' ').map(|(at, _)| at);
    let at = spaces.find(|at| text.len() - at < MAX_DATE_BYTES && is_date(&text[at + 1..]));
    at.map_or((text, ""), |at| (text[..at].trim_end(), &text[at + 1..]))
}

fn mode(text: &str) -> Result<Mode, Fault> {
    match u32::from_str_radix(text.trim(), 8) {
        Ok(0o120000) => Ok(Mode::Symlink),
        Ok(0o160000) => Err("is about a submodule. Leave it out, and use git for it."),
        Ok(mode) if mode >> 9 == 0o100 && mode & 0o100 != 0 => Ok(Mode::Executable),
        Ok(mode) if mode >> 9 == 0o100 => Ok(Mode::Regular),
        _ => Err("has an unknown mode. Use 100644, 100755 or 120000."),
    }
}

/// The path that `diff --git` gives twice. It may hold spaces, so only the middle can divide them.
fn shared_name(names: &str) -> Option<String> {
    let (old, new) = names.split_at_checked(names.len() / 2)?;
    let (old, new) = (unquote(old).ok()?, unquote(new.strip_prefix(' ')?).ok()?);
    if old == new {
        return Some(old);
    }
    let (old, new) = (old.split_once('/')?.1, new.split_once('/')?.1);
    (old == new).then(|| old.to_owned())
}

/// Undoes the C quoting that git gives to unusual names.
fn unquote(text: &str) -> Result<String, Fault> {
    const BROKEN: Fault = "has a quoted path with a broken escape.";
    let Some(quoted) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return Ok(text.to_owned());
    };
    let (mut bytes, mut name) = (quoted.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            name.push(byte);
            continue;
        }
        name.push(match bytes.next().ok_or(BROKEN)? {
            first @ b'0'..=b'3' => {
                (0..2).try_fold(first - b'0', |value, _| match bytes.next() {
                    Some(digit @ b'0'..=b'7') => Ok(value << 3 | (digit - b'0')),
                    _ => Err(BROKEN),
                })?
            }
            literal @ (b'"' | b'\\') => literal,
            letter => 7 + b"abtnvfr".iter().position(|known| *known == letter).ok_or(BROKEN)? as u8,
        });
    }
    String::from_utf8(name)
        .map_err(|_| "has a path that is not UTF-8. Use a command for that file.")
}
