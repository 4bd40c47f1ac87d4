//! Over random encodings and line endings, an edit changes no byte that was not asked for.

use helve_core::json;
use helve_testkit::seeded;
use proptest::{collection::vec, prelude::*, sample::select};

use crate::fixture::Fixture;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    Utf8,
    Utf8Bom,
    Utf16Le,
    Utf16Be,
    Legacy,
}

impl Form {
    /// `¤` stands for something that is not valid in the encoding.
    fn encode(self, text: &str) -> Vec<u8> {
        let units = text.encode_utf16().map(|unit| if unit == 0xA4 { 0xDC00 } else { unit });
        match self {
            Self::Utf8 | Self::Utf8Bom => {
                text.split('¤').map(str::as_bytes).collect::<Vec<_>>().join(&0xA4)
            }
            Self::Utf16Le => units.flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units.flat_map(u16::to_be_bytes).collect(),
            Self::Legacy => legacy(text).chars().map(|c| u8::try_from(c).unwrap()).collect(),
        }
    }

    fn file(self, text: &str) -> Vec<u8> {
        // With no BOM, it takes some text to tell the encoding.
        let start = match self {
            Self::Utf8 => "été ".repeat(30) + "\n\r\n",
            Self::Legacy => "déjà très âgé, ".repeat(30) + "\n\r\n",
            _ => "\u{feff}".to_owned(),
        };
        self.encode(&format!("{start}{text}"))
    }

    /// The text as a caller sees it and would send it.
    fn shown(self, text: &str) -> String {
        let text = text.replace("\r\n", "\n");
        match self {
            Self::Legacy => legacy(&text),
            _ => text.replace('¤', "\u{fffd}"),
        }
    }
}

/// Latin-1 text. It has no `¤`, since the bytes of `é¤¤` are one valid UTF-8 character.
fn legacy(text: &str) -> String {
    text.replace(['¤', '😀'], "ô")
}

fn form() -> impl Strategy<Value = Form> {
    select(&[Form::Utf8, Form::Utf8Bom, Form::Utf16Le, Form::Utf16Be, Form::Legacy][..])
}

/// Numbered lines with their endings, of which the last may be missing.
fn lines() -> impl Strategy<Value = Vec<(String, &'static str)>> {
    let line = ("[a ¤é😀\r]{0,6}", select(&["\n", "\r\n"][..]));
    (vec(line, 1..10), any::<bool>()).prop_map(|(lines, unended)| {
        let last = lines.len() - 1;
        let line = |(n, (text, ending))| {
            (format!("<{n}{text}{n}>"), if unended && n == last { "" } else { ending })
        };
        lines.into_iter().enumerate().map(line).collect()
    })
}

fn join(lines: &[(String, &str)]) -> String {
    lines.iter().flat_map(|(text, ending)| [text, *ending]).collect()
}

/// Makes the edit in a file that holds `before`, and checks that it then holds `after`.
fn check(form: Form, before: &str, old: &str, new: &str, all: bool, after: &str) {
    thread_local!(static WS: Fixture = Fixture::new());
    WS.with(|ws| {
        let (old, new) = (form.shown(old), form.shown(new));
        let args = json!({"path": "f", "old_string": old, "new_string": new, "replace_all": all});
        ws.write("f", form.file(before)).text("edit_file", args);
        let [stored, expected] = [ws.bytes("f"), form.file(after)];
        assert_eq!(stored.escape_ascii().to_string(), expected.escape_ascii().to_string());
    });
}

const GAPS: &[&str] = &[" ", " ", "  ", "\t", "\t\t", "\u{a0}"];
const TRAILS: &[&str] = &["", "", " ", "\t"];
/// As the file has them, and as a caller types them.
const WORDS: &[(&str, &str)] = &[
    ("a", "a"),
    ("a", "a"),
    ("“q”", "\"q\""),
    ("it’s", "it's"),
    ("–", "-"),
    ("e\u{301}", "é"),
    ("ñ", "n\u{303}"),
];

