//! `edit_file` and `multi_edit`: what matches, and what is said when nothing does.

use helve_core::{Call, Value, json};

use crate::fixture::{Fixture, utf16be, utf16le};

fn args(old: &str, new: &str) -> Value {
    json!({"path": "f", "old_string": old, "new_string": new})
}

fn with(mut args: Value, key: &str, value: impl Into<Value>) -> Value {
    args[key] = value.into();
    args
}

fn data(ws: &Fixture, tool: &str, args: Value) -> Value {
    let mut outcome = serde_json::to_value(ws.call(tool, args)).unwrap();
    assert_eq!(outcome["isError"], false, "{}", outcome["text"]);
    outcome["data"].take()
}

/// The error of an edit that must leave `file` as it is.
#[track_caller]
fn refused(file: impl AsRef<[u8]>, args: Value, code: &str) -> Value {
    let ws = Fixture::new();
    let error = ws.write("f", &file).error("edit_file", args, code);
    assert_eq!(ws.bytes("f"), file.as_ref());
    error
}

#[test]
fn a_literal_edit_keeps_everything_else() {
    let ws = Fixture::new();
    let table: &[(&[u8], &str, &str, &[u8])] = &[
        // openai/codex#4003
        (
            b"leek\r\nkale\r\npea\r\n",
            "leek\nkale",
            "leek\nchard\nkale",
            b"leek\r\nchard\r\nkale\r\npea\r\n",
        ),
        // anthropics/claude-code#85842
        (b"p\xE2t\xE9\nqty=1\n", "qty=1", "qty=2", b"p\xE2t\xE9\nqty=2\n"),
        (b"p\xE2t\xE9\n", "pâté", "crème €", b"cr\xE8me \x80\n"),
        // A stray byte in UTF-8.
        (b"a \xE9 b \xC3\xA9\n", "a \u{fffd} b", "→ \u{fffd} c", b"\xE2\x86\x92 \xE9 c \xC3\xA9\n"),
        (b"\xEF\xBB\xBFa\nb", "a\nb", "x\ny", b"\xEF\xBB\xBFx\ny"),
        (b"a\r\nb\nc\r\nd\ne\n", "a\nb\nc\nd", "A\nb\nnew\nc\nD", b"A\r\nb\nnew\nc\r\nD\ne\n"),
        (b"a\nb\r\nc\n", "b", "b\nnew", b"a\nb\r\nnew\nc\n"),
        (b"a\nb\r\nc\n", "b", "x\ny", b"a\nx\ny\r\nc\n"),
        (b"a\nb\n", "a\r\nb", "a\r\nx\r\nb", b"a\nx\nb\n"),
        (b"a", "a", "a\r\nb", b"a\r\nb"),
        (b"a\rb\r", "b", "c", b"a\rc\r"),
        (b"a\r\nb\r\n", "a\n", "", b"b\r\n"),
        (b"cost", "cost", "$& $1 \\1 $$ \\n", b"$& $1 \\1 $$ \\n"),
        (&utf16le("a😀\r\nb"), "😀\nb", "é\n\nc", &utf16le("aé\r\n\r\nc")),
        (&utf16be("a😀\r\nb"), "b", "b\n😀", &utf16be("a😀\r\nb\r\n😀")),
        (b"\xFF\xFEa\0\0\xD8b\0c", "a\u{fffd}b", "x\u{fffd}y", b"\xFF\xFEx\0\0\xD8y\0c"),
    ];
    for (file, old, new, expected) in table {
        let text = ws.write("f", file).text("edit_file", args(old, new));
        assert_eq!(text.lines().next(), Some("Replaced 1 occurrence(s) in f."));
        assert_eq!(ws.bytes("f").escape_ascii().to_string(), expected.escape_ascii().to_string());
    }
}

