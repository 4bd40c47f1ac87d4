//! Which variables a command inherits.

use std::ffi::OsString;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use helve_core::{
    __private::{is_credential, stand_in_for},
    Toolset,
    text::quote,
};
use helve_io::process::{SYSTEM_VARIABLES, variable_key};

/// What passes any list of allowed names, since few commands work without it.
const BASICS: [&str; 7] = ["PATH", "HOME", "USER", "LANG", "LC_*", "TZ", "TMPDIR"];

#[derive(Debug)]
pub(crate) struct EnvFilter {
    allow: Option<GlobSet>,
    deny: GlobSet,
    pass: GlobSet,
}

/// The variables of this process, sorted out for one command.
#[derive(Default)]
pub(crate) struct Inherited {
    pub(crate) vars: Vec<(OsString, OsString)>,
    /// The names of those that are left out only because they look like credentials.
    pub(crate) withheld: Vec<String>,
    /// Those of `withheld` that are in `vars` all the same, as URLs without their logins.
    pub(crate) without_login: Vec<String>,
}

impl EnvFilter {
    pub(crate) fn new(
        allow: Option<&[String]>,
        deny: &[String],
        pass: &[String],
    ) -> Result<Self, String> {
        // To allow a credential by its whole name is to mean it.
        let named = allow.into_iter().flatten().filter(|glob| !glob.contains(['*', '?', '[', '{']));
        let pass = compile("BASH_ENV_PASS", pass.iter().chain(named).map(String::as_str))?;
        let basics = BASICS.iter().chain(SYSTEM_VARIABLES).copied();
        let allow = allow
            .map(|allow| compile("BASH_ENV_ALLOW", allow.iter().map(String::as_str).chain(basics)));
        let deny = compile("BASH_ENV_DENY", deny.iter().map(String::as_str))?;
        Ok(Self { allow: allow.transpose()?, deny, pass })
    }

    /// Whether commands get this variable, even if it is a credential.
    pub(crate) fn passes(&self, name: &str) -> bool {
        self.pass.is_match(name) && !self.deny.is_match(name)
    }

    /// What a command called through `toolset` may see.
    pub(crate) fn inherited(&self, toolset: &Toolset) -> Inherited {
        let mut inherited = Inherited::default();
        for (key, value) in std::env::vars_os() {
            let name = key.to_string_lossy();
            let is_passed = self.passes(&name);
            let is_allowed = !is_helves_own(&variable_key(&name))
                && !toolset
                    .secret_names()
                    .any(|secret| variable_key(secret) == variable_key(&name))
                && !self.deny.is_match(&*name)
                && (is_passed || self.allow.as_ref().is_none_or(|allow| allow.is_match(&*name)));
            if !is_allowed {
                continue;
            }
            if is_passed || !is_credential(&name, &value.to_string_lossy()) {
                inherited.vars.push((key, value));
                continue;
            }
            // With no value at all, a program would ask the public index, or go round its proxy.
            let bare = value.to_str().and_then(without_logins);
            let bare = bare.filter(|bare| !is_credential(&name, bare));
            inherited.without_login.extend(bare.is_some().then(|| name.to_string()));
            let value = bare.as_deref().or(stand_in_for(&name));
            inherited.vars.extend(value.map(|value| (key.clone(), value.into())));
            inherited.withheld.push(name.into_owned());
        }
        inherited
    }
}

/// The text without its URLs' logins. `None` if another `@` leaves in doubt where a login ends.
fn without_logins(text: &str) -> Option<String> {
    let mut parts = text.split("://");
    let mut bare = parts.next()?.to_owned();
    for part in parts {
        let authority = part.split(['/', '?', '#', ' ']).next()?;
        bare += "://";
        bare += &part[authority.rfind('@').map_or(0, |at| at + 1)..];
    }
    (!bare.contains('@')).then_some(bare)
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
