use helve_core::{Call, json};

use crate::fixture::{Fixture, utf16be, utf16le};

#[test]
fn offset_and_limit_choose_the_lines() {
    let fixture = Fixture::new();
    fixture.write("a", "one\n\nthree").write("empty", "");
    let all = "     1\tone\n     2\t\n     3\tthree";
    for (offset, limit, text) in [
        (1, 3, all),
        (i64::MIN, 9, all),
        (-1, 9, "     3\tthree"),
        (2, 1, "     2\t\n[... 1 of 3 lines shown; continue with offset=3 ...]"),
        (-3, 1, "     1\tone\n[... 1 of 3 lines shown; continue with offset=2 ...]"),
    ] {
        let args = json!({"path": "a", "offset": offset, "limit": limit});
        assert_eq!(fixture.text("read_file", args), text);
    }
    for offset in [0, 4, i64::MAX] {
        let error =
            fixture.error("read_file", json!({"path": "a", "offset": offset}), "invalid_input");
        assert_eq!(error["details"]["line_count"], 3);
    }
    assert_eq!(fixture.text("read_file", json!({"path": "empty"})), "(empty file)");
}

#[test]
fn every_encoding_and_line_ending_reads_alike() {
    let fixture = Fixture::new();
    let text = "café\r\n😀\rsame line\n";
    for bytes in [text.into(), format!("\u{feff}{text}").into(), utf16le(text), utf16be(text)] {
        fixture.write("a", bytes);
        assert_eq!(
            fixture.text("read_file", json!({"path": "a"})),
            "     1\tcafé\n     2\t😀\rsame line"
        );
    }
}

#[test]
fn a_line_is_cut_after_2000_characters() {
    let fixture = Fixture::new();
    let full = "😀".repeat(2000);
    fixture.write("a", format!("{full}\r\n{full}x\n{}\nend", full.repeat(50)));
    let cut = format!("{full} [... line truncated ...]");
    let expected = format!("     1\t{full}\n     2\t{cut}\n     3\t{cut}\n     4\tend");
    let outcome = fixture.call("read_file", json!({"path": "a"}));
    let footer = "[... 2 line(s) cut; read on with offset=2 column=2001 ...]";
    assert_eq!(outcome.text(), format!("{expected}\n{footer}"));
    assert_eq!(outcome.data().unwrap()["truncated"], true);
    let rest = json!({"path": "a", "offset": 2, "column": 2001, "limit": 1});
    assert!(fixture.text("read_file", rest).starts_with("     2\tx\n[... 1 of 4 lines"));
    for column in [2002, u64::MAX] {
        let args = json!({"path": "a", "offset": 2, "column": column});
        fixture.error("read_file", args, "invalid_input");
    }
}

#[test]
fn following_the_footers_gives_all_of_a_long_line() {
    let line: String = (0..20_000).map(|n| format!("{n}é😀")).collect();
    for (bytes, chars) in [(131_072, 1_000_000), (1024, 1_000_000), (131_072, 900)] {
        let fixture = Fixture::with(|builder| builder.max_output_bytes(bytes));
        let line =
            &line[..line.floor_char_boundary(if bytes.min(chars) < 2000 { 9000 } else { 300_000 })];
        fixture.write("a", format!("{line}\r\n"));
        let (mut read, mut column) = (String::new(), json!(1));
        while !column.is_null() {
            let call = Call::new("read_file", json!({"path": "a", "column": column}));
            let outcome = fixture.run(call.result_limit(chars));
            let (text, data) = (outcome.text(), outcome.data().unwrap());
            assert!(text.len() <= bytes && text.chars().count() <= chars);
            read += text["     1\t".len()..].split(" [... line truncated").next().unwrap();
            column = data["next_column"].clone();
            assert_eq!(data["truncated"], !column.is_null());
        }
        assert!(read == line);
    }
}

