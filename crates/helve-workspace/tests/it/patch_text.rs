//! What `apply_patch` does to the bytes of one file.

use helve_core::json;
use helve_testkit::seeded;
use proptest::{prelude::*, sample::select};

use crate::fixture::{Fixture, utf16be, utf16le};

fn unified(hunks: &str) -> String {
    format!("--- a/f\n+++ b/f\n{hunks}")
}

fn codex(chunks: &str) -> String {
    format!("*** Begin Patch\n*** Update File: f\n{chunks}*** End Patch\n")
}

#[track_caller]
fn patched(old: impl AsRef<[u8]>, patch: &str) -> Vec<u8> {
    let ws = Fixture::new();
    ws.write("f", old).text("apply_patch", json!({"patch": patch}));
    ws.bytes("f")
}

#[track_caller]
fn check(wrap: fn(&str) -> String, cases: &[(&str, &str, &str)]) {
    for (old, body, new) in cases {
        assert_eq!(String::from_utf8(patched(old, &wrap(body))).unwrap(), *new, "{body:?}");
    }
}

#[test]
fn hunks_may_be_displaced_miscounted_or_bare() {
    check(
        unified,
        &[
            ("a\nb\nc\n", "@@ -40,2 +40,2 @@\n b\n-c\n+C\n", "a\nb\nC\n"),
            ("a\nb\nc\n", "@@ -1,9 +1,7 @@\n a\n-b\n+B\n\n", "a\nB\nc\n"),
            ("a\nb\nc\n", "@@ -1 +1 @@\n-a\n+A\n b\n-c\n+C\n", "A\nb\nC\n"),
            ("a\nb\nc\n", "@@\n-a\n+A\n b\n@@ ... @@\n b\n-c\n+C", "A\nb\nC\n"),
            ("a\n\nc\n", "@@\n a\n\n-c\n+C\n", "a\n\nC\n"),
            ("x\na\nb\nx\nc\n", "@@ -5 +5 @@\n-x\n+X\n", "x\na\nb\nX\nc\n"),
            ("a\nb\nc\n", "@@ -3 +3 @@\n-c\n+C\n@@ -1 +1 @@\n-a\n+A\n", "A\nb\nC\n"),
            ("a\nb\n", "@@ -0,0 +1 @@\n+0\n@@ -1,0 +3 @@\n+1\n", "0\na\n1\nb\n"),
            ("-- a/x\nb\n", "@@ -1,2 +1,2 @@\n--- a/x\n+++ b/y\n b\n", "++ b/y\nb\n"),
            ("a\n", "@@ -1 +1 @@\n-a\n+$& \\1\n-- \n2.43.0\n", "$& \\1\n"),
        ],
    );
}

#[test]
fn endings_survive_unless_the_patch_changes_them() {
    check(
        unified,
        &[
            (
                "leek\r\nkale\r\npea\r\n",
                "@@\n leek\n+chard\n kale\n",
                "leek\r\nchard\r\nkale\r\npea\r\n",
            ),
            ("a\r\nb\nc\r\n", "@@\n b\n+x\n", "a\r\nb\nx\r\nc\r\n"),
            ("a\nb\n", "@@\n a\r\n-b\r\n+B\r\n", "a\nB\n"),
            ("a\r\nb\r\n", "@@\n-a\r\n-b\r\n+a\n+b\n", "a\nb\n"),
            ("a\nb\n", "@@\n-a\n+a\r\n b\n", "a\r\nb\n"),
            ("a\rb\n", "@@\n-a\rb\n+a\rc\n", "a\rc\n"),
            ("a\nb", "@@\n-b\n+B\n", "a\nB"),
            ("a\r\nb", "@@\n b\n+c\n", "a\r\nb\r\nc"),
            ("a\nb", "@@\n-b\n\\ No newline at end of file\n+b\n", "a\nb\n"),
            ("a\nb\n", "@@\n-b\n+b\n\\ No newline at end of file\n", "a\nb"),
            ("\u{feff}a\n", "@@\n+0\n a\n", "\u{feff}0\na\n"),
            ("\u{feff}a\n", "@@\n-a\n+\u{feff}b\n", "\u{feff}b\n"),
            ("\u{feff}a\n", "@@\n-\u{feff}a\n+a\n", "a\n"),
        ],
    );
    let travelled = unified("@@ -1 +1 @@\n-a\n+b\n").replace('\n', "\r\n");
    assert_eq!(patched("a\n", &travelled), b"b\n");
    assert_eq!(patched("a\r\n", &travelled), b"b\r\n");
    assert_eq!(
        patched(b"p\xE2t\xE9\nqty=1\n", &unified("@@\n-qty=1\n+qty=2\n")),
        b"p\xE2t\xE9\nqty=2\n"
    );
}

