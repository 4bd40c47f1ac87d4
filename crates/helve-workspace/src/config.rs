//! The settings of a workspace: gathered from code, arguments and variables, and checked once.

use std::{
    ffi::{OsStr, OsString},
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use helve_core::text::quote;

use crate::{
    Sandbox, Workspace,
    fs::{Root, Seen},
    process::{Commands, EnvFilter},
};

/// What every tool of one workspace shares.
#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) root: Root,
    pub(crate) seen: Seen,
    pub(crate) read_only: bool,
    pub(crate) allow_outside_workspace: bool,
    pub(crate) max_output_bytes: usize,
    pub(crate) max_file_bytes: u64,
    pub(crate) bash_timeout: Duration,
    pub(crate) bash_timeout_max: Duration,
    pub(crate) commands: Commands,
    pub(crate) global_ignore_file: Option<PathBuf>,
}

/// Why a [`Workspace`] could not be built: every problem, one a line.
#[derive(Debug, Clone)]
pub struct ConfigError {
    problems: Vec<String>,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.join("\n"))
    }
}

impl std::error::Error for ConfigError {}

/// Gathers the settings of a [`Workspace`].
///
/// Methods and [flags](Self::args) beat [variables](Self::env), in whatever order they are given.
/// A builder with no root at all takes the current directory, unless that is `/` or the home
/// directory.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct WorkspaceBuilder {
    root: Option<PathBuf>,
    read_only: Option<bool>,
    allow_outside_workspace: Option<bool>,
    max_output_bytes: Option<usize>,
    max_file_bytes: Option<u64>,
    bash_timeout: Option<Duration>,
    bash_timeout_max: Option<Duration>,
    max_spill_bytes: Option<u64>,
    sandbox: Option<bool>,
    env_allow: Option<Vec<String>>,
    env_allow_variable: Option<Vec<String>>,
    env_deny: Vec<String>,
    global_ignore_file: Option<PathBuf>,
    problems: Vec<String>,
}

impl WorkspaceBuilder {
    /// The directory that the tools work in (`WORKSPACE_ROOT`). A leading `~` is expanded.
    pub fn root(mut self, root: impl Into<PathBuf>) -> Self {
        self.root = Some(root.into());
        self
    }

    /// Offer only the tools that change nothing (`READ_ONLY`).
    pub fn read_only(mut self, yes: bool) -> Self {
        self.read_only = Some(yes);
        self
    }

    /// Let paths lead out of the root (`ALLOW_OUTSIDE_WORKSPACE`).
    pub fn allow_outside_workspace(mut self, yes: bool) -> Self {
        self.allow_outside_workspace = Some(yes);
        self
    }

    /// The most text in one result (`MAX_OUTPUT_BYTES`): 131,072 by default, at least 1,024.
    pub fn max_output_bytes(mut self, bytes: usize) -> Self {
        self.max_output_bytes = Some(bytes);
        self
    }

    /// The largest file that is hashed or held in memory (`MAX_FILE_BYTES`): 20,000,000 by
    /// default, at least 1,024. Larger ones can still be read and searched.
    pub fn max_file_bytes(mut self, bytes: u64) -> Self {
        self.max_file_bytes = Some(bytes);
        self
    }

    /// How long a command may run unless its call says otherwise (`BASH_TIMEOUT_MS`): two minutes
    /// by default.
    pub fn bash_timeout(mut self, timeout: Duration) -> Self {
        self.bash_timeout = Some(timeout);
        self
    }

    /// The longest timeout that a call may ask for (`BASH_TIMEOUT_MAX_MS`): ten minutes by default.
    pub fn bash_timeout_max(mut self, timeout: Duration) -> Self {
        self.bash_timeout_max = Some(timeout);
        self
    }

    /// The most of one stream of a command that is saved in `.helve/` (`MAX_SPILL_BYTES`): 64 MiB
    /// by default, at least 1,024.
    pub fn max_spill_bytes(mut self, bytes: u64) -> Self {
        self.max_spill_bytes = Some(bytes);
        self
    }

    /// Run commands in a [`Sandbox`] (`BASH_SANDBOX`). Building fails if it cannot be enforced.
    pub fn sandbox(mut self, yes: bool) -> Self {
        self.sandbox = Some(yes);
        self
    }

