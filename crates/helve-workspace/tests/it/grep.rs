use helve_core::{Value, json};

use crate::fixture::{Fixture, utf16be, utf16le};

#[track_caller]
fn content(fixture: &Fixture, mut args: Value) -> String {
    args["output_mode"] = "content".into();
    fixture.text("grep", args)
}

#[test]
fn each_mode_has_its_rows() {
    let fixture = Fixture::new();
    fixture.write("b", "hit hit\nmiss\nHIT\nhit").write("a/c", "hit\n").write("bin", "hit\0");
    for (args, text) in [
        (json!({"pattern": "hit"}), "a/c\nb"),
        (json!({"pattern": "hit", "output_mode": "count"}), "a/c:1\nb:2"),
        (json!({"pattern": "hit", "output_mode": "count", "ignore_case": true}), "a/c:1\nb:3"),
        (json!({"pattern": "hit", "output_mode": "content"}), "a/c:1:hit\nb:1:hit hit\nb:4:hit"),
        (json!({"pattern": "h.t", "literal": true}), "(no matches)"),
        (json!({"pattern": "hit", "offset": 2}), "(no results at offset 2; 2 total)"),
    ] {
        assert_eq!(fixture.text("grep", args), text);
    }
}

#[test]
fn context_merges_parts_and_pages() {
    let fixture = Fixture::new();
    fixture.write("a", "1\nx\n3\nx\n5\n6\n7\nx\n").write("b", "x\n2\n");
    for (mut args, text) in [
        (json!({"context": 1}), "a-1-1 a:2:x a-3-3 a:4:x a-5-5 -- a-7-7 a:8:x -- b:1:x b-2-2"),
        (
            json!({"context": 1, "before_context": 0}),
            "a:2:x a-3-3 a:4:x a-5-5 -- a:8:x -- b:1:x b-2-2",
        ),
        (json!({"context": 1, "offset": 2}), "a-7-7 a:8:x -- b:1:x b-2-2"),
        (
            json!({"context": 1, "offset": 1, "head_limit": 1}),
            "a-3-3 a:4:x a-5-5 [... showing 1..2 of 4; call again with offset=2 for more ...]",
        ),
    ] {
        args["pattern"] = "x".into();
        assert_eq!(content(&fixture, args).replace('\n', " "), text);
    }
}

#[test]
fn only_lf_and_crlf_end_lines() {
    let fixture = Fixture::new();
    fixture.write("a", "one\r\ntwo\rthree\r\nfour\n");
    assert_eq!(content(&fixture, json!({"pattern": "e$"})), "a:1:one\na:2:two\rthree");
    assert_eq!(content(&fixture, json!({"pattern": "^[^\\r]+e$"})), "a:1:one");
    assert_eq!(content(&fixture, json!({"pattern": "two$|^three"})), "(no matches)");
    assert_eq!(content(&fixture, json!({"pattern": "four"})), "a:3:four");
    assert_eq!(content(&fixture, json!({"pattern": "\\r$"})), "a:1:one\na:2:two\rthree");
}

#[test]
fn multiline_matches_span_lines_of_either_ending() {
    let fixture = Fixture::new();
    fixture.write("a", "zero\r\none\r\ntwo\r\n");
    for pattern in ["one.two", "one\\ntwo"] {
        assert_eq!(
            content(&fixture, json!({"pattern": pattern, "multiline": true})),
            "a:2:one\na:3:two"
        );
    }
    assert_eq!(content(&fixture, json!({"pattern": "one.two"})), "(no matches)");
}

#[test]
fn a_bad_pattern_says_how_to_retry() {
    let fixture = Fixture::new();
    for (pattern, advice) in
        [("f(", "literal=true"), ("(?=a)", "look-around"), ("a\\nb", "multiline=true")]
    {
        let error = fixture.error("grep", json!({"pattern": pattern}), "invalid_input");
        assert!(error["message"].as_str().unwrap().contains(advice), "{error}");
        assert_eq!(error["details"]["pattern"], pattern);
    }
}

#[test]
fn every_encoding_is_searched_whether_small_or_streamed() {
    let fixture = Fixture::new();
    for padding in [0, 60_000] {
        let text = "pad\r\n".repeat(padding) + "café au lait\r\n";
        let row = format!("a:{}:café au lait", padding + 1);
        for bytes in [format!("\u{feff}{text}").into(), utf16le(&text), utf16be(&text)] {
            fixture.write("a", bytes);
            for path in [".", "a"] {
                assert_eq!(content(&fixture, json!({"pattern": "^café.*t$", "path": path})), row);
            }
        }
        fixture.write("a", text.chars().map(|c| c as u8).collect::<Vec<_>>());
        let legacy = content(&fixture, json!({"pattern": "^café.*t$"}));
        assert!(legacy.starts_with(&format!("{row}\n[... not valid UTF-8")), "{legacy}");
    }
}

#[test]
fn a_minified_line_shows_a_window_around_its_match() {
    let fixture = Fixture::new();
    let side = "é".repeat(100_000);
    fixture.write("a", format!("{side}needle{side}\nneedle{side}\n{side}needle"));
    let e = |count| "é".repeat(count);
    let rows = [
        format!("a:1:[...]{}needle{}[...]", e(200), e(294)),
        format!("a:2:needle{}[...]", e(494)),
        format!("a:3:[...]{}needle", e(494)),
    ];
    assert_eq!(content(&fixture, json!({"pattern": "needle"})), rows.join("\n"));
}

#[test]
fn an_oversized_file_is_searched_and_anything_skipped_is_reported() {
    let fixture = Fixture::with(|builder| builder.max_file_bytes(1024));
    fixture.write("log", "padding\n".repeat(150_000) + "needle\n");
    assert_eq!(content(&fixture, json!({"pattern": "needle"})), "log:150001:needle");
    let multiline = fixture.text("grep", json!({"pattern": "g.needle", "multiline": true}));
    assert!(multiline.starts_with("(no matches)\n[... 1 skipped: \"log\" (over"), "{multiline}");

    fixture.write("log", "needle\n".to_owned() + &"x".repeat(2 << 20));
    let partial = content(&fixture, json!({"pattern": "needle"}));
    assert!(partial.starts_with("log:1:needle\n[... 1 skipped: \"log\" (from a line"), "{partial}");

    fixture.write("log", "needle\0");
    let named = fixture.text("grep", json!({"pattern": "needle", "path": "log"}));
    assert_eq!(named, "(no matches)\n[... 1 skipped: \"log\" (binary file) ...]");

    fixture.write("log", &utf16le("needle")[2..]);
    assert!(fixture.text("grep", json!({"pattern": "needle"})).contains("UTF-16 without a BOM"));
}
