//! The names of tools from a source.
//!
//! A tool is `PREFIX` + its own name where that is legal and surely its own. Any other gets a
//! suffix that is computed from the source's name and its own, and from nothing else. So a name
//! does not move to another tool because a source is down or has changed its list.

use std::collections::HashSet;

use super::member::Member;
use crate::Tool;

/// MCP's limit on a name.
const MAX_NAME: usize = 128;
/// Leaves half of a name to the tool.
const MAX_PREFIX: usize = 64;
/// `_` and eight hexadecimal digits.
const SUFFIX: usize = 9;

/// The name that a tool came with, where no toolset could hold it under that.
struct OwnName(String);

/// Makes tools that somebody else named fit for a toolset. A name that is not legal gives way to
/// one with a suffix, which is made from the name of the `source` and the tool's own.
pub fn with_legal_names(source: &str, mut tools: Vec<Tool>) -> Vec<Tool> {
    let mut taken: HashSet<_> = tools.iter().map(|tool| tool.name().to_owned()).collect();
    for tool in tools.iter_mut().filter(|tool| !is_legal(tool.name())) {
        let name = suffixed(source, "", tool.name(), &taken);
        *tool = tool.edit(|edit| edit.renamed(&name).extension(OwnName(tool.name().to_owned())));
        taken.insert(name);
    }
    tools
}

/// What the tool's source calls it.
pub(super) fn own(tool: &Tool) -> &str {
    tool.extension().map_or(tool.name(), |OwnName(name)| name)
}

/// The tool under `name`, which is its own from here on.
pub(super) fn rename(tool: &Tool, name: &str) -> Tool {
    if own(tool) == name {
        return tool.clone();
    }
    tool.edit(|edit| edit.renamed(name).extension(OwnName(name.to_owned())))
}

/// `SOURCE_` in MCP's grammar, or nothing.
pub(super) fn prefix(member: &Member) -> String {
    if !member.has_prefix {
        return String::new();
    }
    legalize(&member.name).take(MAX_PREFIX - 1).chain(['_']).collect()
}

/// The name with no suffix, if the tool `own` of `members[index]` may have it.
pub(super) fn plain(
    members: &[Member],
    prefixes: &[String],
    index: usize,
    own: &str,
) -> Option<String> {
    let name = format!("{}{own}", prefixes[index]);
    // `a_b_c` belongs to the source `a_b` and not to `a`, and `a_b` comes before `a b`.
    let claim = |index: usize| {
        let (member, prefix) = (&members[index], &prefixes[index]);
        let is_exact = prefix.strip_suffix('_') == Some(&member.name);
        let place = if prefix.is_empty() { 0 } else { members.len() - index };
        let may_claim = member.source.is_ok() && name.starts_with(prefix);
        may_claim.then_some((prefix.len(), is_exact, place))
    };
    let is_own = (0..members.len()).all(|other| claim(other) <= claim(index));
    (is_legal(own) && name.len() <= MAX_NAME && is_own).then_some(name)
}

/// A name with a suffix, that is not among `taken`.
pub(super) fn suffixed(source: &str, prefix: &str, own: &str, taken: &HashSet<String>) -> String {
    let stem: String = prefix.chars().chain(legalize(own)).take(MAX_NAME - SUFFIX).collect();
    // FNV-1a. People keep these names in scripts and policies, so the function must never change.
    let bytes = source.bytes().chain([0]).chain(own.bytes());
    let mut hash = bytes
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    loop {
        let name = format!("{stem}_{hash:08x}");
        if !taken.contains(&name) {
            return name;
        }
        hash = hash.wrapping_add(1);
    }
}

fn is_legal(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && legalize(name).eq(name.chars())
}

fn legalize(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' })
}