    /// Let commands inherit only the variables that match a glob given here (`BASH_ENV_ALLOW`),
    /// and basic ones such as `PATH`. Commas separate globs, and case is ignored.
    pub fn env_allow(mut self, globs: impl AsRef<str>) -> Self {
        self.env_allow.get_or_insert_default().extend(list(globs.as_ref()));
        self
    }

    /// Keep the variables that match these globs from commands, even if they are allowed. It adds
    /// to `BASH_ENV_DENY`. Commas separate globs, and case is ignored.
    pub fn env_deny(mut self, globs: impl AsRef<str>) -> Self {
        self.env_deny.extend(list(globs.as_ref()));
        self
    }

    /// A file of ignore rules to use in place of git's global one (`core.excludesFile`).
    pub fn global_ignore_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.global_ignore_file = Some(path.into());
        self
    }

    /// Takes settings from variables, such as [`std::env::vars_os`]. Unrelated ones are ignored.
    pub fn env<K, V>(mut self, vars: impl IntoIterator<Item = (K, V)>) -> Self
    where
        K: AsRef<OsStr>,
        V: AsRef<OsStr>,
    {
        for (name, value) in vars {
            let (name, value) = (name.as_ref().to_string_lossy(), value.as_ref());
            let text = value.to_string_lossy();
            let text = text.trim();
            let millis = || number(text).map(Duration::from_millis);
            let taken = match &*name {
                // An empty variable counts as unset. For a boolean, that is the same as off.
                _ if text.is_empty() => Ok(()),
                "WORKSPACE_ROOT" => fill(&mut self.root, Ok(value.into())),
                "READ_ONLY" => fill(&mut self.read_only, boolean(text)),
                "ALLOW_OUTSIDE_WORKSPACE" => fill(&mut self.allow_outside_workspace, boolean(text)),
                "MAX_OUTPUT_BYTES" => fill(&mut self.max_output_bytes, number(text)),
                "MAX_FILE_BYTES" => fill(&mut self.max_file_bytes, number(text)),
                "BASH_TIMEOUT_MS" => fill(&mut self.bash_timeout, millis()),
                "BASH_TIMEOUT_MAX_MS" => fill(&mut self.bash_timeout_max, millis()),
                "MAX_SPILL_BYTES" => fill(&mut self.max_spill_bytes, number(text)),
                "BASH_SANDBOX" => fill(&mut self.sandbox, boolean(text)),
                "BASH_ENV_ALLOW" => fill(&mut self.env_allow_variable, Ok(list(text))),
                "BASH_ENV_DENY" => {
                    self.env_deny.extend(list(text));
                    Ok(())
                }
                _ => Ok(()),
            };
            if let Err(expected) = taken {
                self.problems.push(format!("{name} must be {expected}, not {}.", quote(text)));
            }
        }
        self
    }

    /// Takes `--workspace DIR`, `--read-only`, `--allow-outside-workspace`, `--sandbox`,
    /// `--env-allow GLOBS` and `--env-deny GLOBS` from arguments (without the program's name).
    /// Anything else is a problem, so a mistyped `--read-only` cannot go unnoticed.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let mut args = args.into_iter().map(Into::<OsString>::into);
        while let Some(arg) = args.next() {
            let text = arg.to_str().unwrap_or_default();
            let (flag, joined) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
            match (flag, joined) {
                ("--read-only", None) => self.read_only = Some(true),
                ("--allow-outside-workspace", None) => self.allow_outside_workspace = Some(true),
                ("--sandbox", None) => self.sandbox = Some(true),
                ("--workspace" | "--env-allow" | "--env-deny", _) => {
                    match (flag, joined.map(OsString::from).or_else(|| args.next())) {
                        ("--workspace", Some(root)) => self.root = Some(root.into()),
                        ("--workspace", None) => {
                            self.problems.push("--workspace needs a directory.".into());
                        }
                        ("--env-allow", Some(g)) => self = self.env_allow(g.to_string_lossy()),
                        (_, Some(globs)) => self = self.env_deny(globs.to_string_lossy()),
                        (_, None) => self.problems.push(format!("{flag} needs a glob.")),
                    }
                }
                _ => self.problems.push(format!(
                    "Unknown argument {}. Accepted: --workspace DIR, --read-only, \
                     --allow-outside-workspace, --sandbox, --env-allow GLOBS, --env-deny GLOBS.",
                    quote(&arg.to_string_lossy())
                )),
            }
        }
        self
    }

    /// Checks the settings and opens the root.
    ///
    /// # Errors
    /// Every setting that cannot be used, and a root that cannot be opened.
    pub fn build(self) -> Result<Workspace, ConfigError> {
        let mut problems = self.problems;
        let max_output_bytes = self.max_output_bytes.unwrap_or(131_072);
        let max_file_bytes = self.max_file_bytes.unwrap_or(20_000_000);
        let max_spill_bytes = self.max_spill_bytes.unwrap_or(64 << 20);
        let bash_timeout = self.bash_timeout.unwrap_or(Duration::from_secs(120));
        let bash_timeout_max = self.bash_timeout_max.unwrap_or(Duration::from_secs(600));
        for (name, value, least) in [
            ("MAX_OUTPUT_BYTES", max_output_bytes as u128, 1024),
            ("MAX_FILE_BYTES", max_file_bytes.into(), 1024),
            ("MAX_SPILL_BYTES", max_spill_bytes.into(), 1024),
            ("BASH_TIMEOUT_MS", bash_timeout.as_millis(), 1),
        ] {
            if value < least {
                problems.push(format!("{name} must be at least {least}, not {value}."));
            }
        }
        if bash_timeout_max < bash_timeout {
            problems.push(format!(
                "BASH_TIMEOUT_MAX_MS ({}) must be at least BASH_TIMEOUT_MS ({}).",
                bash_timeout_max.as_millis(),
                bash_timeout.as_millis()
            ));
        }
        let allow_outside_workspace = self.allow_outside_workspace.unwrap_or(false);
        let env_allow = self.env_allow.or(self.env_allow_variable);
        let env = EnvFilter::new(env_allow.as_deref(), &self.env_deny);
        let opened = open_root(self.root.as_deref(), allow_outside_workspace).and_then(|root| {
            let sandbox = (self.sandbox == Some(true)).then(|| Sandbox::new(&root));
            Ok((root, sandbox.transpose()?))
        });
        match (opened, env) {
            (Ok((root, sandbox)), Ok(env)) if problems.is_empty() => {
                let commands =
                    Commands { env, max_spill_bytes, sandbox, background: Default::default() };
                let config = Config {
                    root,
                    read_only: self.read_only.unwrap_or(false),
                    allow_outside_workspace,
                    max_output_bytes,
                    max_file_bytes,
                    seen: Seen::new(max_file_bytes),
                    bash_timeout,
                    bash_timeout_max,
                    commands,
                    global_ignore_file: self.global_ignore_file,
                };
                return Workspace::new(config)
                    .map_err(|error| ConfigError { problems: vec![error.to_string()] });
            }
            (opened, env) => problems.extend(opened.err().into_iter().chain(env.err())),
        }
        Err(ConfigError { problems })
    }
}

