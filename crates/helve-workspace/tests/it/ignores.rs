use helve_core::json;

use crate::fixture::Fixture;

/// The files with an `x` in them and in their name, on which `glob` and `grep` must agree.
#[track_caller]
fn found(fixture: &Fixture, path: &str) -> String {
    let files = fixture.text("glob", json!({"pattern": "**/x*", "path": path}));
    assert_eq!(files, fixture.text("grep", json!({"pattern": "^x$", "path": path})));
    files.replace('\n', " ")
}

#[test]
fn nested_parent_exclude_and_global_rules_all_apply() {
    let fixture = Fixture::new();
    fixture.write("../global-ignore", "*.global\n").write("../.git/info/exclude", "*.exclude\n");
    fixture.write("../.gitignore", "/root/sub/x.parent\n");
    fixture
        .write(".gitignore", "\u{feff}*.log\r\nbuild/\r\n")
        .write("sub/.gitignore", "!x1.log\n/x2\n");
    for path in ["x.global", "x.exclude", "x.parent", "x.log", "x1.log", "x2", "build/x", "d/x2"] {
        fixture.write(&format!("sub/{path}"), "x");
    }
    assert_eq!(found(&fixture, "."), "sub/d/x2 sub/x1.log");
    assert_eq!(found(&fixture, "sub"), "sub/d/x2 sub/x1.log");
    assert_eq!(found(&fixture, "sub/build"), "sub/build/x");
    let all = fixture.text("glob", json!({"pattern": "**/x*", "respect_gitignore": false}));
    assert_eq!(all.lines().count(), 8);
}

#[test]
fn rules_end_at_the_top_of_a_repository() {
    let fixture = Fixture::new();
    fixture.write("../.gitignore", "*\n").write(".git/HEAD", "x").write(".gitignore", "*.log\n");
    fixture.write("x", "x").write("x.log", "x").write("inner/x.log", "x").write("inner/x.tmp", "x");
    fixture.write("inner/.git", "gitdir: ../../main/worktrees/inner\n");
    fixture
        .write("../main/worktrees/inner/commondir", "../..\n")
        .write("../main/info/exclude", "*.tmp");
    assert_eq!(found(&fixture, "."), "inner/x.log x");
}

#[test]
fn the_glob_of_grep_only_narrows() {
    let fixture = Fixture::new();
    fixture.write(".gitignore", "*.log\n").write(".git/config", "x").write("a.log", "x");
    fixture.write("b.rs", "x").write("src/c.rs", "x").write("src/deep/d.md", "x");
    for (path, glob, files) in [
        (".", "*", "b.rs src/c.rs src/deep/d.md"),
        (".", "*.log", "(no matches)"),
        (".", ".git/**", "(no matches)"),
        (".", "*.rs", "b.rs src/c.rs"),
        (".", "src/*", "src/c.rs"),
        (".", "!deep", "b.rs src/c.rs"),
        ("src", "deep/*", "src/deep/d.md"),
        ("src", "src/deep/*", "src/deep/d.md"),
        ("a.log", "*.log", "a.log"),
    ] {
        let text = fixture.text("grep", json!({"pattern": "x", "path": path, "glob": glob}));
        assert_eq!(text.replace('\n', " "), files, "{glob} in {path}");
    }
}
