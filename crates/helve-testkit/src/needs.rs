//! What a test needs from outside the repository.

use std::io::Write;
use std::path::Path;
use std::process::Command;

/// Gives `found` back. If it is false, the test fails under `CI=true`, and elsewhere says that it skips.
#[track_caller]
pub fn is_present(what: &str, found: bool) -> bool {
    if !found {
        assert!(std::env::var_os("CI").is_none_or(|ci| ci != "true"), "this test needs {what}");
        // Not `eprintln!`, which the harness hides for a test that passes.
        let _ = writeln!(std::io::stderr(), "skipped: a test needs {what}");
    }
    found
}

/// Whether `program` is on the path. Its absence is as in [`is_present`].
#[track_caller]
pub fn has_program(program: &str) -> bool {
    is_present(program, Command::new(program).arg("--version").output().is_ok())
}

/// A file of `../shared/data`, beside the checkout. Its absence is as in [`is_present`].
#[track_caller]
pub fn shared_data(name: &str) -> Option<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name);
    is_present(&format!("../shared/data/{name}"), path.exists())
        .then(|| std::fs::read_to_string(path).unwrap())
}
