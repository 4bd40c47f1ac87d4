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
        assert_eq!(legacy, row);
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

#[test]
fn a_cut_line_is_marked_in_the_data_and_keeps_its_match() {
    for limit in [1024, 131_072] {
        let fixture = Fixture::with(|builder| builder.max_output_bytes(limit));
        let side = "語".repeat(3000);
        fixture.write("a", format!("{side}open{side}needle{side}\nshort\n"));
        for (pattern, column, shown) in [
            ("needle", 6005, &["needle"][..]),
            (".*needle.*", 1, &["needle"]),
            ("open.*needle", 3001, &["open", "needle"]),
        ] {
            let outcome =
                fixture.call("grep", json!({"pattern": pattern, "output_mode": "content"}));
            assert_eq!(outcome.data().unwrap()["truncated"], true);
            let item = &outcome.data().unwrap()["matches"][0];
            assert_eq!((&item["truncated"], &item["column"]), (&json!(true), &json!(column)));
            assert_eq!(outcome.text(), format!("a:1:{}", item["text"].as_str().unwrap()));
            assert!(shown.iter().all(|word| outcome.text().contains(word)), "{}", outcome.text());
        }
        let whole = fixture.call("grep", json!({"pattern": "short", "output_mode": "content"}));
        let matches = json!([{"path": "a", "line": 2, "text": "short"}]);
        assert_eq!(whole.data().unwrap()["matches"], matches);
        assert_eq!(whole.data().unwrap()["truncated"], false);
    }
}

#[test]
fn the_last_line_of_a_multiline_match_shows_where_it_ends() {
    let fixture = Fixture::new();
    let side = "-".repeat(3000);
    fixture.write("a", format!("{side}open{side}\n{side}close{side}\n"));
    let rows = content(&fixture, json!({"pattern": "open.*close", "multiline": true}));
    let (first, last) = rows.split_once('\n').unwrap();
    assert!(first.contains("open") && last.contains("close"), "{rows}");
}

#[test]
fn a_large_pattern_finds_the_same_lines_as_a_small_one() {
    let fixture = Fixture::new();
    let line = |n: usize| format!("{}{}\n", "é-".repeat(n % 5 * 300), ["ab", "", "a b"][n % 3]);
    fixture.write("a", (0..30).map(line).collect::<String>());
    for multiline in [false, true] {
        for pattern in ["ab$", "^$", r"\ba\s+b\b", "-[^a]*a b"] {
            let rows = |pattern: &str| {
                let mut args = json!({"pattern": pattern, "multiline": multiline});
                args["output_mode"] = "count".into();
                fixture.text("grep", args)
            };
            assert_ne!(rows(pattern), "(no matches)");
            // The text is searched in pieces, which are the shorter the larger the pattern is.
            assert_eq!(rows(&format!("{pattern}|z{{3000}}")), rows(pattern), "{pattern}");
        }
    }
}

#[test]
fn an_accent_matches_whether_composed_or_combining() {
    let fixture = Fixture::new();
    for spellings in [
        &["caf\u{e9}", "cafe\u{301}"][..],
        &["vi\u{1ec7}t", "vie\u{323}\u{302}t", "vi\u{ea}\u{323}t", "vi\u{1eb9}\u{302}t"],
        &["\u{d55c}", "\u{1112}\u{1161}\u{11ab}"],
    ] {
        fixture.write("a", spellings.join("\n") + "\ncafe\nviet\n\u{d558}");
        let rows = (1..).zip(spellings).map(|(number, text)| format!("a:{number}:{text}"));
        let rows = rows.collect::<Vec<_>>().join("\n");
        for typed in spellings {
            assert_eq!(content(&fixture, json!({"pattern": typed, "literal": true})), rows);
            let upper = format!("^{}$", typed.to_uppercase());
            assert_eq!(content(&fixture, json!({"pattern": upper, "ignore_case": true})), rows);
        }
    }
    fixture.write("a", "\u{e9}\u{e9}\ne\u{301}e\u{301}\n;\n");
    for (pattern, count) in [
        ("^\u{e9}{2}$", "a:2"),
        ("^e\u{301}+$", "a:2"),
        ("^[\u{e8}\u{e9}]{2}$", "a:2"),
        ("^[e\u{301}]{2}$", "a:2"),
        (r"\x{e9}", "a:1"),
        ("\u{301}", "a:1"),
        ("\u{37e}", "(no matches)"),
    ] {
        let args = json!({"pattern": pattern, "output_mode": "count"});
        assert_eq!(fixture.text("grep", args), count, "{pattern}");
    }
}

#[test]
fn binary_files_are_not_listed() {
    let fixture = Fixture::new();
    let table: Vec<_> = (0..400u16).rev().map(|n| n % 200).flat_map(u16::to_le_bytes).collect();
    fixture.write("table.bin", table).write("a.o", "\x7fELF\0\0hit").write("text", "hit\n");
    fixture.write("key.der", b"\x30\x0d\x06\x09\x2a\x86\x48").write("progress", "1%\r2%\r");
    let outcome = fixture.call("grep", json!({"pattern": "hit"}));
    assert_eq!(outcome.text(), "text");
    assert_eq!(outcome.data().unwrap()["binary_files"], 2);
    assert_eq!(fixture.text("grep", json!({"pattern": "^hit", "glob": "!progress"})), "text");
}

#[test]
fn a_legacy_file_has_the_text_that_read_file_shows() {
    let fixture = Fixture::new();
    for (encoding, word, line) in [
        (encoding_rs::WINDOWS_1251, "привет", "привет"),
        (encoding_rs::WINDOWS_1251, "ПРИВЕТ", "Скажи привет всему миру"),
        (encoding_rs::SHIFT_JIS, "ソフト", "これは表示ソフトです"),
    ] {
        // In a streamed file, the first match comes long before the encoding shows.
        for padding in [0, 100_000] {
            let text = format!("first\r\n{}{line}\r\n", "pad\r\n".repeat(padding));
            fixture.write("a", encoding.encode(&text).0);
            let (number, pattern) = (padding + 2, format!("first|{word}"));
            let mut args = json!({"pattern": pattern, "ignore_case": true});
            assert_eq!(content(&fixture, args.clone()), format!("a:1:first\na:{number}:{line}"));
            args["output_mode"] = "count".into();
            assert_eq!(fixture.text("grep", args), "a:2");
            let read = fixture.text("read_file", json!({"path": "a", "offset": number}));
            assert!(read.contains(line), "{read}");
        }
    }
}

#[test]
fn a_miss_that_an_encoding_or_a_stray_nul_could_cause_says_so() {
    let fixture = Fixture::new();
    fixture.write("a", b"Le caf\xE9 est ferm\xE9.\n");
    let note = "[... 1 file(s) could hide a match, such as \"a\" (not valid UTF-8; read as \
                windows-1252) ...]";
    for path in [".", "a"] {
        let text = fixture.text("grep", json!({"pattern": "й", "path": path}));
        assert_eq!(text, format!("(no matches)\n{note}"));
    }
    assert_eq!(fixture.text("grep", json!({"pattern": "tea"})), "(no matches)");

    fixture.write("b", "tea\0,3\n").write("c", "\x7fELF\x02\0 tea");
    let note =
        "[... 1 file(s) could hide a match, such as \"b\" (has a NUL; taken for binary) ...]";
    assert_eq!(fixture.text("grep", json!({"pattern": "tea"})), format!("(no matches)\n{note}"));
    assert_eq!(fixture.text("grep", json!({"pattern": "milk"})), "(no matches)");
}
