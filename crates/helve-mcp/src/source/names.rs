//! The names of imported tools.
//!
//! A tool is `PREFIX` + its own name where that is legal and surely its own. Any other gets a
//! suffix that is computed from the server's name and its own, and from nothing else. So a name
//! does not move to another tool because a server is down or has changed its list.

use std::collections::HashSet;

use super::Remote;

/// MCP's limit on a name.
const MAX_NAME: usize = 128;
/// Leaves half of a name to the tool.
const MAX_PREFIX: usize = 64;
/// `_` and eight hexadecimal digits.
const SUFFIX: usize = 9;

/// `SERVER_`, in MCP's grammar.
pub(super) fn prefix(server: &str) -> String {
    legalize(server).take(MAX_PREFIX - 1).chain(['_']).collect()
}

/// The name with no suffix, if the tool `tool` of `remotes[index]` may have it.
pub(super) fn plain(remotes: &[&Remote], index: usize, tool: &str) -> Option<String> {
    let name = format!("{}{tool}", remotes[index].name_prefix());
    let is_legal = !tool.is_empty() && name.len() <= MAX_NAME && tool.chars().all(is_legal);
    // `a_b_c` belongs to the server `a_b` and not to `a`, and `a_b` comes before `a b`.
    let claim = |index: usize| {
        let (remote, prefix) = (remotes[index], remotes[index].name_prefix());
        let is_exact = prefix.strip_suffix('_') == Some(&remote.name);
        let place = if prefix.is_empty() { 0 } else { remotes.len() - index };
        name.starts_with(prefix).then_some((prefix.len(), is_exact, place))
    };
    let is_own = (0..remotes.len()).all(|other| claim(other) <= claim(index));
    (is_legal && is_own).then_some(name)
}

/// A name with a suffix, that is not among `taken`.
pub(super) fn suffixed(remote: &Remote, tool: &str, taken: &HashSet<String>) -> String {
    let whole = remote.name_prefix().chars().chain(legalize(tool));
    let stem: String = whole.take(MAX_NAME - SUFFIX).collect();
    // FNV-1a. People keep these names in scripts and policies, so the function must never change.
    let bytes = remote.name.bytes().chain([0]).chain(tool.bytes());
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

fn legalize(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|c| if is_legal(c) { c } else { '_' })
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}