fn open_root(chosen: Option<&Path>, allow_outside: bool) -> Result<Root, String> {
    let path = chosen.unwrap_or(Path::new("."));
    if path.as_os_str().is_empty() {
        return Err("The workspace is an empty path. Name a directory.".into());
    }
    let root = helve_core::resolve_user_path(path)
        .and_then(|path| Root::open(&path, allow_outside))
        .map_err(|error| {
            format!("The workspace {path:?} must be an existing directory: {error}.")
        })?;
    // Hosts often start a server in one of these two, and nobody meant to hand over all of it.
    let home = || std::env::home_dir()?.canonicalize().ok();
    let path = root.path();
    if chosen.is_none() && (path.parent().is_none() || home().is_some_and(|home| home == path)) {
        return Err(format!(
            "The current directory, {path:?}, is too broad to be the workspace by default. \
             Choose one with --workspace DIR or WORKSPACE_ROOT."
        ));
    }
    Ok(root)
}

/// A variable's value, or what was expected instead.
type Parsed<T> = Result<T, &'static str>;

fn fill<T>(setting: &mut Option<T>, value: Parsed<T>) -> Parsed<()> {
    setting.get_or_insert(value?);
    Ok(())
}

fn boolean(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("one of 1, true, yes, on, 0, false, no, off"),
    }
}

fn list(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn number<T: std::str::FromStr>(text: &str) -> Parsed<T> {
    text.parse().map_err(|_| "a positive whole number")
}
