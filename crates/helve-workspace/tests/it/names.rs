//! A name that looks like the one given is used, on a file system that tells the two apart.

use std::fs;

use helve_core::json;

use crate::fixture::Fixture;

#[test]
fn every_tool_uses_the_one_name_that_looks_the_same() {
    for (stored, typed) in [
        ("at 9.41\u{202f}AM", "at 9.41 AM"),
        ("cafe\u{301}", "café"),
        ("café", "cafe\u{301}"),
        ("a b", "a\u{a0}b"),
    ] {
        let (ws, real, path) =
            (Fixture::new(), format!("{stored}/{stored}"), format!("{typed}/{typed}"));
        assert_eq!(ws.write(&real, "0\n").text("read_file", json!({"path": path})), "     1\t0");
        ws.text("write_file", json!({"path": path, "content": "1\n"}));
        ws.text("edit_file", json!({"path": path, "old_string": "1", "new_string": "2"}));
        let patch = format!("*** Begin Patch\n*** Update File: {path}\n@@\n-2\n+3\n*** End Patch");
        ws.text("apply_patch", json!({"patch": patch}));
        assert_eq!(ws.bytes(&real), b"3\n");
        assert_eq!(ws.text("grep", json!({"pattern": "3", "path": typed})), real);
        assert_eq!(ws.text("glob", json!({"pattern": "*", "path": typed})), real);
        assert!(ws.text("list_dir", json!({"path": typed})).contains(stored));
        ws.text("write_file", json!({"path": format!("{typed}/new"), "content": ""}));
        let count = |dir| fs::read_dir(ws.root.join(dir)).unwrap().count();
        assert_eq!((count("."), count(stored)), (1, 2));
    }
}

#[test]
fn an_exact_name_wins_and_otherwise_the_characters_are_named() {
    let ws = Fixture::new();
    ws.write("a\u{202f}b", "narrow").write("a\u{a0}b", "wide").write("it’s here", "");
    assert_eq!(ws.text("read_file", json!({"path": "a\u{a0}b"})), "     1\twide");
    let error = ws.error("write_file", json!({"path": "a b", "content": ""}), "invalid_input");
    let both = r#""a<U+00A0>b" and "a<U+202F>b""#;
    assert!(error["message"].as_str().unwrap().contains(both), "{error}");
    let error = ws.error("read_file", json!({"path": "it's here"}), "not_found");
    assert!(error["message"].as_str().unwrap().contains("it<U+2019>s"), "{error}");
}

#[cfg(unix)]
#[test]
fn a_link_is_confined_and_its_target_is_taken_literally() {
    let ws = Fixture::new();
    ws.write("../outside", "").link("a\u{202f}b", "../outside");
    ws.error("read_file", json!({"path": "a b"}), "path_escape");
    ws.write("c\u{202f}d", "").link("broken", "c d");
    ws.error("read_file", json!({"path": "broken"}), "not_found");
}

#[test]
fn an_absolute_path_may_spell_the_root_as_it_looks() {
    let outer = Fixture::new();
    outer.write("a\u{202f}b/f", "text");
    let ws = Fixture::with(|builder| builder.root(outer.root.join("a\u{202f}b")));
    assert_eq!(ws.text("read_file", json!({"path": outer.root.join("a b/f")})), "     1\ttext");
}

#[test]
fn a_rename_to_a_name_that_looks_the_same_is_not_reported_as_made() {
    let patch = "diff --git a/a\u{202f}b b/a b\nrename from a\u{202f}b\nrename to a b\n";
    let ws = Fixture::new();
    let error =
        ws.write("a\u{202f}b", "").error("apply_patch", json!({"patch": patch}), "invalid_input");
    assert!(error["message"].as_str().unwrap().contains("the same file"), "{error}");
}