#[test]
fn codex_chunks_follow_their_locators_and_match_loosely() {
    check(
        codex,
        &[
            (
                "leek\r\nkale\r\npea\r\n",
                " leek\n+chard\n kale\n",
                "leek\r\nchard\r\nkale\r\npea\r\n",
            ),
            ("f:\n x\ng:\n x\n", "@@ g:\n- x\n+ y\n", "f:\n x\ng:\n y\n"),
            ("f:\n x\ng:\n x\n", "@@ f:\n+ w\n", "f:\n w\n x\ng:\n x\n"),
            ("A\nf\nx\nB\nf\nx\n", "@@ B\n@@ f\n-x\n+y\n", "A\nf\nx\nB\nf\ny\n"),
            ("A\nx\ny\n", "@@ A\n-x\n+X\n@@ A\n-y\n+Y\n", "A\nX\nY\n"),
            ("a\n", "@@\n+z\n", "a\nz\n"),
            ("x\nx\n", "@@\n-x\n+y\n*** End of File\n", "x\ny\n"),
            ("x \nx\n", "@@\n-x\n+y\n", "x \ny\n"),
            ("a  \nb\n", "@@\n a\n-b\n+B\n", "a  \nB\n"),
            ("if a:\n    b\n", "@@\n-b\n+if c:\n+    b\n", "if a:\n    if c:\n        b\n"),
            ("if a:\n    b\n", "@@\n-b\n+    c\n", "if a:\n    c\n"),
            ("“a” – b\nc\n", "@@\n \"a\" - b\n-c\n+C\n", "“a” – b\nC\n"),
        ],
    );
    let ws = Fixture::new();
    let text = ws.write("f", "a \n").text("apply_patch", json!({"patch": codex("-a\n+b\n")}));
    assert!(text.contains("matched only by ignoring whitespace"), "{text}");
}

#[test]
fn a_diff_that_stops_within_a_change_is_refused() {
    let old = "a\nb\nc\nd\ne\n";
    let ws = Fixture::new();
    ws.write("f", old);
    for hunks in [
        "@@ -1,5 +1,5 @@\n-a\n-b\n-c\n",
        "@@ -1,5 +1,5 @@\n-a\n-b\n-c",
        "@@ -1,5 +1,5 @@\n-a\n-b\n-c\n\n[output truncated]\n",
        "@@ -1,9 +1,9 @@\n-a\n-b\n-c\n",
        "@@ -1,5 +1,5 @@\n-a\n-b\n-c\n+A\n",
        "@@ -1,5 +1,5 @@\n a\n-b\n+Bana",
        "@@ -1,5 +1,2 @@\n a\n-b\n",
        "@@ -1,2 +1,5 @@\n a\n+1\n",
        "@@ -1 +1 @@\n-a\n+A\n@@ -4,2 +4,2 @@\n",
        "@@ -1 +1 @@\n-a\n+A\n--- /dev/null\n+++ b/g\n@@ -0,0 +1,3 @@\n+1\n",
    ] {
        let error = ws.error("apply_patch", json!({"patch": unified(hunks)}), "invalid_input");
        assert!(error["message"].as_str().unwrap().contains("cut off"), "{error}");
        assert_eq!(ws.read("f"), old);
    }
    check(
        unified,
        &[
            (old, "@@ -1,5 +1,5 @@\n-a\n-b\n+A\n+B\n", "A\nB\nc\nd\ne\n"),
            (old, "@@ -1,5 +1,5 @@\n a\n-b\n c", "a\nc\nd\ne\n"),
            (old, "@@ -1,5 +1,2 @@\n-a\n-b\n-c\n", "d\ne\n"),
            (old, "@@ -1 +1 @@\n-a\n-b\n", "c\nd\ne\n"),
            (old, "@@ -4,7 +4,9 @@\n d\n-e\n+E", "a\nb\nc\nd\nE\n"),
            (old, "@@ -1,3 +1,3 @@\n-a\n@@ -5 +4 @@\n-e\n+E\n", "b\nc\nd\nE\n"),
        ],
    );
}