#[test]
fn an_oversized_file_has_a_tail_but_no_hash() {
    let fixture = Fixture::with(|builder| builder.max_file_bytes(1024));
    fixture.write("log", (1..=50_000).map(|n| format!("line {n}\r\n")).collect::<String>());
    let outcome = fixture.call("read_file", json!({"path": "log", "offset": -2}));
    assert_eq!(outcome.text(), " 49999\tline 49999\n 50000\tline 50000");
    assert_eq!(outcome.data().unwrap().get("hash"), None);
}

#[test]
fn the_hash_is_of_the_whole_file_and_in_the_text_on_request() {
    let hash = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let fixture = Fixture::new();
    let outcome = fixture.write("a", "abc").call("read_file", json!({"path": "a"}));
    assert_eq!((outcome.text(), &outcome.data().unwrap()["hash"]), ("     1\tabc", &json!(hash)));
    let text = fixture.text("read_file", json!({"path": "a", "show_hash": true}));
    assert_eq!(text, format!("     1\tabc\n[... hash {hash} ...]"));
    let hash_of = |text: &str| {
        let outcome = fixture.write("b", text).call("read_file", json!({"path": "b", "limit": 1}));
        outcome.data().unwrap()["hash"].clone()
    };
    assert_ne!(hash_of("a\nb\n"), hash_of("a\nb\r\n"));
}

#[test]
fn a_nul_near_either_end_means_binary() {
    let fixture = Fixture::new();
    for (at, binary) in [(0, true), (7999, true), (8000, false), (12_000, false), (12_001, true)] {
        let mut bytes = vec![b'x'; 20_001];
        bytes[at] = 0;
        let outcome = fixture.write("a", bytes).call("read_file", json!({"path": "a"}));
        assert_eq!(outcome.text().starts_with("is_binary"), binary, "NUL at {at}");
        let missed = "(no matches)\n[... 1 file(s) could hide a match, such as \"a\" (has a NUL; \
                      taken for binary) ...]";
        let expected = if binary { missed } else { "a" };
        assert_eq!(fixture.text("grep", json!({"pattern": "x"})), expected);
    }
    fixture.write("wide", &utf16le("no mark")[2..]);
    let error = fixture.error("read_file", json!({"path": "wide"}), "is_binary");
    assert_eq!(error["details"]["encoding"], "UTF-16 without a BOM");
}

#[test]
fn an_image_is_known_by_its_bytes_and_returned_as_one() {
    let fixture = Fixture::with(|builder| builder.max_file_bytes(1024));
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    fixture.write("shot", png).write("text.gif", "GIF89a is a format");
    let outcome = serde_json::to_value(fixture.call("read_file", json!({"path": "shot"}))).unwrap();
    let image =
        json!({"type": "image", "data": "iVBORw0KGgoAAAANSUhEUg==", "mimeType": "image/png"});
    assert_eq!(outcome["content"][1], image);
    assert_eq!(
        fixture.text("read_file", json!({"path": "text.gif"})),
        "     1\tGIF89a is a format"
    );
    let error = fixture.write("big", png.repeat(100)).error(
        "read_file",
        json!({"path": "big"}),
        "too_large",
    );
    assert_eq!(error["details"], json!({"path": "big", "size": 1600, "limit": 1024}));
}

#[test]
fn a_wrong_path_says_how_to_retry() {
    let fixture = Fixture::new();
    fixture.write("src/main.rs", "");
    for (path, code, advice) in [
        ("src/mian.rs", "not_found", "\"main.rs\""),
        ("nothing/like/it", "not_found", "glob"),
        ("src", "not_a_file", "list_dir"),
        ("src/main.rs/x", "not_a_file", "is a file"),
        ("src/main.rs/", "not_a_file", "is a file"),
    ] {
        let error = fixture.error("read_file", json!({"path": path}), code);
        assert!(error["message"].as_str().unwrap().contains(advice), "{error}");
        assert_eq!(error["details"]["path"], path);
    }
}
