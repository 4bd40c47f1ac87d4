//! `write_file`, and the care for files that it shares with the edit tools.

use helve_core::json;

use crate::fixture::{Fixture, utf16be, utf16le};

#[test]
fn content_is_stored_as_given() {
    let ws = Fixture::new();
    let write = |content| ws.text("write_file", json!({"path": "a/b/c", "content": content}));
    assert_eq!(write("é\r\nb\r\n"), "Wrote 7 bytes to a/b/c (created).");
    assert_eq!(write("x\ny\r\n$&"), "Wrote 7 bytes to a/b/c (overwritten).");
    assert_eq!(ws.bytes("a/b/c"), b"x\ny\r\n$&");
    assert_eq!(write(""), "Wrote 0 bytes to a/b/c (overwritten).");
    for path in ["a", ".", "a/b/c/d", "new/"] {
        ws.error("write_file", json!({"path": path, "content": ""}), "not_a_file");
    }
}

#[test]
fn overwriting_keeps_the_bom_the_encoding_and_the_line_endings() {
    for (before, content, after) in [
        ("\u{feff}a".into(), "é", "\u{feff}é".into()),
        ("\u{feff}a".into(), "\u{feff}é", "\u{feff}é".into()),
        (format!("\u{feff}{}", "a".repeat(2000)).into(), "é", "\u{feff}é".into()),
        (utf16le("a"), "é\n", utf16le("é\n")),
        (utf16be("a"), "😀", utf16be("😀")),
        (b"caf\xE9".into(), "thé", b"th\xE9".into()),
        ("a\r\nb\r\n".into(), "a\nx\ny\n", "a\r\nx\r\ny\r\n".into()),
        ("a\r\nb\nc\r\n".into(), "a\nb\nc\nd\n", "a\r\nb\nc\r\nd\r\n".into()),
        ("a\r\n".repeat(1000).into(), "x\ny", "x\r\ny".into()),
        (utf16le("a\r\n"), "é\n", utf16le("é\r\n")),
        ("a\nb\n".into(), "a\r\nb\r\n", "a\r\nb\r\n".into()),
        (b"\xC3\xA9 \xFF a\n".into(), "é \u{fffd} b\n", b"\xC3\xA9 \xFF b\n".into()),
        (b"\0\x01".into(), "\u{feff}a", "\u{feff}a".into()),
    ] {
        let ws = Fixture::with(|builder| builder.max_file_bytes(1024));
        ws.write("f", before).text("write_file", json!({"path": "f", "content": content}));
        assert_eq!(ws.bytes("f"), after, "{content}");
    }
}

#[test]
fn the_three_definitions_stay_short() {
    let tools = Fixture::new().tools;
    let size = |name| serde_json::to_string(&tools.get(name).unwrap().definition()).unwrap().len();
    let total: usize = ["write_file", "edit_file", "multi_edit"].map(size).iter().sum();
    assert!(total <= 2700, "{total} bytes");
}

#[cfg(unix)]
mod unix {
    use std::{
        fs,
        os::unix::fs::{MetadataExt, PermissionsExt, chown},
    };

    use helve_core::{Call, Value};

    use super::*;

    /// For each tool, a call that turns `old` into `new`.
    fn calls(path: &str) -> [(&'static str, Value); 3] {
        let edit = json!({"old_string": "old", "new_string": "new"});
        [
            ("write_file", json!({"path": path, "content": "new"})),
            ("edit_file", json!({"path": path, "old_string": "old", "new_string": "new"})),
            ("multi_edit", json!({"path": path, "edits": [edit]})),
        ]
    }

    #[test]
    fn mode_owner_and_symlink_are_kept_and_a_split_hard_link_is_disclosed() {
        for (tool, args) in calls("link") {
            let ws = Fixture::new();
            let file = ws.write("f", "old").link("link", "f").root.join("f");
            fs::hard_link(&file, ws.root.join("twin")).unwrap();
            if file.metadata().unwrap().uid() == 0 {
                chown(&file, Some(1234), Some(5678)).unwrap();
            }
            fs::set_permissions(&file, fs::Permissions::from_mode(0o751)).unwrap();
            let identity = || file.metadata().map(|m| (m.mode(), m.uid(), m.gid())).unwrap();
            let before = identity();
            let text = ws.text(tool, args);
            assert!(text.contains("hard link"), "{text}");
            assert_eq!(identity(), before);
            assert_eq!([ws.read("f"), ws.read("twin")], ["new", "old"]);
            assert!(ws.root.join("link").is_symlink());
        }
    }

    #[test]
    fn guarded_files_are_refused() {
        let ws = Fixture::new();
        ws.write("locked", "old").write(".git/config", "old").write("../outside", "old");
        ws.link("git", ".git").link("out", "../outside");
        fs::set_permissions(ws.root.join("locked"), fs::Permissions::from_mode(0o444)).unwrap();
        for (path, code) in [
            ("locked", "denied"),
            (".git/config", "denied"),
            ("git/config", "denied"),
            ("../outside", "path_escape"),
            ("out", "path_escape"),
        ] {
            for (tool, args) in calls(path) {
                ws.error(tool, args, code);
                assert_eq!(ws.read(path), "old");
            }
        }
        let preview =
            json!({"path": "locked", "old_string": "old", "new_string": "new", "dry_run": true});
        ws.error("edit_file", preview, "denied");
    }

    #[tokio::test]
    async fn a_hundred_concurrent_edits_all_survive() {
        let ws = Fixture::new();
        let lines = |word| (0..100).map(|n| format!("{word} {n};\r\n")).collect::<String>();
        ws.write("real/f", lines("old")).link("alias", "real").link("link", "alias/f");
        let mut edits = tokio::task::JoinSet::new();
        for n in 0..100 {
            let (tools, path) = (ws.tools.clone(), ["real/f", "alias/f", "link"][n % 3]);
            let (old, new) = (format!("old {n};"), format!("new {n};"));
            let args = json!({"path": path, "old_string": old, "new_string": new});
            edits.spawn(async move { tools.call(Call::new("edit_file", args)).await });
        }
        for outcome in edits.join_all().await {
            assert_eq!(outcome.text(), "Replaced 1 occurrence(s) in real/f.");
        }
        assert_eq!(ws.read("real/f"), lines("new"));
        assert_eq!(fs::read_dir(ws.root.join("real")).unwrap().count(), 1);
    }
}
