//! A signal in the middle of a write or a patch: all or nothing, a true answer, and no litter.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Child;

use helve_testkit::platform::signal;
use helve_testkit::{Ended, Scratch, after_shell};
use serde_json::json;

use crate::helve;

#[test]
fn a_killed_write_leaves_the_old_file_or_the_new() {
    let filler = "x".repeat(2_000_000);
    let (old, new) = (format!("old\n{filler}"), format!("newer\n{filler}"));
    for (tool, args) in [
        ("write_file", json!({"path": "f", "content": new})),
        ("edit_file", json!({"path": "f", "old_string": "old", "new_string": "newer"})),
    ] {
        // The kill races the write, so try until it has come between its start and its end.
        let interrupted = (0..200).any(|_| {
            let dir = Scratch::new();
            let file = dir.join("f");
            fs::write(&file, &old).unwrap();
            let mut child = start(&dir, "", &format!("call {tool} -"), &args.to_string());
            child.stdin = None;
            let has_sibling = || has_temporary_file(&dir);
            let has_old_size = || file.metadata().unwrap().len() == old.len() as u64;
            while !has_sibling() && has_old_size() {
                if let Some(status) = child.try_wait().unwrap() {
                    assert!(status.success(), "{tool}: {status}");
                    break;
                }
                std::thread::yield_now();
            }
            child.kill().unwrap();
            child.wait().unwrap();
            let left = fs::read_to_string(&file).unwrap();
            assert!(left == old || left == new, "{tool} left {} bytes", left.len());
            let interrupted = left == old && has_sibling();
            write_another(&dir);
            assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
            interrupted
        });
        assert!(interrupted, "{tool} was never caught in mid-write");
    }
}

fn has_temporary_file(dir: &Path) -> bool {
    let mut entries = fs::read_dir(dir).unwrap();
    entries.any(|entry| entry.unwrap().file_name().to_str().unwrap().ends_with(".tmp"))
}

/// Starts `helve ARGUMENTS` after the shell commands in `setup`. Its input stays open.
fn start(dir: &Scratch, setup: &str, arguments: &str, input: &str) -> Child {
    let mut child = after_shell(setup, &helve(dir, arguments)).spawn().unwrap();
    writeln!(child.stdin.as_mut().unwrap(), "{input}").unwrap();
    child
}

fn printed(child: Child) -> String {
    Ended::of(child).both()
}

/// Writes an unrelated file from another process, and removes it again.
fn write_another(dir: &Scratch) {
    let printed = printed(start(dir, "", "call write_file -", r#"{"path": "x", "content": ""}"#));
    assert!(printed.starts_with("Wrote"), "{printed}");
    fs::remove_file(dir.join("x")).unwrap();
}

const FILES: usize = 2000;

/// A patch that changes every file in `d/`, moves `from` and adds `n/added`, under way.
struct Patching {
    dir: Scratch,
    child: Child,
}

impl Patching {
    fn start(setup: &str, is_served: bool) -> Self {
        let dir = Scratch::new();
        dir.write("from", "moved\n");
        let mut patch =
            "*** Add File: n/added\n+1\n*** Update File: from\n*** Move to: to\n".to_owned();
        for number in 0..FILES {
            dir.write(&format!("d/{number:04}"), "old\n");
            patch += &format!("*** Update File: d/{number:04}\n-old\n+new\n");
        }
        let args = json!({"patch": format!("*** Begin Patch\n{patch}*** End Patch\n")});
        let child = if is_served {
            let call =
                json!({"invoke_id": "1", "run_id": "r", "tool": "apply_patch", "input": args});
            start(&dir, setup, "serve --tool-host", &call.to_string())
        } else {
            let mut child = start(&dir, setup, "call apply_patch -", &args.to_string());
            child.stdin = None;
            child
        };
        Self { dir, child }
    }

    fn wait_until(&mut self, happened: fn(&Path) -> bool) {
        while !happened(&self.dir.join("d")) && self.child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
    }

    fn signal(&self, name: &str) {
        signal(self.child.id(), name);
    }
}

fn is_renaming(dir: &Path) -> bool {
    fs::read(dir.join("0000")).unwrap() == b"new\n"
}

fn changed(dir: &Path) -> usize {
    let is_new = |number: &usize| fs::read(dir.join(format!("d/{number:04}"))).unwrap() == b"new\n";
    (0..FILES).filter(is_new).count()
}

/// Whether all of the patch is applied. Fails unless that or none of it is, with nothing left over.
#[track_caller]
fn is_applied(dir: &Path) -> bool {
    let mut names: Vec<_> =
        fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let changed = changed(dir);
    assert!(changed == 0 || changed == FILES, "{changed} files were changed");
    assert_eq!(names, if changed == 0 { &["d", "from"][..] } else { &["d", "n", "to"] });
    assert_eq!(fs::read_dir(dir.join("d")).unwrap().count(), FILES);
    changed == FILES
}

#[test]
fn a_killed_patch_is_all_or_nothing_after_the_next_write() {
    // The kill races the renames, so try until it has come between the first and the last.
    let interrupted = (0..20).any(|_| {
        let mut patching = Patching::start("", false);
        patching.wait_until(is_renaming);
        patching.child.kill().unwrap();
        patching.child.wait().unwrap();
        let interrupted = changed(&patching.dir) < FILES;
        write_another(&patching.dir);
        assert!(!is_applied(&patching.dir) || !interrupted);
        interrupted
    });
    assert!(interrupted, "the patch was never caught between two renames");
}

#[test]
fn a_signal_gets_a_true_answer_even_with_no_grace() {
    for (signal, is_served, moment) in [
        ("HUP", false, has_temporary_file as fn(&Path) -> bool),
        ("HUP", false, is_renaming),
        ("TERM", true, is_renaming),
    ] {
        let mut patching = Patching::start("export HELVE_GRACE_MS=1", is_served);
        patching.wait_until(moment);
        patching.signal(signal);
        let printed = printed(patching.child);
        let answer = if is_applied(&patching.dir) { "Applied" } else { "Nothing was changed" };
        assert!(printed.contains(answer), "{signal}: {printed}");
    }
}

#[test]
fn a_patch_outlives_an_ignored_hangup_and_another_process_writing() {
    let mut patching = Patching::start("trap '' HUP", false);
    patching.wait_until(has_temporary_file);
    patching.signal("HUP");
    patching.signal("STOP");
    // The root is locked for `to`, so the other write goes beneath it.
    let other = patching.dir.join("other");
    fs::create_dir(&other).unwrap();
    let args = r#"{"path": "other/x", "content": ""}"#;
    let wrote = printed(start(&patching.dir, "", "call write_file -", args));
    fs::remove_dir_all(other).unwrap();
    patching.signal("CONT");
    assert_eq!(wrote, "Wrote 0 bytes to other/x (created).\n");
    assert!(printed(patching.child).starts_with("Applied"));
    assert!(is_applied(&patching.dir));
}

#[test]
fn a_limit_on_the_size_of_files_gives_an_error() {
    let patching = Patching::start("ulimit -f 8", false);
    assert!(printed(patching.child).contains("File too large"));
    assert!(!is_applied(&patching.dir));

    let args = json!({"path": "from", "content": "x".repeat(20_000)}).to_string();
    let printed = printed(start(&patching.dir, "ulimit -f 8", "call write_file -", &args));
    assert!(printed.starts_with("io_error") && printed.contains("File too large"), "{printed}");
    assert!(!is_applied(&patching.dir));
    assert_eq!(fs::read(patching.dir.join("from")).unwrap(), b"moved\n");
}