#[test]
fn a_codex_chunk_goes_where_codex_puts_it() {
    check(
        codex,
        &[
            ("x\nq\nx\n\nz\n", "@@\n-x\n+Y\n\n", "x\nq\nY\n\nz\n"),
            ("x\nq\nx\n\nz\n", "@@\n-x\n+Y\n \n", "x\nq\nY\n\nz\n"),
            ("x\nq\n", "@@\n-x\n+Y\n \n", "Y\nq\n"),
            ("x\nq\n", "\n@@\n-x\n+Y\n\n\n\n@@\n-q\n+Q\n\n", "Y\nQ\n"),
            ("x\nx\n", "@@\n-x\n+Y\n \n*** End of File\n \n", "x\nY\n"),
            ("a\nx\n", "@@\n-x\n-\n+Y\n+\n", "a\nY\n"),
            ("a\n", "@@\n a\n \n+b\n", "a\n\nb\n"),
            ("x\nq\nx\n", "@@ x\n-x\n+Y\n", "x\nq\nY\n"),
            ("a\nx\nx\n", "@@\n-a\n+A\n x\n@@\n-x\n+Y\n", "A\nx\nY\n"),
            // Codex finds no place for these.
            ("x\nq\n", "@@ x\n-x\n+Y\n", "Y\nq\n"),
            ("a\nx\n", "@@\n-a\n+A\n x\n@@\n-x\n+Y\n", "A\nY\n"),
        ],
    );
}

#[test]
fn a_codex_marker_may_be_indented_unless_it_is_context() {
    for patch in [
        "  *** Begin Patch\n  *** Update File: f\n@@\n-a\n+b\n  *** End Patch  \n",
        "*** Begin Patch \n*** Update File: f \n-a\n+b\n *** End Patch",
        "*** Begin Patch\n*** Add File: g\n+1\n \n *** Update File: f\n-a\n+b\n*** End Patch",
        "*** Begin Patch\n *** Update File: f\n-a\n+b\n *** Add File: g\n+1\n*** End Patch",
        "*** Begin Patch\n*** Delete File: f\n\t*** Add File: f\n+b\n*** End Patch",
        "<<'EOF'\n*** Begin Patch\n*** Update File: f\n-a\n+b\n*** End Patch\nEOF\n",
    ] {
        assert_eq!(patched("a\n", patch), b"b\n", "{patch}");
    }
    let (old, new) = ("*** Add File: g\n*** End Patch\na\n", "*** Add File: g\n*** End Patch\nb\n");
    check(codex, &[(old, " *** Add File: g\n *** End Patch\n-a\n+b\n", new)]);
}

#[test]
fn the_diff_of_a_long_file_has_only_its_changes() {
    let ws = Fixture::new();
    let middle: String = (0..100_000).map(|number| format!("{number}\n")).collect();
    ws.write("f", format!("x\n{middle}x\n"));
    let args = json!({"path": "f", "old_string": "x", "new_string": "x\ny", "replace_all": true});
    let hunks = "@@ -1,4 +1,5 @@\n x\n+y\n 0\n 1\n 2\n\
                 @@ -100000,3 +100001,4 @@\n 99998\n 99999\n x\n+y\n";
    assert_eq!(ws.call("edit_file", args).data().unwrap()["diff"], unified(hunks));
}

#[test]
fn a_rewrite_of_more_lines_than_are_aligned_at_once_keeps_crlf() {
    let ws = Fixture::new();
    let lines =
        |range: std::ops::Range<u32>| range.map(|number| format!("{number}\n")).collect::<String>();
    let new = format!("top\n{}{}", lines(0..35_000), lines(35_001..70_001));
    ws.write("f", lines(0..70_000).replace('\n', "\r\n"));
    let outcome = ws.call("write_file", json!({"path": "f", "content": new}));
    assert!(ws.read("f") == new.replace('\n', "\r\n"));
    assert_eq!(["added", "removed"].map(|key| &outcome.data().unwrap()[key]), [2, 1]);
}

