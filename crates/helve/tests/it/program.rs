//! The example programs, as binaries for tests to run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// The binary of the example `name`, built from the sources as they are now.
///
/// `cargo test` builds the examples, but `cargo test --test it` does not, and would run stale ones.
pub(crate) fn example(name: &str) -> PathBuf {
    static CHECKED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

    let test = std::env::current_exe().unwrap();
    let profile_dir = test.parent().and_then(Path::parent).unwrap();
    let binary =
        profile_dir.join("examples").join(format!("{name}{}", std::env::consts::EXE_SUFFIX));
    let mut checked = CHECKED.lock().unwrap_or_else(PoisonError::into_inner);
    if !checked.contains(name) {
        if !is_fresh(&binary).unwrap_or(false) {
            build(name, profile_dir);
        }
        assert!(binary.is_file(), "cargo did not build {}", binary.display());
        checked.insert(name.to_owned());
    }
    binary
}

/// Whether the binary is newer than every source in the list that cargo keeps beside it.
fn is_fresh(binary: &Path) -> Option<bool> {
    let modified = |path: &Path| fs::metadata(path).ok()?.modified().ok();
    let built = modified(binary)?;
    let rule = fs::read_to_string(binary.with_extension("d")).ok()?.replace("\\ ", "\0");
    let mut sources =
        rule.split_once(": ")?.1.split_whitespace().map(|path| path.replace('\0', " "));
    Some(sources.all(|source| modified(Path::new(&source)).is_some_and(|time| time <= built)))
}

fn build(name: &str, profile_dir: &Path) {
    let profile = profile_dir.file_name().unwrap().to_str().unwrap();
    // The whole workspace, so that dependencies keep the features they were just built with.
    let mut cargo = Command::new(env!("CARGO"));
    // ring's build script runs again when these change.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo
        .args(["build", "--workspace", "--all-features", "--example", name])
        .args(["--profile", if profile == "debug" { "dev" } else { profile }])
        .arg("--target-dir")
        .arg(profile_dir.parent().unwrap())
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