proptest! {
    #![proptest_config(seeded(1, 256))]

    #[test]
    fn replacing_everywhere_touches_only_the_matches(form in form(), lines in lines()) {
        let before = join(&lines);
        check(form, &before, ">", "]]", true, &before.replace('>', "]]"));
    }

    #[test]
    fn any_span_can_be_cut_out(form in form(), lines in lines(), a in 0..10usize, b in 0..10usize) {
        let (a, b, before) = (a % lines.len(), b % lines.len(), join(&lines));
        let start = before.find(&format!("<{}", a.min(b))).unwrap() + 1;
        let end = before.find(&format!("{}>", a.max(b))).unwrap() + 1;
        let after = [&before[..start], "#", &before[end..]].concat();
        check(form, &before, &before[start..end], "#", false, &after);
    }

    /// The edit spans the whole file, is literal or indented too far, changes both ends of one
    /// line and adds another.
    #[test]
    fn repeated_text_keeps_its_bytes_and_endings(
        form in form(), lines in lines(), at in 0..10usize, margin in select(&["", "  "][..]),
    ) {
        let crlf = lines.iter().filter(|line| line.1 == "\r\n").count();
        let lf = lines.iter().filter(|line| line.1 == "\n").count();
        let (mut edited, at) = (lines.clone(), at % lines.len());
        edited[at].0 = edited[at].0.replace('<', "[").replace('>', "]");
        if at > 0 {
            edited.insert(0, ("new".to_owned(), if crlf > lf { "\r\n" } else { "\n" }));
        }
        let sent = |lines: &[(String, &str)]| {
            lines.iter().map(|(text, ending)| [margin, text, ending].concat()).collect::<String>()
        };
        check(form, &join(&lines), &sent(&lines), &sent(&edited), false, &join(&edited));
    }

    /// Each row has cells, each with what precedes it, and what ends the row. The caller spells
    /// them all plainly, and changes some of the numbers.
    #[test]
    fn a_tolerant_edit_changes_only_what_differs_between_old_and_new(
        rows in vec((vec((select(GAPS), select(WORDS), any::<bool>()), 1..6), select(TRAILS)), 1..5),
        margin in select(&["", "  ", "\t"][..]),
        added in select(&["", "new\n"][..]),
    ) {
        let text = |in_file: bool, changed: bool| {
            let mut text = String::new();
            for (row, (cells, trail)) in rows.iter().enumerate() {
                text += &format!("{}row{row}", if in_file { margin } else { "" });
                for (cell, (gap, (stored, typed), changes)) in cells.iter().enumerate() {
                    let (gap, word) = if in_file { (*gap, stored) } else { (" ", typed) };
                    let changes = changed && (*changes || row + cell == 0);
                    text += &format!("{gap}{word}{}", if changes { 9 } else { cell });
                }
                text += &format!("{}\n", if in_file { trail } else { "" });
            }
            text
        };
        let (before, old) = (text(true, false), text(false, false));
        // Text that is there literally is not fitted to the file.
        prop_assume!(!before.contains(&old));
        let after = added.replace("new", &format!("{margin}new")) + &text(true, true);
        check(Form::Utf8, &before, &old, &(added.to_owned() + &text(false, true)), false, &after);
    }

    #[test]
    fn whatever_is_sent_an_edit_fails_cleanly_or_stays_on_its_lines(
        body in "[ab \t\r\n“\u{a0}\u{301}]{0,16}", old in "[ab \t\n\"\u{2003}]{1,5}", new in "[ac \t\n]{0,6}",
    ) {
        let (ws, before) = (Fixture::new(), format!("top\r\n{body}\nend"));
        let args = json!({"path": "f", "old_string": old, "new_string": new});
        let outcome = serde_json::to_value(ws.write("f", &before).call("edit_file", args)).unwrap();
        let after = ws.read("f");
        match outcome["error"]["code"].as_str() {
            None => prop_assert!(after.starts_with("top") && after.ends_with("end")),
            Some("no_match" | "ambiguous_match" | "invalid_input") => prop_assert_eq!(after, before),
            Some(_) => prop_assert!(false, "{}", outcome["text"]),
        }
    }
}
