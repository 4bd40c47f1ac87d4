//! The settings of a workspace, once they are checked.

use std::{path::PathBuf, time::Duration};

use helve_core::CancellationToken;

use crate::{
    fs::{Resolved, Root, Seen, Walk},
    process::Commands,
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
    pub(crate) bash_output_tokens: usize,
    pub(crate) bash_timeout: Duration,
    pub(crate) bash_timeout_max: Duration,
    pub(crate) commands: Commands,
    pub(crate) global_ignore_file: Option<PathBuf>,
}

impl Config {
    /// The most output that one wait for a job gives. Dense text has two bytes to a token.
    pub(crate) fn job_output_bytes(&self) -> usize {
        self.bash_output_tokens.saturating_mul(2).min(self.max_output_bytes)
    }

    pub(crate) fn walk<'a>(
        &'a self,
        start: &'a Resolved,
        respect_gitignore: bool,
        cancel: &'a CancellationToken,
    ) -> Walk<'a> {
        let global_ignore_file = self.global_ignore_file.as_deref();
        Walk { root: &self.root, global_ignore_file, start, respect_gitignore, cancel }
    }
}
