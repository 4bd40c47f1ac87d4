//! A folder that lasts as long as a test.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A working folder, with an empty `../home` beside it. As a path, it is the working folder.
pub struct Scratch {
    _all: TempDir,
    folder: PathBuf,
}

impl Scratch {
    #[allow(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        Self::named("project")
    }

    pub fn named(name: &str) -> Self {
        let all = TempDir::new().unwrap();
        let scratch = Self { folder: all.path().canonicalize().unwrap().join(name), _all: all };
        fs::create_dir(&scratch.folder).unwrap();
        fs::create_dir(scratch.home()).unwrap();
        scratch
    }

    pub fn home(&self) -> PathBuf {
        self.folder.with_file_name("home")
    }

    /// A program that works here, with only `HOME` and the system's `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = crate::command::command(program);
        crate::platform::set_home(&mut command, &self.home());
        command.env("PATH", "/usr/bin:/bin").current_dir(self);
        command
    }

    /// Writes a file and its parents.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.join(path)).unwrap()
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }
}

impl std::ops::Deref for Scratch {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.folder
    }
}

impl AsRef<Path> for Scratch {
    fn as_ref(&self) -> &Path {
        self
    }
}