#[test]
fn a_tolerant_edit_is_fitted_to_the_file_and_disclosed() {
    let ws = Fixture::new();
    for (tier, file, old, new, expected) in [
        (
            "indentation",
            "def f():\n    if a:\n        b()\n\n    c()\n",
            "if a:\n    b()\n\nc()\n",
            "if a:\n    b()\n    d()\n\ne()\n",
            "def f():\n    if a:\n        b()\n        d()\n\n    e()\n",
        ),
        ("indentation", "a\n  b\n", "    a\n      b", "    a\n      c\n    d", "a\n  c\nd\n"),
        ("indentation", "\ta\r\n\tb\r\n", "    a\n    b", "    a\n    c", "\ta\r\n\tc\r\n"),
        // The second block has the same lines in another shape.
        ("indentation", " a\n  b\n a\n b\n", "\t\ta\n\t\t b", "\t\tc", " c\n a\n b\n"),
        ("indentation", "a\nb", "b\n", "c\n", "a\nc"),
        ("indentation", "a\n \n b\n", "\nb", "\nc", "a\n \n c\n"),
        ("trimmed_lines", "a  \nb \n", "a\nb", "a\nc", "a  \nc \n"),
        ("trimmed_lines", "  if a: \n    b\n", "if a:\n    b", "if c:\n    b", "  if c: \n    b\n"),
        (
            "collapsed_whitespace",
            "a  = 1\nb\t= 2\n",
            "a = 1\nb = 2",
            "a = 1\nb = 3",
            "a  = 1\nb\t= 3\n",
        ),
        ("trimmed_substring", "x = f(1);\n", "  f(1)\n", "  f(2)\n", "x = f(2);\n"),
        ("trimmed_substring", "  f(1);\n", "    f(1", "    g();\n    f(2", "  g();\n  f(2);\n"),
        ("typography", "x “a” – b’s y\n", "\"a\" - b's", "c", "x c y\n"),
        ("typography", "  “a”\n  b\n", "\"a\"\nb", "\"a\"\nc", "  “a”\n  c\n"),
        ("collapsed_whitespace", "a\tb\t\t1\n", "a b 1", "a b 2", "a\tb\t\t2\n"),
        ("collapsed_whitespace", "a\tb\t1\t\n", "a b 1", "a b 2\nc d", "a\tb\t2\t\nc d\n"),
        ("collapsed_whitespace", "a\tb\t1\n", "a b 1", "top\na b 2", "top\na\tb\t2\n"),
        ("collapsed_whitespace", "a\tb\t1\n", "a b 1", "a  b 1", "a  b\t1\n"),
        ("collapsed_whitespace", "a\t1\nb\t\t2\n", "a 1\nb 2", "b 2\na 1", "b\t\t2\na\t1\n"),
        (
            "typography",
            "say “a” – it’s 1\n",
            "\"a\" - it's 1",
            "\"b\" - it's 2",
            "say “b” – it’s 2\n",
        ),
        ("typography", "“a b” c’s\n", "\"a b\" c's", "\"a\nb\" c's", "“a\nb” c’s\n"),
        ("accents", "un cafe\u{301} 1\n", "café 1", "Cafés 2", "un Cafe\u{301}s 2\n"),
        ("typography", "a\n  “b”\nc\n", "\"b\"\n", "", "a\nc\n"),
        ("accents", "café\t1\n", "cafe\u{301} 1", "cafe\u{301} 2", "café\t2\n"),
        ("accents", "e\u{301}te\u{301}\n", "été", "éte", "e\u{301}te\n"),
        ("accents", "\u{1112}\u{1161}\u{11AB} 1\n", "한 1", "한 2", "\u{1112}\u{1161}\u{11AB} 2\n"),
    ] {
        let preview = data(ws.write("f", file), "edit_file", with(args(old, new), "dry_run", true));
        assert_eq!(preview["match"], tier, "{file:?}");
        let text = ws.text("edit_file", args(old, new));
        assert!(text.starts_with("Replaced 1 occurrence(s) in f.\n[... tolerant match"), "{text}");
        assert_eq!(String::from_utf8(ws.bytes("f")).unwrap(), expected);
    }
}

#[test]
fn indentation_that_cannot_be_told_is_refused() {
    for (file, old, new) in [
        ("  if a:\n      b\n", "if a:\n  b", "if a:\n  c"),
        ("\tif a:\n\t\tb\n", "    if a:\n        b", "    if a:\n        c"),
        ("\ta\n", "    a", "    a\n        b"),
        ("a\nb\n", "  a\n  b", "  a\nc"),
    ] {
        let error = refused(file, args(old, new), "no_match");
        assert!(error["message"].as_str().unwrap().contains("indentation"), "{error}");
    }
}

