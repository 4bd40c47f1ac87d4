//! What `apply_patch` does to a tree, and what the write layer refuses or takes back.

#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    thread,
};

use helve_core::{Value, json};

use crate::fixture::Fixture;

/// Every entry but `.git`, with its mode and its bytes or target.
pub(crate) fn tree(root: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let (mut entries, mut dirs) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(dir) = dirs.pop() {
        for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            let found = path.symlink_metadata().unwrap();
            let content = match path.read_link() {
                _ if path.ends_with(".git") => continue,
                Ok(target) => target.display().to_string(),
                _ if found.is_file() => fs::read(&path).unwrap().escape_ascii().to_string(),
                _ => {
                    dirs.push(path.clone());
                    String::new()
                }
            };
            #[cfg(unix)]
            let mode = found.mode();
            #[cfg(windows)]
            let mode = found.permissions().readonly().into();
            entries.insert(path.strip_prefix(root).unwrap().to_owned(), (mode, content));
        }
    }
    entries
}

fn codex(blocks: &str) -> Value {
    json!({"patch": format!("*** Begin Patch\n{blocks}*** End Patch")})
}

#[cfg(unix)]
fn chmod(ws: &Fixture, path: &str, mode: u32) {
    fs::set_permissions(ws.root.join(path), fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn every_action_has_a_row_and_a_dry_run_writes_nothing() {
    let ws = Fixture::new();
    ws.write("m", "1\n").write("dir/d", "1\n2\n").write("r", "1\n").write("x", "1\n");
    #[cfg(unix)]
    chmod(&ws, "x", 0o640);
    let patch = "--- a/m\n+++ b/m\n@@ -1,2 +1,2 @@\n-1\n+2\n\
                 --- /dev/null\n+++ b/new/a\n@@ -0,0 +1 @@\n+1\n\
                 --- a/dir/d\t2020-01-01\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-1\n-2\n\
                 diff --git a/r b/s\nrename from r\nrename to s\n\
                 diff --git a/m b/c\ncopy from m\ncopy to c\n\
                 diff --git a/x b/x\nold mode 100644\nnew mode 100755\n\
                 diff --git \"a/\\303\\251 e\" \"b/\\303\\251 e\"\nnew file mode 100644\n";
    let rows = "\n  M m (+1 -1)\n  A new/a (+1 -0)\n  D dir/d (+0 -2)\n  R r -> s\n  C m -> c\n  \
                M x (+0 -0) (executable)\n  A é e (+0 -0)";
    let before = tree(&ws.root);
    assert!(ws.text("apply_patch", json!({"patch": patch, "dry_run": true})).ends_with(rows));
    assert_eq!(tree(&ws.root), before);

    let outcome = ws.call("apply_patch", json!({"patch": patch}));
    assert_eq!(outcome.text(), format!("Applied patch:{rows}"));
    let renamed = json!({"path": "s", "action": "rename", "added": 0, "removed": 0, "from": "r"});
    assert_eq!(outcome.data().unwrap()["files"][3], renamed);
    let after = tree(&ws.root);
    let names: Vec<_> = after.keys().collect();
    assert_eq!(names, ["c", "m", "new", "new/a", "s", "x", "é e"].map(Path::new));
    assert_eq!(["m", "c", "s", "é e"].map(|path| ws.read(path)), ["2\n", "1\n", "1\n", ""]);
    #[cfg(unix)]
    assert_eq!(after[Path::new("x")].0 & 0o777, 0o750);
}

#[cfg(unix)]
#[test]
fn one_refused_block_stops_them_all() {
    let ws = Fixture::with(|builder| builder.max_file_bytes(1024));
    ws.write("a", "1\n").write("b", "1\n2\n").write("locked", "1\n").write(".git/config", "1\n");
    ws.write("dir/f", "").write("binary", "\0").write("big", "1\n".repeat(600));
    ws.link("alias", "a").link("git", ".git").link("out", "..").link("dangling", "nowhere");
    chmod(&ws, "locked", 0o444);
    let before = tree(ws.root.parent().unwrap());
    for (block, code) in [
        ("*** Update File: b\n-3\n", "patch_failed"),
        ("*** Add File: b\n+x\n", "invalid_input"),
        ("*** Add File: dangling\n+x\n", "invalid_input"),
        ("*** Update File: b\n*** Move to: big\n", "invalid_input"),
        ("*** Update File: alias\n-1\n", "invalid_input"),
        ("*** Add File: n\n+x\n*** Add File: n/m\n+x\n", "invalid_input"),
        ("*** Delete File: missing\n", "not_found"),
        ("*** Delete File: dir\n", "not_a_file"),
        ("*** Add File: dir\n+x\n", "not_a_file"),
        ("*** Add File: b/c\n+x\n", "not_a_file"),
        ("*** Update File: binary\n+x\n", "is_binary"),
        ("*** Update File: big\n+x\n", "too_large"),
        ("*** Update File: locked\n-1\n", "denied"),
        ("*** Delete File: locked\n", "denied"),
        ("*** Update File: git/config\n-1\n", "denied"),
        ("*** Add File: dir/.GIT/hooks/x\n+x\n", "denied"),
        ("*** Add File: ../x\n+x\n", "path_escape"),
        ("*** Update File: b\n*** Move to: out/x\n", "path_escape"),
    ] {
        ws.error("apply_patch", codex(&format!("*** Update File: a\n-1\n+2\n{block}")), code);
        assert_eq!(tree(ws.root.parent().unwrap()), before, "{block}");
    }
    let partial = "--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n";
    ws.error("apply_patch", json!({"patch": partial}), "invalid_input");
    assert_eq!([ws.read("b"), ws.read(".git/config")], ["1\n2\n", "1\n"]);
}

#[test]
fn a_write_that_fails_half_way_is_rolled_back() {
    let ws = Fixture::new();
    ws.write("a", "1\n").write("b", "1\n").write("c/d", "1\n").write("e", "1\n").write("zz", "1\n");
    #[cfg(windows)]
    let inodes = || {
        ["a", "b", "c/d", "e"]
            .map(|path| ws.root.join(path).metadata().unwrap().modified().unwrap())
    };
    #[cfg(unix)]
    let inodes = || ["a", "b", "c/d", "e"].map(|path| ws.root.join(path).metadata().unwrap().ino());
    let before = (tree(&ws.root), inodes());
    // Only the last rename finds out that the name is too long, even for root, or on Windows that
    // the file is open.
    let name = "n".repeat(if cfg!(windows) { 1 } else { 300 });
    #[cfg(windows)]
    let reader = ws.hold_open("zz");
    let blocks = format!(
        "*** Update File: a\n-1\n+2\n*** Delete File: b\n*** Add File: b/new\n+x\n\
         *** Delete File: c/d\n*** Add File: c\n+x\n*** Update File: e\n*** Move to: f/g\n\
         *** Add File: z/z/{name}\n+x\n*** Update File: zz\n+x\n"
    );
    let error = ws.error("apply_patch", codex(&blocks), "io_error");
    assert!(error["message"].as_str().unwrap().ends_with("were rolled back."), "{error}");
    assert_eq!((tree(&ws.root), inodes()), before);

    #[cfg(windows)]
    drop(reader);
    ws.text("apply_patch", codex(&blocks.replace(&"n".repeat(300), "n")));
    let names: Vec<_> = tree(&ws.root).into_keys().collect();
    assert_eq!(
        names,
        ["a", "b", "b/new", "c", "f", "f/g", "z", "z/z", "z/z/n", "zz"].map(Path::new)
    );
}

#[cfg(unix)]
#[test]
fn links_modes_and_owners_are_kept_or_disclosed() {
    let ws = Fixture::new();
    ws.write("a", "1\n").write("b", "\0").link("edited", "a").link("gone", "a").link("moved", "a");
    fs::hard_link(ws.root.join("a"), ws.root.join("twin")).unwrap();
    // Only root can give a file away; anyone else checks that it stays their own.
    let _ = std::os::unix::fs::chown(ws.root.join("a"), Some(1234), Some(1234));
    chmod(&ws, "a", 0o604);
    let status = || ws.root.join("a").metadata().map(|a| (a.mode(), a.uid(), a.gid())).unwrap();
    let before = status();
    let blocks = "*** Update File: edited\n-1\n+2\n*** Delete File: gone\n\
                  *** Update File: moved\n*** Move to: here\n*** Update File: b\n*** Move to: c\n";
    assert!(ws.text("apply_patch", codex(blocks)).contains("2 hard links"));
    assert_eq!(["a", "twin", "c"].map(|path| ws.read(path)), ["2\n", "1\n", "\0"]);
    assert_eq!(status(), before);
    let links = ["edited", "gone", "moved", "here"].map(|path| ws.root.join(path).is_symlink());
    assert_eq!(links, [true, false, false, true]);

    fs::hard_link(ws.root.join("twin"), ws.root.join("third")).unwrap();
    let blocks = "*** Update File: third\n*** Move to: fourth\n-1\n+3\n";
    assert!(ws.text("apply_patch", codex(blocks)).contains("2 hard links"));
}

#[test]
fn concurrent_patches_in_either_order_all_survive() {
    let ws = Fixture::new();
    ws.write("x/f", "").write("y/f", "");
    #[cfg(unix)]
    ws.link("alias", "x");
    let alias = if cfg!(windows) { "X" } else { "alias" };
    thread::scope(|scope| {
        for (number, [first, second]) in (0..40).zip([["x", "y"], ["y", alias]].iter().cycle()) {
            let block = |dir| format!("*** Update File: {dir}/f\n+{number}\n");
            let (ws, args) = (&ws, codex(&(block(first) + &block(second))));
            scope.spawn(move || ws.text("apply_patch", args));
        }
    });
    assert_eq!(ws.read("x/f").lines().count(), 40);
    assert_eq!(ws.read("x/f"), ws.read("y/f"));
}

#[cfg(unix)]
#[test]
fn a_wait_for_another_process_can_be_cancelled() {
    use helve_core::{Call, CancellationToken};
    use helve_testkit::{eventually, platform::times_open};

    let ws = Fixture::new();
    let other = fs::File::open(&ws.root).unwrap();
    other.lock().unwrap();
    let (cancel, args) = (CancellationToken::new(), codex("*** Add File: a\n+1\n"));
    let call = Call::new("apply_patch", args.clone()).cancellation(cancel.clone());
    let before = times_open(&ws.root);
    let outcome = thread::scope(|scope| {
        let waiting = scope.spawn(|| ws.run(call));
        // The call holds the folder open while it waits for the lock.
        eventually(|| times_open(&ws.root) > before);
        cancel.cancel();
        waiting.join().unwrap()
    });
    assert_eq!(outcome.error().unwrap().code(), "aborted");
    other.unlock().unwrap();
    ws.text("apply_patch", args);
}

#[test]
fn a_symlink_needs_a_path_for_its_target() {
    let ws = Fixture::new();
    let long = format!("@@\n+{}\n", "a".repeat(5000));
    for hunk in ["", "@@\n+a\0b\n", &long] {
        let patch = format!("diff --git a/l b/l\nnew file mode 120000\n{hunk}");
        for dry_run in [true, false] {
            let args = json!({"patch": patch, "dry_run": dry_run});
            let error = ws.error("apply_patch", args, "invalid_input");
            assert!(error["message"].as_str().unwrap().contains("is a symlink"), "{error}");
        }
    }
}
