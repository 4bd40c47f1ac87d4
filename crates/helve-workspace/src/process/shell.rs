//! The shell that runs commands.

use std::path::PathBuf;

use super::{
    launch::{Arguments, CommandLine},
    platform,
};

#[derive(Debug)]
pub(crate) struct Shell {
    name: &'static str,
    /// How a model is told of it.
    pub(crate) description: &'static str,
    path: PathBuf,
}

impl Shell {
    pub(crate) fn find() -> Self {
        let (name, description, path) = platform::find_shell();
        Self { name, description, path }
    }

    pub(crate) fn running<'a>(&'a self, script: &'a str) -> CommandLine<'a> {
        CommandLine {
            name: self.name,
            path: &self.path,
            args: Arguments::Script(script),
            stdin: None,
        }
    }
}
