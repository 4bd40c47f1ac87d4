//! Registering a program with an agent host.
//!
//! A [`Place`] is where a [`Host`] looks, and a [`Launch`] is how it is to start the program. They
//! give a list of [`Change`]s, all worked out before the first is made, so a refusal costs nothing.

mod config;
mod extension;
mod file;
mod host;
mod json;
mod launch;
mod lock;
mod secrets;
mod toml;

use std::path::{Path, PathBuf};

use helve_core::{Ran, ToolError, ToolResult, code};

use self::file::Change;
use self::host::Form;
pub(crate) use self::host::{Host, Scope};
pub(crate) use self::launch::Launch;

/// One program's registration with one host, which may or may not be there yet.
pub(crate) struct Place {
    host: Host,
    scope: Scope,
    name: String,
    /// A config file, or an extension's folder.
    path: PathBuf,
}

impl Place {
    pub(crate) fn new(host: Host, scope: Scope, name: String) -> ToolResult<Self> {
        let mut path = host.location(scope)?;
        if matches!(host.form(), Form::Extension(_)) {
            path.push(&name);
        }
        Ok(Self { host, scope, name, path })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The registration alone. The rest of a config file may hold other programs' secrets.
    pub(crate) fn preview(&self, launch: &Launch) -> ToolResult<String> {
        match self.host.form() {
            Form::Extension(module) => Ok(extension::entry_point(module, launch)),
            Form::Config(format) => config::with_entry(self, format, "", launch),
        }
    }

    /// Says whether anything changed. It blocks.
    pub(crate) fn install(&self, launch: &Launch) -> ToolResult<bool> {
        // A refusal must come before any folder is made.
        self.preview(launch)?;
        let folder = self.shared_folder()?;
        std::fs::create_dir_all(&folder)
            .map_err(|error| untouched(&self.path, format!("it cannot be written: {error}")))?;
        let _lock = lock::folder(&folder).map_err(|cause| untouched(&self.path, cause))?;
        let changes = match self.host.form() {
            Form::Extension(module) => extension::install(&self.path, module, launch)?,
            Form::Config(format) => vec![config::install(self, format, launch)?],
        };
        apply(changes)
    }

    /// Says whether anything changed. It blocks.
    pub(crate) fn remove(&self, program: &Path) -> ToolResult<bool> {
        let folder = self.shared_folder()?;
        if !folder.exists() {
            return Ok(false);
        }
        let _lock = lock::folder(&folder).map_err(|cause| untouched(&self.path, cause))?;
        match self.host.form() {
            Form::Extension(_) => {
                let changed = apply(extension::remove(&self.path, program)?)?;
                if changed {
                    extension::remove_empty_folders(&self.path);
                }
                Ok(changed)
            }
            Form::Config(format) => apply(Vec::from_iter(config::remove(self, format, program)?)),
        }
    }

    /// The folder that holds the config or the extension, wherever links lead. It is never removed.
    fn shared_folder(&self) -> ToolResult<PathBuf> {
        let mut path = file::follow_links(&self.path)
            .and_then(std::path::absolute)
            .map_err(|error| untouched(&self.path, format!("it cannot be read: {error}")))?;
        path.pop();
        Ok(path)
    }
}

fn apply(mut changes: Vec<Change>) -> ToolResult<bool> {
    changes.retain(Change::differs);
    changes.iter().try_for_each(Change::check)?;
    changes.iter().try_for_each(Change::apply)?;
    Ok(!changes.is_empty())
}

/// Something about the command line rules the registration out.
fn refusal(message: impl Into<String>) -> ToolError {
    ToolError::new(code::INVALID_INPUT, message).with_ran(Ran::No)
}

/// Something about a file rules it out.
fn untouched(path: &Path, cause: impl std::fmt::Display) -> ToolError {
    ToolError::new(code::FAILED, format!("{} was left as it is: {cause}.", path.display()))
}