#[test]
fn several_places_are_ambiguous_and_listed() {
    for (file, old, lines) in [
        ("a\nb\na\n", "a", json!([1, 3])),
        ("aaa", "aa", json!([1, 1])),
        ("é\né\né\n", "é\né", json!([1, 2])),
        ("  a\n  b\n\ta\n\tb\n", "a\nb", json!([1, 3])),
        ("“a”\n„a“\n", "\"a\"", json!([1, 2])),
    ] {
        assert_eq!(refused(file, args(old, "x"), "ambiguous_match")["details"]["lines"], lines);
    }
    let details = &refused("a\n".repeat(5000), args("a", "x"), "ambiguous_match")["details"];
    assert_eq!((&details["count"], details["lines"].as_array().unwrap().len()), (&json!(5000), 20));
}

#[test]
fn a_miss_says_how_to_retry() {
    let file = "use a;\nfn main() {\n    let total = 1;\n}\n";
    for (args, said) in [
        (args("let totals = 2;", "x"), "The nearest text is:\n     3\t    let total = 1;"),
        (args("     2\tfn main() {\n     3\t    let total = 1;", "x"), "line number prefixes"),
        (with(args("fn  main() {", "x"), "replace_all", true), "must match exactly"),
        (args("fn  main() {", "fn main() {"), "as it already is"),
        (args("\t\n", "x"), "copy the text exactly."),
    ] {
        let error = refused(file, args, "no_match");
        assert!(error["message"].as_str().unwrap().contains(said), "{error}");
    }
}

#[test]
fn text_that_only_looks_the_same_is_explained() {
    for (file, old, said) in [("a\rb\r", "a\nb", "CR alone"), ("cafe\u{301}", "café", "combining")]
    {
        let error = refused(file, with(args(old, "x"), "replace_all", true), "no_match");
        assert!(error["message"].as_str().unwrap().contains(said), "{error}");
    }
}

#[test]
fn every_tool_says_that_a_file_with_only_cr_is_one_line() {
    let ws = Fixture::new();
    assert_eq!(
        ws.write("f", "a\rb\r").text("read_file", json!({"path": "f"})),
        "     1\ta\rb\r\n[... the file has CR but no LF, so it counts as one line ...]"
    );
    assert_eq!(
        ws.text("grep", json!({"pattern": "^b"})),
        "(no matches)\n[... 1 skipped: \"f\" (its CR line breaks; searched as one line) ...]"
    );
    assert!(ws.text("grep", json!({"pattern": "b"})).starts_with("f\n"));
    assert!(ws.text("edit_file", args("b", "b\nc")).ends_with("and now has both ...]"));
}

#[test]
fn what_cannot_be_done_changes_nothing() {
    refused("a", args("a", "a"), "invalid_input");
    refused("a", args("", "b"), "invalid_input");
    refused("a\r\n", args("a\r\n", "a\n"), "invalid_input");
    refused("a\0", args("a", "b"), "is_binary");
    let error = refused(utf16le("some text\0"), args("t", "b"), "is_binary");
    assert_eq!(error["message"], "\"f\" is a binary file, not text: it has a NUL byte.");
    let error = refused("", args("a", "b"), "no_match");
    assert!(error["message"].as_str().unwrap().contains("The file is empty"), "{error}");
    refused(b"\xFF\xFEa\0b", args("\u{fffd}", "\u{fffd}c"), "invalid_input");
    let error = refused(b"caf\xE9", args("caf", "→"), "invalid_input");
    assert!(error["message"].as_str().unwrap().contains("U+2192"), "{error}");

    let ws = Fixture::with(|builder| builder.max_file_bytes(1024));
    ws.error("edit_file", args("a", "b"), "not_found");
    ws.write("d/f", "a").error("edit_file", with(args("a", "b"), "path", "d"), "not_a_file");
    ws.write("f", "a".repeat(1025)).error("edit_file", args("a", "b"), "too_large");
    let grow = with(args("a", "bb"), "replace_all", true);
    let error = ws.write("f", "a".repeat(1000)).error("edit_file", grow, "too_large");
    assert_eq!((&error["details"]["size"], ws.bytes("f")), (&json!(2000), vec![b'a'; 1000]));
}

