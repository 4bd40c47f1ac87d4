//! Which variables a command inherits.

use std::ffi::OsString;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use helve_core::{Toolset, text::quote};

/// What passes any list of allowed names, since few commands work without it.
const BASICS: [&str; 7] = ["PATH", "HOME", "USER", "LANG", "LC_*", "TZ", "TMPDIR"];

#[derive(Debug)]
pub(crate) struct EnvFilter {
    allow: Option<GlobSet>,
    deny: GlobSet,
}

impl EnvFilter {
    pub(crate) fn new(allow: Option<&[String]>, deny: &[String]) -> Result<Self, String> {
        let allow = allow
            .map(|allow| compile("BASH_ENV_ALLOW", allow.iter().map(String::as_str).chain(BASICS)));
        let deny = compile("BASH_ENV_DENY", deny.iter().map(String::as_str))?;
        Ok(Self { allow: allow.transpose()?, deny })
    }

    /// The variables of this process that a command called through `toolset` may see.
    pub(crate) fn inherited(&self, toolset: &Toolset) -> Vec<(OsString, OsString)> {
        let passes = |name: &str| {
            !is_helves_own(name)
                && !toolset.secret_names().any(|secret| secret == name)
                && !self.deny.is_match(name)
                && self.allow.as_ref().is_none_or(|allow| allow.is_match(name))
        };
        std::env::vars_os().filter(|(name, _)| passes(&name.to_string_lossy())).collect()
    }
}

/// The whole prefix is withheld, so that a key which Helve gains later cannot be forgotten here.
fn is_helves_own(name: &str) -> bool {
    name.starts_with("HELVE_") && name != "HELVE_SESSION_ID"
}

fn compile<'a>(setting: &str, patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let glob = GlobBuilder::new(pattern).case_insensitive(true).build().map_err(|error| {
            format!("{setting} has the bad pattern {}: {}.", quote(pattern), error.kind())
        })?;
        set.add(glob);
    }
    set.build().map_err(|error| format!("{setting} cannot be used: {error}."))
}
