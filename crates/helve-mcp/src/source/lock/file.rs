//! The stored form of a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use helve_core::text::{escape_hidden, sanitize_line};
use helve_io::file::{Access, Draft};
use helve_io::text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const VERSION: u64 = 1;

/// The config files that this process has seen with a lock. It outlasts each reload of one.
static LOCKED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// What is approved of each server, by its name in the config file.
pub type Lock = BTreeMap<String, LockedServer>;

/// All that one server tells a model about its tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedServer {
    /// Its instructions, if it has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// Each definition, whole, by the server's own name for the tool.
    pub tools: BTreeMap<String, Value>,
}

/// The place of a lock, which may not exist.
#[derive(Clone, Debug)]
pub struct LockFile {
    path: PathBuf,
    config: PathBuf,
}

impl LockFile {
    /// `CONFIG.lock`. For a link, that of the file it leads to, unless only the link has one.
    pub fn beside(config: &Path) -> Self {
        let own = config.with_added_extension("lock");
        let real = config.canonicalize().ok().filter(|_| config.is_symlink());
        let real = real.map(|real| real.with_added_extension("lock"));
        let path = real.filter(|real| exists(real) || !exists(&own)).unwrap_or(own);
        let file = Self { path, config: config.to_owned() };
        file.has_existed();
        file
    }

    /// Notes whether the config has a lock now, and says whether it has had one in this process.
    fn has_existed(&self) -> bool {
        let mut locked = LOCKED.lock().unwrap_or_else(PoisonError::into_inner);
        if exists(&self.path) {
            locked.insert(self.config.clone());
        }
        locked.contains(&self.config)
    }

    /// Its path, as messages show it.
    pub fn shown(&self) -> String {
        sanitize_line(&self.path.to_string_lossy())
    }

    /// The lock, or `None` if there has been no such file since this process first looked.
    ///
    /// # Errors
    /// A clause that says why the file cannot be used.
    pub fn read(&self) -> Result<Option<Lock>, String> {
        if !self.has_existed() {
            return Ok(None);
        }
        let bytes = match self.path.metadata() {
            Ok(found) if !found.is_file() => Err(io::Error::other("it is not a file")),
            _ => text::read(&self.path),
        };
        let lock = bytes.map_err(|error| error.to_string()).and_then(|bytes| parse(&bytes));
        lock.map(Some).map_err(|cause| format!("{} cannot be read: {cause}", self.shown()))
    }

    /// Replaces the file all at once. Keys are sorted, and invisible characters are spelt out.
    ///
    /// # Errors
    /// A clause that says why the file was left as it was.
    pub fn write(&self, lock: &Lock) -> Result<(), String> {
        let mut servers = json!(lock);
        servers.sort_all_objects();
        let pretty = format!("{:#}", json!({"version": VERSION, "servers": servers}));
        let text: String = pretty.lines().map(|line| escape_hidden(line) + "\n").collect();
        let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let draft = target.with_added_extension(format!("{}.new", std::process::id()));
        let access = Access::like(&target).unwrap_or(Access::Default);
        let replace = || Draft::write(draft, text.as_bytes(), access)?.replace(&target);
        // A lock that could not be read again would withhold every tool.
        parse(text.as_bytes())
            .and_then(|_| replace().map_err(|error| error.to_string()))
            .map_err(|cause| format!("{} was not written: {cause}", self.shown()))
    }

    /// Changes when the file does.
    pub(super) fn stamp(&self) -> Option<(u64, SystemTime)> {
        let found = self.path.metadata().ok()?;
        Some((found.len(), found.modified().ok()?))
    }
}

/// A link that leads nowhere counts: it is a lock that was lost.
fn exists(lock: &Path) -> bool {
    !lock.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

fn parse(bytes: &[u8]) -> Result<Lock, String> {
    let invalid = |error: serde_json::Error| sanitize_line(&error.to_string());
    let mut root: Value = serde_json::from_str(&text::decode(bytes)?).map_err(invalid)?;
    match root["version"].as_u64() {
        Some(VERSION) => serde_json::from_value(root["servers"].take()).map_err(invalid),
        Some(other) => Err(format!("it has version {other}, and this Helve reads {VERSION}")),
        None => Err("it has no version".to_owned()),
    }
}
