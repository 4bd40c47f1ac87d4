use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use helve_core::json;

use crate::fixture::Fixture;

fn with_links_out() -> Fixture {
    let fixture = Fixture::new();
    fixture.write("../outside/secret", "needle outside").write("sub/a", "needle");
    fixture.link("out", "../outside").link("abs", fixture.root.with_file_name("outside"));
    fixture.link("leak", "../outside/secret").link("dangling", "../outside/missing");
    fixture
}

#[test]
fn no_path_leads_outside_whether_or_not_it_exists() {
    let fixture = with_links_out();
    fixture.write("../root2/a", "a sibling whose name starts like the root's");
    let absolute = fixture.root.with_file_name("outside").display().to_string();
    let paths = ["..", "../outside/secret", "../missing", "../root2/a", "sub/../../outside", "out"];
    let more = ["abs/secret", "leak", "dangling", "out/..", "missing/../../outside", &absolute];
    for path in paths.into_iter().chain(more) {
        for (tool, args) in [
            ("read_file", json!({"path": path})),
            ("list_dir", json!({"path": path})),
            ("glob", json!({"path": path, "pattern": "*"})),
            ("grep", json!({"path": path, "pattern": "needle"})),
        ] {
            assert_eq!(fixture.error(tool, args, "path_escape")["details"]["path"], path);
        }
    }
}

#[test]
fn walks_never_descend_symlinks_or_show_what_is_outside() {
    let fixture = with_links_out();
    fixture.link("alias", "sub").link("sub/cycle", "..").link("b", "sub/a");
    assert_eq!(fixture.text("glob", json!({"pattern": "**"})), "b\nsub/a");
    assert_eq!(fixture.text("glob", json!({"pattern": "out/*"})), "(no matches)");
    assert_eq!(fixture.text("grep", json!({"pattern": "needle"})), "sub/a");
    let listing = "alias/\nsub/\nabs\t0\nb\t6\ndangling\t0\nleak\t0\nout\t0";
    assert_eq!(fixture.text("list_dir", json!({})), listing);
}

#[test]
fn glob_patterns_are_confined_like_paths() {
    let fixture = with_links_out();
    let root = fixture.root.display();
    for pattern in ["../outside/*", "../outside/secret", "../**", &format!("{root}/out/*")] {
        fixture.error("glob", json!({"pattern": pattern}), "path_escape");
    }
    for pattern in ["*/../../outside/*", "{..,sub}/*"] {
        fixture.error("glob", json!({"pattern": pattern}), "invalid_input");
    }
    for pattern in [&format!("{root}/**/a"), &format!("{root}/sub/a"), "../sub/*", "../sub"] {
        assert_eq!(fixture.text("glob", json!({"pattern": pattern, "path": "sub"})), "sub/a");
    }
}

#[test]
fn every_way_to_a_file_inside_reaches_it() {
    let fixture = Fixture::new();
    fixture.write("sub/a", "inside").link("abs", fixture.root.join("sub")).link("rel", "abs/a");
    fixture.link("../alias", "root");
    let absolute = format!("{}/sub/a", fixture.root.with_file_name("alias").display());
    for path in ["abs/a", "rel", "./sub//a", "../root/sub/a", "abs/../sub/a", &absolute] {
        let outcome = fixture.call("read_file", json!({"path": path}));
        assert_eq!(outcome.text(), "     1\tinside");
        assert_eq!(outcome.data().unwrap()["path"], "sub/a");
    }
    assert_eq!(fixture.text("list_dir", json!({"path": "sub/.."})), "abs/\nsub/\nrel\t6");
}

#[test]
fn lifting_confinement_shows_outside_paths_as_absolute() {
    let fixture = Fixture::with(|builder| builder.allow_outside_workspace(true));
    fixture.write("../outside/b", "needle").write("a", "needle");
    assert_eq!(fixture.text("read_file", json!({"path": "../outside/b"})), "     1\tneedle");
    let outside = fixture.root.with_file_name("outside").join("b");
    let found = fixture.text("grep", json!({"pattern": "needle", "path": ".."}));
    assert_eq!(found, format!("{}\na", outside.display()));
}

#[test]
fn a_fifo_or_a_link_loop_is_refused_without_hanging() {
    let fixture = Fixture::new();
    for name in ["pipe", ".gitignore"] {
        let made = std::process::Command::new("mkfifo").arg(fixture.root.join(name)).status();
        assert!(made.unwrap().success());
    }
    fixture.write("sub/a", "x").link("loop", "loop");
    fixture.error("read_file", json!({"path": "pipe"}), "not_a_file");
    fixture.error("grep", json!({"path": "pipe", "pattern": "x"}), "not_a_file");
    fixture.error("list_dir", json!({"path": "pipe"}), "not_a_file");
    fixture.error("read_file", json!({"path": "loop"}), "io_error");
    for path in [".", "sub"] {
        assert_eq!(fixture.text("grep", json!({"pattern": "x", "path": path})), "sub/a");
    }
}

#[test]
fn a_directory_swapped_for_a_link_meanwhile_leaks_nothing() {
    let fixture = Fixture::new();
    fixture.write("../outside/a", "secret").write("real/a", "public").link("link", "../outside");
    let done = AtomicBool::new(false);
    let texts: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                for (from, to) in [("real", "d"), ("d", "real"), ("link", "d"), ("d", "link")] {
                    fs::rename(fixture.root.join(from), fixture.root.join(to)).unwrap();
                }
            }
        });
        let grep = json!({"pattern": ".", "output_mode": "content"});
        let calls = [("read_file", json!({"path": "d/a"})), ("grep", grep)];
        let call = |(tool, args)| fixture.call(tool, args).text().to_owned();
        let texts = calls.into_iter().cycle().take(200).map(call).collect();
        done.store(true, Relaxed);
        texts
    });
    assert!(texts.iter().all(|text| !text.contains("secret")));
}

#[test]
fn strange_names_stay_on_one_row_and_are_searched() {
    let fixture = Fixture::new();
    fixture.write("a\nb", "x").write("~/c", "x");
    assert_eq!(fixture.text("grep", json!({"pattern": "x"})), "a\\nb\n~/c");
    assert_eq!(fixture.text("read_file", json!({"path": "~/c"})), "     1\tx");
    fixture.error("read_file", json!({"path": "a\0b"}), "invalid_input");
}
