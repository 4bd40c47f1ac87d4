//! Files that are not UTF-8 are read as what they are, and an edit of one is right or refused.

use encoding_rs::*;
use helve_core::{Value, json};

use crate::fixture::Fixture;

/// Each with a sentence, and a word to add.
const SAMPLES: [(&Encoding, &str, &str); 10] = [
    (SHIFT_JIS, "表示ソフトの能力を十分に構成する予定です", "日本語"),
    (EUC_JP, "表示ソフトの能力を十分に構成する予定です", "日本語"),
    (GBK, "这个文件保存了我们的配置和说明", "中文"),
    (BIG5, "許多功能都在這個檔案裡面說明", "中文"),
    (EUC_KR, "이 파일은 설정과 설명을 담고 있습니다", "한국어"),
    (WINDOWS_1251, "привет, это файл с настройками", "пока"),
    (KOI8_U, "привет, это файл с настройками", "пока"),
    (WINDOWS_1250, "Příliš žluťoučký kůň úpěl ďábelské ódy", "čeština"),
    (WINDOWS_1253, "αυτό το αρχείο έχει τις ρυθμίσεις", "γεια"),
    (WINDOWS_1252, "déjà très âgé, le garçon dîne à côté", "crème"),
];

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "f", "old_string": old, "new_string": new, "replace_all": true})
}

#[test]
fn a_legacy_file_is_read_edited_patched_and_written_in_its_own_encoding() {
    for (encoding, sentence, word) in SAMPLES {
        let (ws, name) = (Fixture::new(), encoding.name().to_lowercase());
        let holds = |text: String| assert_eq!(ws.bytes("f"), *encoding.encode(&text).0, "{name}");
        ws.write("f", encoding.encode(&format!("{sentence}\r\na\\b\r\n")).0);
        assert_eq!(
            ws.text("read_file", json!({"path": "f"})),
            format!("     1\t{sentence}\n     2\ta\\b\n[... not UTF-8; read as {name} ...]")
        );
        ws.text("edit_file", edit("\\", "/"));
        ws.text("edit_file", edit("a/b", &format!("a/ {word}")));
        holds(format!("{sentence}\r\na/ {word}\r\n"));
        let patch = format!("--- a/f\n+++ b/f\n@@\n-a/ {word}\n+{word}\n");
        ws.text("apply_patch", json!({"patch": patch}));
        holds(format!("{sentence}\r\n{word}\r\n"));
        ws.text("write_file", json!({"path": "f", "content": format!("{word}\n{sentence}\n")}));
        holds(format!("{word}\r\n{sentence}\r\n"));
    }
}

#[test]
fn a_backslash_is_not_found_inside_a_shift_jis_character() {
    let ws = Fixture::new();
    ws.write("f", SHIFT_JIS.encode("C:\\表示ソフト\\a\n").0).text("edit_file", edit("\\", "/"));
    assert_eq!(ws.bytes("f"), *SHIFT_JIS.encode("C:/表示ソフト/a\n").0);
}

#[test]
fn however_short_the_file_an_edit_is_right_or_refused() {
    let (ws, mut wrong) = (Fixture::new(), Vec::new());
    for (encoding, sentence, word) in SAMPLES {
        let characters: Vec<_> = sentence.chars().collect();
        let pieces = [1, 2, 4, 8].into_iter().flat_map(|length| characters.windows(length));
        // Bytes that are valid UTF-8 are taken for that.
        let is_legacy = |piece: &String| str::from_utf8(&encoding.encode(piece).0).is_err();
        for piece in pieces.map(String::from_iter).filter(is_legacy) {
            let before = format!("1\\ {piece}\n");
            for (old, new) in [("\\", "/"), ("1", word)] {
                ws.write("f", encoding.encode(&before).0);
                let refused = ws.call("edit_file", edit(old, new)).is_error();
                let after = if refused { before.clone() } else { before.replace(old, new) };
                if ws.bytes("f") != *encoding.encode(&after).0 {
                    wrong.push(format!("{} {piece} {new}", encoding.name()));
                }
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_character_that_would_not_read_back_is_refused() {
    let (ws, file) = (Fixture::new(), SHIFT_JIS.encode("表示ソフト 1\n").0);
    ws.write("f", &file);
    for (new, code) in [("¥", "U+00A5"), ("é", "U+00E9"), ("😀", "U+1F600")] {
        for (tool, args) in
            [("edit_file", edit("1", new)), ("write_file", json!({"path": "f", "content": new}))]
        {
            let error = ws.error(tool, args, "invalid_input");
            assert!(error["message"].as_str().unwrap().contains(code), "{error}");
        }
    }
    assert_eq!(ws.bytes("f"), *file);
}

#[test]
fn a_stray_byte_leaves_a_file_utf8_and_is_never_overwritten() {
    let (ws, file) = (Fixture::new(), b"caf\xC3\xA9 1\n\xFF 2\n");
    let outcome = ws.write("f", file).call("read_file", json!({"path": "f"}));
    let start = "     1\tcafé 1\n     2\t\u{fffd} 2\n[... not valid UTF-8";
    assert!(outcome.text().starts_with(start), "{}", outcome.text());
    assert_eq!(outcome.data().unwrap()["lossy"], true);
    let patch = "--- a/f\n+++ b/f\n@@\n-\u{fffd} 2\n+\u{fffd} 3\n";
    ws.error("apply_patch", json!({"patch": patch}), "invalid_input");
    ws.text("edit_file", edit("1", "→"));
    assert_eq!(ws.bytes("f"), b"caf\xC3\xA9 \xE2\x86\x92\n\xFF 2\n");
}

#[test]
fn text_far_from_both_ends_decides_the_encoding() {
    let (ws, ascii) = (Fixture::new(), "plain\n".repeat(50_000));
    ws.write("f", WINDOWS_1251.encode(&format!("{ascii}привет, это файл\n{ascii}")).0);
    let text = ws.text("read_file", json!({"path": "f", "offset": 50_001, "limit": 1}));
    assert!(text.starts_with(" 50001\tпривет, это файл\n"), "{text}");
    assert_eq!(ws.text("grep", json!({"pattern": "привет"})), "f");
    ws.text("edit_file", edit("файл", "список"));
    assert_eq!(
        ws.bytes("f"),
        *WINDOWS_1251.encode(&format!("{ascii}привет, это список\n{ascii}")).0
    );
}

#[test]
fn one_western_sign_is_not_taken_for_a_letter_of_another_script() {
    let ws = Fixture::new();
    for text in ["£5 or £6", "µs", "naïve"] {
        let read =
            ws.write("f", WINDOWS_1252.encode(text).0).text("read_file", json!({"path": "f"}));
        assert_eq!(read, format!("     1\t{text}\n[... not UTF-8; read as windows-1252 ...]"));
    }
}