#[test]
fn a_bad_patch_says_how_to_retry_and_changes_nothing() {
    let (failed, invalid) = ("patch_failed", "invalid_input");
    let old = b"a\nx\n b\nx\n\xE9\n";
    let ws = Fixture::new();
    ws.write("f", old);
    for (patch, code, advice) in [
        (unified("@@\n a\n-y\n+z\n"), failed, "expects \"y\", but line 2 is \"x\""),
        (unified("@@\n x\n-b\n+z\n"), failed, "line 3 differs from it in whitespace"),
        (unified("@@\n-x\n+z\n"), failed, "fits at line 2 and at line 4"),
        (unified("@@\n+z\n"), failed, "Add context lines"),
        (unified("@@ -1 +1 @@\n-a\n+z\n@@ -1 +1 @@\n-a\n+y\n"), failed, "same lines as hunk 1"),
        (codex("@@ nowhere\n+z\n"), failed, "names \"nowhere\""),
        (codex("@@\n- b\n@@\n-a\n"), failed, "in the order of the file"),
        (unified("@@\n-a\n+z\nx\n- b\n"), invalid, "Line 6 of the patch, \"x\""),
        (codex("-a\nx\n- b\n"), invalid, "Line 4 of the patch"),
        (codex("-a\n").replace("*** End Patch\n", ""), invalid, "cut off"),
        (unified("@@\n-a\n+日\n"), invalid, "U+65E5"),
        (unified(""), invalid, "no hunk"),
        ("@@\n-a\n".into(), invalid, "follows no file"),
        ("hello".into(), invalid, "names no file"),
        ("diff --git a/f b/f\nindex 1..2 100644\nGIT binary patch\n".into(), invalid, "binary"),
        (unified("@@\n-a\nBinary files a/g and b/g differ\n"), invalid, "binary"),
        ("diff --git a/m b/m\nnew file mode 160000\n".into(), invalid, "submodule"),
    ] {
        let error = ws.error("apply_patch", json!({"patch": patch}), code);
        assert!(error["message"].as_str().unwrap().contains(advice), "{error}");
        assert_eq!(ws.bytes("f"), old);
    }
    let error = ws.error("apply_patch", json!({"patch": unified("@@\n-a\n@@\n-q\n")}), failed);
    assert_eq!(error["details"], json!({"file": "f", "hunk": 2}));
}

#[test]
fn a_chunk_names_a_bounded_number_of_lines() {
    let patch = |names: usize| codex(&format!("{}-b\n+c\n", "@@ a\n".repeat(names)));
    assert_eq!(patched("aa\nb\n", &patch(32)), b"aa\nc\n");
    let error = Fixture::new().error("apply_patch", json!({"patch": patch(33)}), "invalid_input");
    assert!(error["message"].as_str().unwrap().contains("limit of 32 `@@` lines"), "{error}");
}

proptest! {
    #![proptest_config(seeded(1, 200))]

    #[test]
    fn bytes_outside_the_hunks_are_unchanged(
        lines in prop::collection::vec(("[a é€\t]{0,4}", select(&["\n", "\r\n"][..]), 0..5), 2..12),
        (encoding, is_codex, unended) in (0..5, any::<bool>(), any::<bool>()),
    ) {
        let encode = |text: &str| match encoding {
            0 => text.as_bytes().to_vec(),
            1 => format!("\u{feff}{text}").into_bytes(),
            2 => utf16le(text),
            3 => utf16be(text),
            _ => {
                // It takes some prose to tell the encoding.
                let text = "déjà très âgé, ".repeat(30) + "\n\r\n" + text;
                encoding_rs::WINDOWS_1252.encode(&text).0.into_owned()
            }
        };
        let last = if unended { "é" } else { "é\n" };
        let crlf = lines.iter().filter(|line| line.1 == "\r\n").count();
        let commonest = if crlf * 2 > lines.len() + usize::from(!unended) { "\r\n" } else { "\n" };
        let (mut old, mut new, mut hunks) = (String::new(), String::new(), String::new());
        for (number, (text, ending, change)) in lines.iter().enumerate() {
            let line = format!("{number}{text}.");
            old += &format!("{line}{ending}");
            match change {
                0 => hunks += &format!("@@\n-{line}\n"),
                1 => hunks += &format!("@@\n-{line}\n+né\n"),
                _ => new += &format!("{line}{ending}"),
            }
            if *change == 1 {
                new += &format!("né{commonest}");
            }
        }
        hunks += "@@\n+€\n é\n";
        let patch = if is_codex { codex(&hunks) } else { unified(&hunks) };
        prop_assert_eq!(patched(encode(&(old + last)), &patch), encode(&format!("{new}€{commonest}{last}")));
    }
}
