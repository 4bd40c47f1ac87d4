//! The rules of one ignore file.
//!
//! Gitoxide parses and matches them as git does. Git tries every rule on every path; here a rule
//! is tried only on a path that holds a piece of its plain text, so long files cost little.

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;
use gix_glob::{Pattern, pattern::Case, wildmatch::Mode};

const MAX_RULES: usize = 100_000;
/// Gitoxide gives up on a rule with more `*`, and each `**` can double the cost of a match.
const MAX_STARS: usize = 48;
const MAX_DOUBLE_STARS: usize = 8;
/// So few rules are quicker to try than to look up.
const FEW_RULES: usize = 16;
const KEY_BYTES: usize = 32;

pub(super) struct IgnoreFile {
    rules: Vec<Pattern>,
    /// Finds the keys in a path, and has for each key the indexes of its rules, ascending.
    keyed: Option<(AhoCorasick, Vec<Vec<usize>>)>,
    /// The indexes of the rules that are tried on every path, ascending.
    unkeyed: Vec<usize>,
}

impl IgnoreFile {
    /// Parses `text`, and tells `left_out` of the rules that are over a limit.
    pub(super) fn parse(text: &[u8], left_out: impl Fn(String)) -> Self {
        let (mut rules, mut costly) = (Vec::new(), Vec::new());
        for (count, (rule, line, _)) in gix_ignore::parse(text, false).enumerate() {
            if count == MAX_RULES {
                left_out(format!("its rules from line {line} on; the limit is {MAX_RULES}"));
                break;
            }
            let stars = rule.text.split(|byte| *byte != b'*').filter(|run| !run.is_empty());
            let double_stars = stars.clone().filter(|run| run.len() > 1).count();
            if stars.count() > MAX_STARS || double_stars > MAX_DOUBLE_STARS {
                costly.push(line);
            } else {
                rules.push(rule);
            }
        }
        if let Some(line) = costly.first() {
            left_out(format!("rules with too many `*`: {}, from line {line}", costly.len()));
        }

        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for (index, rule) in rules.iter().enumerate() {
            by_key.entry(key(&rule.text)).or_default().push(index);
        }
        let keyless = by_key.remove(&[][..]).unwrap_or_default();
        let finder = (rules.len() > FEW_RULES).then(|| AhoCorasick::new(by_key.keys()).ok());
        let keyed = finder.flatten().map(|finder| (finder, by_key.into_values().collect()));
        let unkeyed = if keyed.is_some() { keyless } else { (0..rules.len()).collect() };
        Self { rules, keyed, unkeyed }
    }

    /// What the last rule that matches says: whether `path` is ignored. The path has `/` between
    /// its names, and starts at the directory that the rules are for.
    pub(super) fn ignores(&self, path: &[u8], is_dir: bool) -> Option<bool> {
        let name = memchr::memrchr(b'/', path).map(|slash| slash + 1);
        let mut last = None;
        let mut try_rules = |indexes: &[usize]| {
            let mut later = indexes.iter().copied().rev().take_while(|index| Some(*index) > last);
            let found = later.find(|index| {
                let (case, mode) = (Case::Sensitive, Mode::NO_MATCH_SLASH_LITERAL);
                let rule = &self.rules[*index];
                rule.matches_repo_relative_path(path.into(), name, Some(is_dir), case, mode)
            });
            last = found.or(last);
        };
        try_rules(&self.unkeyed);
        if let Some((finder, indexes)) = &self.keyed {
            finder.find_overlapping_iter(path).for_each(|key| try_rules(&indexes[key.pattern()]));
        }
        last.map(|index| !self.rules[index].is_negative())
    }
}

/// Bytes that are in every path that `rule` matches. There may be none.
fn key(rule: &[u8]) -> &[u8] {
    let before_classes = rule.split(|byte| b"[\\".contains(byte)).next().unwrap_or_default();
    let end = rule.rsplit(|byte| b"*?[]\\".contains(byte)).next();
    let runs = before_classes.split(|byte| b"*?".contains(byte)).chain(end);
    // The slash of `**/` may match nothing.
    let runs = runs.map(|run| run.strip_prefix(b"/").unwrap_or(run));
    let longest = runs.max_by_key(|run| run.len()).unwrap_or_default();
    &longest[longest.len().saturating_sub(KEY_BYTES)..]
}
