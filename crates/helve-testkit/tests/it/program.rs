//! The fixtures and the examples, each under its own name.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use helve_testkit::mcp::Client;
use helve_testkit::{Ended, ended};

/// A link to the program `name`, as cargo built it for this run.
pub(crate) fn path(name: &str) -> PathBuf {
    static LINKED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

    let built = Path::new(match name {
        "agent_loop" => env!("CARGO_BIN_EXE_agent_loop_example"),
        "probe" => env!("CARGO_BIN_EXE_probe_example"),
        "words" => env!("CARGO_BIN_EXE_words_example"),
        _ => env!("CARGO_BIN_EXE_fixtures"),
    });
    let folder = built.with_file_name("named");
    let link = folder.join(format!("{name}{EXE_SUFFIX}"));
    let mut linked = LINKED.lock().unwrap();
    if linked.insert(link.clone()) {
        // By a rename, as another process may be about to run it.
        fs::create_dir_all(&folder).unwrap();
        let scratch = tempfile::tempdir_in(&folder).unwrap();
        fs::hard_link(built, scratch.path().join(name)).unwrap();
        fs::rename(scratch.path().join(name), &link).unwrap();
    }
    link
}

pub(crate) fn program(name: &str) -> Command {
    helve_testkit::command(path(name))
}

pub(crate) fn command(name: &str, args: &[impl AsRef<OsStr>]) -> Command {
    let mut command = program(name);
    command.args(args);
    command
}

/// Runs a program with the words of `line`.
pub(crate) fn run(name: &str, line: &str) -> Ended {
    ended(program(name).args(line.split_whitespace()))
}

/// An MCP server, to which nothing has been said yet.
pub(crate) fn serve(name: &str) -> Client {
    Client::serve(&mut program(name))
}
