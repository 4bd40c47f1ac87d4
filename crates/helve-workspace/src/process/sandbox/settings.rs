//! Files of settings, one to a line, among which there may be a credential.

use std::{fs::File, io::Read, path::Path};

use helve_core::__private::{holds_credential, names_credential};

/// Far more than any such file has.
const MAX_BYTES: u64 = 1 << 20;

/// The text of a regular file.
pub(super) fn read(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub(super) fn has_credential(text: &str) -> bool {
    text.lines().any(is_credential)
}

/// The same for a shell's script, where a value is often a variable or a command.
pub(super) fn script_has_credential(text: &str) -> bool {
    text.lines().any(|line| {
        // fish has `set -x NAME value`.
        let mut words = line.split_whitespace().filter(|word| !word.starts_with('-'));
        let is_set = match (words.next(), words.next(), words.next()) {
            (Some("set"), Some(name), Some(value)) if !value.starts_with('(') => {
                holds_credential(&format!("{name}={value}"))
            }
            _ => false,
        };
        is_set || holds_credential(line)
    })
}

/// The other settings. A URL stays without its login, so that a private registry is never
/// exchanged for the public one.
pub(super) fn without_credentials(text: &str) -> String {
    let kept = text.lines().filter_map(|line| {
        if !is_credential(line) {
            return Some(format!("{line}\n"));
        }
        let (start, rest) = line.split_once("://")?;
        let line = format!("{start}://{}\n", rest.rsplit_once('@')?.1);
        (!is_credential(&line)).then_some(line)
    });
    kept.collect()
}

/// It reads `name=value`, `<name>value` and `name: value`.
fn is_credential(line: &str) -> bool {
    let pair = ['=', '>', ':'].into_iter().find_map(|separator| line.split_once(separator));
    let Some((name, value)) = pair else { return false };
    let value = value.trim_matches([' ', '\t', '\r', '\n', '"', '\'', ',']);
    let is_literal = !value.starts_with("${") && !["", "true", "false"].contains(&value);
    is_literal && (names_credential(name) || holds_credential(value))
}