/// Each of these would take minutes if its time grew with the square of its size.
#[test]
fn large_repetitive_edits_finish_and_fit_the_result_limit() {
    let ws = Fixture::new();
    ws.write("f", "x = a\r\n".repeat(50_000));
    let call = Call::new("edit_file", with(args("a", "b"), "replace_all", true));
    let outcome = serde_json::to_value(ws.run(call.result_limit(2000))).unwrap();
    assert_eq!(outcome["text"], "Replaced 50000 occurrence(s) in f.");
    assert_eq!(outcome["data"]["added"], 50_000);
    assert_eq!(outcome["data"]["diff_truncated"], true);
    assert_eq!(ws.bytes("f"), "x = b\r\n".repeat(50_000).as_bytes());
    ws.error("edit_file", args(&("x = b\n".repeat(25_000) + "y"), "z"), "no_match");
    ws.error("edit_file", args(&" x = b\n".repeat(25_000), "z"), "ambiguous_match");
}

#[test]
fn a_dry_run_shows_the_diff_that_the_edit_then_makes() {
    let ws = Fixture::new();
    ws.write("f", "1\n2\n3\n4\n5\n6");
    let diff = "--- a/f\n+++ b/f\n@@ -3,4 +3,4 @@\n 3\n 4\n 5\n-6\n\\ No newline at end of file\n\
                +six\n\\ No newline at end of file\n";
    let text = ws.text("edit_file", with(args("6", "six"), "dry_run", true));
    assert_eq!(text, format!("Would replace 1 occurrence(s) in f.\n{diff}"));
    assert_eq!(ws.bytes("f"), b"1\n2\n3\n4\n5\n6");
    assert_eq!(data(&ws, "edit_file", args("6", "six"))["diff"], diff);
}

#[test]
fn a_stale_hash_is_a_conflict() {
    let ws = Fixture::new();
    let first = data(ws.write("f", "a"), "read_file", json!({"path": "f"}))["hash"].take();
    let edited = data(&ws, "edit_file", with(args("a", "ab"), "expected_hash", first.clone()));
    assert_eq!(edited["hash"], data(&ws, "read_file", json!({"path": "f"}))["hash"]);
    for (tool, args) in [
        ("edit_file", args("a", "c")),
        ("multi_edit", json!({"path": "f", "edits": [{"old_string": "a", "new_string": "c"}]})),
        ("write_file", json!({"path": "f", "content": "c"})),
        ("write_file", json!({"path": "gone", "content": "c"})),
    ] {
        ws.error(tool, with(args, "expected_hash", first.clone()), "conflict");
    }
    assert_eq!((ws.bytes("f"), ws.root.join("gone").exists()), (b"ab".to_vec(), false));
}

#[test]
fn multi_edit_is_sequential_and_all_or_nothing() {
    let ws = Fixture::new();
    let edits = |last: &str| {
        json!({"path": "f", "edits": [
            {"old_string": "a", "new_string": "b", "replace_all": true},
            {"old_string": last, "new_string": "c"},
        ]})
    };
    let error = ws.write("f", "a\r\na\r\n").error("multi_edit", edits("b"), "ambiguous_match");
    assert_eq!(error["details"], json!({"path": "f", "count": 2, "lines": [1, 2], "index": 1}));
    assert!(error["message"].as_str().unwrap().starts_with("edit[1]: "));
    ws.error("multi_edit", json!({"path": "f", "edits": []}), "invalid_input");
    assert_eq!(ws.error("multi_edit", edits(""), "invalid_input")["details"]["index"], 1);
    assert_eq!(ws.bytes("f"), b"a\r\na\r\n");
    assert_eq!(ws.text("multi_edit", edits("b\nb")), "Applied 2 edit(s) to f.");
    assert_eq!(ws.bytes("f"), b"c\r\n");
}
