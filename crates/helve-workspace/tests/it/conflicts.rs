//! `write_file` does not overwrite a change that its session has not seen.

use std::fs;

use helve_core::{Call, Caller, Value, json};

use crate::fixture::Fixture;

fn read(ws: &Fixture) -> &Fixture {
    ws.text("read_file", json!({"path": "f"}));
    ws
}

fn mine() -> Value {
    json!({"path": "f", "content": "mine\n"})
}

#[track_caller]
fn conflicts(ws: &Fixture) {
    let before = ws.bytes("f");
    ws.error("write_file", mine(), "conflict");
    assert_eq!(ws.bytes("f"), before);
}

/// For each tool, a call that turns the line `a` into `b`.
fn edits() -> [(&'static str, Value); 3] {
    [
        ("edit_file", json!({"path": "f", "old_string": "a", "new_string": "b"})),
        ("multi_edit", json!({"path": "f", "edits": [{"old_string": "a", "new_string": "b"}]})),
        ("apply_patch", json!({"patch": "--- a/f\n+++ b/f\n@@\n-a\n+b\n"})),
    ]
}

#[test]
fn a_change_since_the_last_read_or_write_is_a_conflict_until_it_is_read() {
    let ws = Fixture::new();
    // The size and the time stay the same.
    conflicts(read(ws.write("f", "a")).write("f", "b"));
    conflicts(&ws);
    read(&ws).text("write_file", mine());
    ws.text("write_file", mine());
    conflicts(ws.write("f", "theirs"));
}

#[test]
fn nothing_conflicts_where_no_change_can_be_lost_unseen() {
    let ws = Fixture::new();
    ws.write("f", "never read").text("write_file", mine());
    read(ws.write("f", "a")).write("f", "a").text("write_file", mine());
    fs::remove_file(ws.root.join("f")).unwrap();
    ws.text("write_file", mine());
    ws.write("f", "\0").error("read_file", json!({"path": "f"}), "is_binary");
    ws.text("write_file", mine());
    let hash = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    ws.write("f", "abc")
        .text("write_file", json!({"path": "f", "content": "", "expected_hash": hash}));
}

#[test]
fn an_own_edit_neither_causes_a_conflict_nor_hides_one() {
    for (tool, args) in edits() {
        let (ws, mut dry) = (Fixture::new(), args.clone());
        dry["dry_run"] = true.into();
        for args in [&args, &dry] {
            read(ws.write("f", "a\n")).text(tool, args.clone());
            ws.text("write_file", mine());
        }
        read(ws.write("f", "a\n")).write("f", "a\ntheirs\n").text(tool, args);
        conflicts(&ws);
    }
}

#[test]
fn a_patch_that_fails_or_renames_is_accounted_for() {
    let ws = Fixture::new();
    let patch = "--- a/f\n+++ b/f\n@@\n-a\n+b\n--- a/missing\n+++ b/missing\n@@\n-a\n+b\n";
    read(ws.write("f", "a\n")).error("apply_patch", json!({"patch": patch}), "not_found");
    ws.text("write_file", mine());
    fs::remove_file(ws.root.join("f")).unwrap();
    let patch = "*** Begin Patch\n*** Update File: g\n*** Move to: f\n@@\n-a\n+b\n*** End Patch";
    ws.write("g", "a\n").text("apply_patch", json!({"patch": patch}));
    ws.text("write_file", mine());
}

#[test]
fn all_that_was_read_must_be_read_again() {
    let ws = Fixture::new();
    let line = |n: u64| ws.text("read_file", json!({"path": "f", "offset": n, "limit": 1}));
    read(ws.write("f", "1\n2\n")).write("f", "1\n2\ntheirs\n");
    for n in 1..=3 {
        conflicts(&ws);
        line(n);
    }
    ws.text("write_file", mine());
}

#[test]
fn a_file_too_large_to_hash_is_known_by_its_size_and_time() {
    let ws = Fixture::with(|builder| builder.max_file_bytes(1024));
    conflicts(read(ws.write("f", "a\n".repeat(600))).write("f", "a\n".repeat(601)));
    read(&ws).text("write_file", mine());
}

#[test]
fn each_session_and_each_caller_has_its_own_view() {
    let views: [fn(Call, &str) -> Call; 2] =
        [|call, id| call.session_id(id), |call, id| call.caller(Caller::new(id))];
    for view in views {
        let ws = Fixture::new();
        let call = |id, tool, args| ws.run(view(Call::new(tool, args), id));
        ws.write("f", "a");
        for id in ["one", "two"] {
            call(id, "read_file", json!({"path": "f"}));
        }
        assert!(!call("two", "write_file", mine()).is_error());
        assert!(call("one", "write_file", mine()).text().starts_with("conflict"));
    }
}
