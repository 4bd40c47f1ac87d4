//! Telling the caller when a limit on commands is the likely cause of what a command reports.

use std::path::PathBuf;

/// How C programs, Node and Go word a refusal, in lower case.
const REFUSALS: [&str; 7] = [
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "device or resource busy",
    "host key verification failed",
    "eacces",
    "erofs",
];
const NO_NETWORK: [&str; 8] = [
    "network is unreachable",
    "could not resolve",
    "name resolution",
    "nodename nor servname",
    "connection refused",
    "connect to server",
    "enetunreach",
    "eai_again",
];
/// The shell's exit code for a file that may not be run, which the sandbox does not decide.
const NOT_EXECUTABLE: i32 = 126;
/// How many undone changes or withheld variables are named.
const MAX_NAMED: usize = 3;

/// What was kept from one command.
#[derive(Default)]
pub(crate) struct Limits {
    pub(crate) is_sandboxed: bool,
    pub(crate) is_offline: bool,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) withheld: Vec<String>,
    pub(crate) without_login: Vec<String>,
    pub(crate) undone: Vec<String>,
}

impl Limits {
    /// `output` is the end of each stream.
    pub(crate) fn note(
        &self,
        command: &str,
        code: Option<i32>,
        output: [String; 2],
    ) -> Option<String> {
        let failed = code != Some(0);
        // In a list of commands, one may fail and the last succeed.
        let said = output[usize::from(!failed)..].join("\n");
        let lower = said.to_lowercase();
        let mut sentences = Vec::new();
        if !self.undone.is_empty() {
            sentences.push("The sandbox protects files that run later outside it.".to_owned());
            sentences.extend(self.undone.iter().take(MAX_NAMED).cloned());
            if let more @ 1.. = self.undone.len().saturating_sub(MAX_NAMED) {
                sentences.push(format!("{more} more paths were affected."));
            }
            sentences.push(
                "If git tracks a file that is gone, the user can bring it back with git restore."
                    .to_owned(),
            );
            sentences.push("The user can allow this with --no-sandbox.".to_owned());
        }
        let is_refused =
            code != Some(NOT_EXECUTABLE) && REFUSALS.iter().any(|words| lower.contains(words));
        if self.is_offline && (is_refused || NO_NETWORK.iter().any(|words| lower.contains(words))) {
            sentences.push("The sandbox has no network, because of --no-network.".to_owned());
        }
        let words = || command.split(['/', ' ', '\n', ';', '"', '\'']);
        let is_named = |store: &PathBuf| {
            let name = store.file_name().unwrap_or_default().to_string_lossy();
            said.contains(&*store.to_string_lossy())
                || failed && name.starts_with('.') && words().any(|word| word == name)
        };
        if self.is_sandboxed && (is_refused || self.hidden.iter().any(is_named)) {
            sentences.push(
                "The sandbox is the likely cause: it hides credentials, protects git's hooks and \
                 config and hosts' configs, and allows writes only in the workspace, $TMPDIR and \
                 package caches. The user can open a folder with --add-dir DIR, or lift it with \
                 --no-sandbox."
                    .to_owned(),
            );
        }
        if failed && !self.without_login.is_empty() {
            let names = self.without_login.join(",");
            sentences.push(format!(
                "The login is withheld from the URL in {names}; if it is needed, the user can give \
                 --env-pass {names}."
            ));
        }
        let is_missed = |name: &&String| {
            failed
                && !self.without_login.contains(name)
                && (said.contains(*name) || command.contains(*name))
        };
        let missed: Vec<_> = self.withheld.iter().filter(is_missed).take(MAX_NAMED).collect();
        sentences.extend(missed.iter().map(|name| {
            format!("{name} is withheld as a credential; the user can give --env-pass {name}.")
        }));
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}
