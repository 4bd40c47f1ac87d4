//! What the next write does with a journal: one of version 1 that a kill left, or a forged one.

use std::{
    fs::{self, File},
    path::MAIN_SEPARATOR,
};

use helve_core::json;

use crate::{fixture::Fixture, patch_files::tree};

const JOURNAL: &str = ".helve-journal/0123456789abcdef";

fn temporary(dir: &str, step: usize, which: &str) -> String {
    format!("{dir}.helve-0123456789abcdef-{step}-{which}.tmp")
}

/// A patch that was killed after it had replaced `a`, created `n/b` and removed `d/c`.
fn killed(ending: &str) -> Fixture {
    let ws = Fixture::new();
    ws.write(JOURNAL, [include_str!("../../../../stored/v1/journal.txt"), ending].concat());
    ws.write("a", "new").write(&temporary("", 0, "old"), "old").write("n/b", "new");
    ws.write(&temporary("d/", 2, "old"), "old");
    for (step, path) in ["a", "n/b"].into_iter().enumerate() {
        fs::hard_link(ws.root.join(path), ws.root.join(temporary("", step, "link"))).unwrap();
    }
    ws
}

fn write(ws: &Fixture) -> String {
    let text = ws.text("write_file", json!({"path": "other", "content": ""}));
    fs::remove_file(ws.root.join("other")).unwrap();
    text
}

fn state(ws: &Fixture) -> Vec<String> {
    tree(&ws.root)
        .iter()
        .map(|(path, (_, text))| format!("{}={text}", path.display()).replace(MAIN_SEPARATOR, "/"))
        .collect()
}

#[test]
fn a_killed_patch_is_rolled_back_unless_it_was_done() {
    for ending in ["", "don"] {
        let ws = killed(ending);
        assert!(write(&ws).contains("has been rolled back."));
        assert_eq!(state(&ws), ["a=old", "d=", "d/c=old"]);
    }
    let ws = killed("done\n");
    assert!(!write(&ws).contains("rolled back"));
    assert_eq!(state(&ws), ["a=new", "n=", "n/b=new"]);
}

#[test]
fn what_was_saved_after_the_kill_stays() {
    let ws = killed("");
    for path in ["a", "d/c"] {
        fs::write(ws.root.join(path), "own").unwrap();
    }
    let (text, old) = (write(&ws), [temporary("", 0, "old"), temporary("", 2, "old")]);
    for (path, old) in ["a", "d/c"].iter().zip(&old) {
        let clause = format!("was changed since, and stays, with the old one beside it as {old}");
        assert!(text.contains(&format!("\"{path}\" {clause}")), "{text}");
    }
    let kept = [format!("{}=old", old[0]), format!("d/{}=old", old[1])];
    assert_eq!(state(&ws), [&*kept[0], "a=own", "d=", &*kept[1], "d/c=own"]);
}

#[test]
fn the_journal_of_a_live_process_or_of_another_version_is_left_alone() {
    let ws = killed("");
    let (before, owner) = (state(&ws), File::open(ws.root.join(JOURNAL)).unwrap());
    owner.lock().unwrap();
    write(&ws);
    // A child that was just forked may share the descriptor.
    #[cfg(unix)]
    owner.unlock().unwrap();
    drop(owner);
    assert_eq!(state(&ws), before);

    ws.write(JOURNAL, ws.read(JOURNAL).replace("journal 1", "journal 2"));
    let before = state(&ws);
    write(&ws);
    assert_eq!(state(&ws), before);
}

#[cfg(unix)]
#[test]
fn a_forged_journal_changes_nothing_that_its_author_could_not() {
    // Of a file that the fixture wrote with three bytes.
    let stamp = json!([3, std::time::Duration::ZERO]);
    for allow_outside in [false, true] {
        for (path, action) in [
            (".mcp.json", json!("replace")),
            (".mcp.json", json!({"create": 0})),
            (".mcp.json", json!("remove")),
            (".git/config", json!("replace")),
            (".git/hook", json!("remove")),
            ("git/hook", json!("remove")),
            (".git/refs/x", json!({"create": 2})),
            ("../victim", json!("replace")),
            ("out/victim", json!("replace")),
            ("out/planted", json!("remove")),
            ("OUT/victim", json!("replace")),
            ("OUT/victim", json!({"create": 0})),
            ("OUT/empty/x", json!("remove")),
            ("OUT/empty/x", json!({"create": 1})),
            ("x", json!({"create": u64::MAX})),
        ] {
            for ending in ["", "done\n"] {
                let ws = Fixture::with(|builder| builder.allow_outside_workspace(allow_outside));
                let top = ws.root.parent().unwrap();
                ws.write(".mcp.json", "own").write(".git/config", "own").write("../victim", "own");
                ws.link("git", ".git").link("out", "..");
                for dir in [".git/refs", "../empty"] {
                    fs::create_dir(ws.root.join(dir)).unwrap();
                }
                let steps = json!([[path.replace("OUT", top.to_str().unwrap()), action]]);
                ws.write(JOURNAL, format!("helve journal 1\n{steps}\n[{stamp}]\n{ending}"));
                for dir in ["", ".git/"] {
                    ws.write(&temporary(dir, 0, "old"), "bad")
                        .write(&temporary(dir, 0, "link"), "own");
                }
                let guarded = || {
                    let mut all = tree(top);
                    all.extend(tree(&ws.root.join(".git")));
                    all.retain(|path, _| !path.to_str().unwrap().contains(".helve-"));
                    all
                };
                let before = guarded();
                write(&ws);
                assert_eq!(guarded(), before, "{steps}");
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn a_link_in_the_place_of_the_journals_is_not_followed() {
    let ws = Fixture::new();
    ws.write("../elsewhere/0123456789abcdef", "").link(".helve-journal", "../elsewhere");
    let before = tree(ws.root.parent().unwrap());
    write(&ws);
    assert_eq!(tree(ws.root.parent().unwrap()), before);
}
