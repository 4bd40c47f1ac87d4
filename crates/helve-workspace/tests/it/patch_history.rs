//! Random histories, diffed by git and replayed through `apply_patch`.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use helve_core::json;
use helve_testkit::has_program;

use crate::{
    fixture::{Fixture, git},
    patch_files::tree,
};

/// Some are parents of others, so that files and directories take each other's place.
const PATHS: [&str; 10] =
    ["a", "a/b", "a/b/c", "b/a", "d/e f", "d/é", "d/q\"\t", "g.txt", "h.txt", "d"];
const WORDS: [&str; 9] =
    ["", "}", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\ x", "- ", "*** End Patch", "é\r日"];

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn edit(&mut self, old: &str) -> String {
        let mut lines: Vec<_> = old.split_inclusive('\n').map(str::to_owned).collect();
        for _ in 0..if old.is_empty() { self.below(4) * 8 } else { 3 } {
            let at = self.below(lines.len() + 1);
            let word = WORDS.get(self.below(18)).map_or(self.0.to_string(), |word| (*word).into());
            let new = word + if self.below(6) == 0 { "\r\n" } else { "\n" };
            lines.splice(at..lines.len().min(at + self.below(3) / 2), [new]);
        }
        let text = lines.concat().replace('\u{feff}', "");
        match self.below(12) {
            0 => text.trim_end_matches('\n').to_owned(),
            1 => text.replace("\r\n", "\n"),
            2 => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            3 => format!("\u{feff}{text}"),
            _ => text,
        }
    }

    fn change(&mut self, root: &Path) {
        let [path, other] = [(); 2].map(|()| root.join(PATHS[self.below(PATHS.len())]));
        let text = |path: &Path| fs::read_to_string(path).unwrap_or_default();
        let (action, own, others) = (self.below(10), text(&path), text(&other));
        if action == 0 {
            return clear(root, &path);
        }
        if action == 1 {
            clear(root, &other);
        }
        clear(root, &path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match action {
            1 | 2 if self.below(2) == 0 => fs::write(&path, others).unwrap(),
            1 | 2 => fs::write(&path, self.edit(&others)).unwrap(),
            3 => return symlink(["nowhere", "../g.txt"][self.below(2)], path).unwrap(),
            4 => fs::write(&path, own).unwrap(),
            _ => fs::write(&path, self.edit(&own)).unwrap(),
        }
        if self.below(4) == 0 {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
}

/// Removes `path`, whatever is in its way, and the directories that are left empty.
fn clear(root: &Path, path: &Path) {
    let _ = fs::remove_dir_all(path);
    for path in path.ancestors().take_while(|path| *path != root) {
        let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
    }
}

#[test]
fn replaying_a_history_gives_the_tree_of_each_step() {
    if !has_program("git") {
        return;
    }
    // Of a mode, git keeps the kind of entry and whether its owner may run it.
    let state = |root: &Path| {
        let mut entries = tree(root);
        entries.values_mut().for_each(|(mode, _)| *mode &= 0o170100);
        entries
    };
    let options = ["-M", "-C -C -U1", "--no-renames --no-prefix", "-C -U8"];
    let mut all = String::new();
    for (seed, options) in (1..).zip(options) {
        let (origin, replica, mut random) =
            (tempfile::tempdir().unwrap(), Fixture::new(), Random(seed));
        let origin = origin.path();
        git(origin, "init -q");
        for step in 0..60 {
            let old = git(origin, "write-tree");
            (0..4).for_each(|_| random.change(origin));
            git(origin, "add -A");
            let patch = git(origin, &format!("diff --cached {options} {}", old.trim()));
            if !patch.is_empty() {
                let outcome = replica.call("apply_patch", json!({"patch": patch}));
                assert!(!outcome.is_error(), "{}\n{patch}", outcome.text());
            }
            assert_eq!(state(&replica.root), state(origin), "seed {seed}, step {step}:\n{patch}");
            all += &patch;
        }
    }
    for feature in ["rename to", "copy to", "new mode", "mode 120000", "\\ No newline", "-\u{feff}"]
    {
        assert!(all.contains(feature), "no history has {feature:?}");
    }
}
