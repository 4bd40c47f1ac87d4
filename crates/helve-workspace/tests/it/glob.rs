use helve_core::json;

use crate::fixture::Fixture;

#[test]
fn patterns_match_as_documented() {
    let fixture = Fixture::new();
    for path in [".hidden.rs", "a.rs", "b.md", "src/c.rs", "src/deep/d.rs", "[id]/e", ".git/f.rs"] {
        fixture.write(path, "");
    }
    for (pattern, files) in [
        ("*.rs", ".hidden.rs a.rs"),
        ("**/*.rs", ".hidden.rs a.rs src/c.rs src/deep/d.rs"),
        ("./?.{rs,md}", "a.rs b.md"),
        ("src", "src/c.rs src/deep/d.rs"),
        ("src/", "src/c.rs src/deep/d.rs"),
        ("src/*", "src/c.rs"),
        ("**/deep", "src/deep/d.rs"),
        ("{src/deep,none}/*.rs", "src/deep/d.rs"),
        ("\\[id\\]/*", "[id]/e"),
        ("*.py", "(no matches)"),
    ] {
        assert_eq!(fixture.text("glob", json!({"pattern": pattern})).replace('\n', " "), files);
    }
    assert_eq!(fixture.text("glob", json!({"pattern": "*.rs", "path": "src"})), "src/c.rs");
    fixture.error("glob", json!({"pattern": "*", "path": "a.rs"}), "not_a_file");
}

#[test]
fn the_newest_file_comes_first_and_ties_go_by_path() {
    let fixture = Fixture::new();
    fixture.write("c", "").write("a", "");
    std::fs::write(fixture.root.join("b"), "").unwrap();
    assert_eq!(fixture.text("glob", json!({"pattern": "*"})), "b\na\nc");
}

#[test]
fn a_broken_glob_is_invalid_input() {
    let fixture = Fixture::new();
    for pattern in ["[a", "{a,b", &("{".repeat(2000) + &"}".repeat(2000))] {
        let error = fixture.error("glob", json!({"pattern": pattern}), "invalid_input");
        assert_eq!(error["details"]["pattern"], pattern);
        fixture.error("grep", json!({"pattern": "x", "glob": pattern}), "invalid_input");
    }
}

/// The files that `pattern` matches, on which `glob` and the filter of `grep` must agree.
#[track_caller]
fn matched(fixture: &Fixture, pattern: &str) -> String {
    let files = fixture.text("glob", json!({"pattern": pattern}));
    assert_eq!(files, fixture.text("grep", json!({"pattern": "x", "glob": pattern})));
    files
}

#[test]
fn brackets_and_braces_also_match_themselves() {
    let fixture = Fixture::new();
    let names = ["[lang]/(shop)", "[...slug]", "[[...x]]", "[post-id]", "{x}", "{{a.b}}", "{c,d}"];
    for name in names {
        fixture.write(&format!("app/{name}/page.tsx"), "x");
    }
    for name in names {
        let file = format!("app/{name}/page.tsx");
        let absolute = format!("{}/app/{name}/*", fixture.root.display());
        for pattern in [format!("app/{name}/**"), format!("**/{name}/*.{{js,tsx}}"), absolute] {
            assert_eq!(matched(&fixture, &pattern), file);
        }
    }
    fixture.write("p/[id].tsx", "x").write("p/i.tsx", "x").write("p/e.tsx", "x");
    for (pattern, files) in [
        ("p/[id].*", "p/[id].tsx\np/i.tsx"),
        ("p/{[id],e}.tsx", "p/[id].tsx\np/e.tsx\np/i.tsx"),
        ("p/\\[id\\].*", "p/[id].tsx"),
        ("p/[!a-h].*", "p/i.tsx"),
        ("./p[!a]e.tsx", "(no matches)"),
    ] {
        assert_eq!(matched(&fixture, pattern), files, "{pattern}");
    }
}

#[test]
fn a_name_matches_however_its_accents_and_spaces_are_spelled() {
    let spellings = ["caf\u{e9}", "cafe\u{301}"];
    for stored in spellings {
        let fixture = Fixture::new();
        let file = format!("{stored}/9\u{202f}AM.png");
        fixture.write(&file, "x").write("cafe/other", "x");
        for typed in spellings.iter().chain(&["caf?", "caf[\u{e8}\u{e9}]"]) {
            assert_eq!(matched(&fixture, &format!("{typed}/* AM.png")), file);
        }
    }
}
