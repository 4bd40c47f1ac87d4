//! A program's entry among the MCP servers of a config file, whatever the file's format.

use std::path::Path;

use helve_core::ToolResult;
use helve_core::text::quote;

use super::file::{self, Change};
use super::host::Format;
use super::{Host, Launch, Place, Scope, json, refusal, toml, untouched};

const BOM: char = '\u{feff}';

/// The keys that `install` looks after. Any other key of an entry is the user's.
pub(super) struct Entry<'a> {
    pub(super) host: Host,
    pub(super) command: &'a str,
    pub(super) args: Vec<&'a str>,
    pub(super) variables: &'a [String],
}

/// Which entry of a file is meant.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    pub(super) name: &'a str,
    program: &'a Path,
}

impl Slot<'_> {
    /// Fails unless an entry with this `command` runs this program, from wherever it was then.
    pub(super) fn claim(self, command: Option<&str>) -> Result<(), String> {
        if command.is_some_and(|command| Path::new(command).file_stem() == self.program.file_stem())
        {
            return Ok(());
        }
        let name = quote(self.name);
        Err(format!("its server {name} is another program; choose another name with --name"))
    }
}

pub(super) fn install(place: &Place, format: Format, launch: &Launch) -> ToolResult<Change> {
    let before = file::read(&place.path)?;
    let after = with_entry(place, format, before.as_deref().unwrap_or_default(), launch)?;
    Ok(change(place, before, after))
}

pub(super) fn remove(place: &Place, format: Format, program: &Path) -> ToolResult<Option<Change>> {
    let Some(before) = file::read(&place.path)? else { return Ok(None) };
    let slot = Slot { name: &place.name, program };
    let after = edit(place, &before, |text| match format {
        Format::Json(section) => json::remove(text, section, slot),
        Format::Toml => toml::remove(text, slot),
    })?;
    Ok(Some(change(place, Some(before), after)))
}

pub(super) fn with_entry(
    place: &Place,
    format: Format,
    text: &str,
    launch: &Launch,
) -> ToolResult<String> {
    let entry = entry(place, launch)?;
    let slot = Slot { name: &place.name, program: Path::new(&launch.program) };
    edit(place, text, |text| match format {
        Format::Json(section) => json::set(text, section, slot, &entry),
        Format::Toml => toml::set(text, slot, &entry),
    })
}

fn change(place: &Place, before: Option<String>, after: String) -> Change {
    // Hosts go on to keep their own credentials in a user's config.
    let is_private = place.scope == Scope::User;
    Change { path: place.path.clone(), before, after: Some(after), is_private }
}

fn entry<'a>(place: &Place, launch: &'a Launch) -> ToolResult<Entry<'a>> {
    let host = place.host;
    let mut texts = [&launch.program].into_iter().chain(&launch.options).chain(&launch.directory);
    if let Some(text) = texts.find(|text| host.would_expand(text)) {
        return Err(refusal(format!(
            "{} would take the $ in {} for a variable, and its config has no way to escape one. \
             Use a name without it, or move it into a script or a file that the options name.",
            host.title(),
            quote(text),
        )));
    }
    // Cursor does not say where it starts a project's servers.
    let project =
        (host == Host::Cursor && place.scope == Scope::Project).then_some("${workspaceFolder}");
    let directory = launch.directory.as_deref().or(project);
    let mut args: Vec<_> = launch.options.iter().map(String::as_str).collect();
    args.push("serve");
    args.extend(directory.into_iter().flat_map(|directory| ["--cwd", directory]));
    Ok(Entry { host, command: &launch.program, args, variables: &launch.variables })
}

/// Runs `editor`, which gives `None` for no change, and keeps what lies outside the format.
fn edit(
    place: &Place,
    text: &str,
    editor: impl FnOnce(&str) -> Result<Option<String>, String>,
) -> ToolResult<String> {
    let body = text.trim_start_matches(BOM);
    let mark = &text[..text.len() - body.len()];
    Ok(match editor(body).map_err(|cause| untouched(&place.path, cause))? {
        Some(edited) => format!("{mark}{}", with_line_endings_of(body, &edited)),
        None => text.to_owned(),
    })
}

/// The lines before and after the edit end as they did, and those within it as the first line does.
fn with_line_endings_of(old: &str, new: &str) -> String {
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let same = |(a, b): &(&&str, &&str)| without_ending(a) == without_ending(b);
    let head = old.iter().zip(&new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let ending = if old.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let mut text = old[..head].concat();
    for line in &new[head..new.len() - tail] {
        let (content, is_ended) = without_ending(line);
        text.extend([content, if is_ended { ending } else { "" }]);
    }
    text + &old[old.len() - tail..].concat()
}

fn without_ending(line: &str) -> (&str, bool) {
    let content = line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n'));
    (content.unwrap_or(line), content.is_some())
}

/// Says where a file is malformed without showing the line, which may hold a secret.
pub(super) fn malformed(format: &str, text: &str, offset: usize, problem: &str) -> String {
    let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    format!("line {line} is not valid {format} ({}); mend it and try again", problem.trim())
}
