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
