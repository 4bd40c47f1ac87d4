//! A kill in the middle of a write leaves the file wholly old or wholly new.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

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
            let dir = TempDir::new().unwrap();
            let file = dir.path().join("f");
            fs::write(&file, &old).unwrap();
            let mut child = Command::new(env!("CARGO_BIN_EXE_helve"))
                .env_clear()
                .args(["call", tool, "-"])
                .current_dir(&dir)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            child.stdin.take().unwrap().write_all(args.to_string().as_bytes()).unwrap();
            let has_sibling = || fs::read_dir(&dir).unwrap().count() > 1;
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
            left == old && has_sibling()
        });
        assert!(interrupted, "{tool} was never caught in mid-write");
    }
}
