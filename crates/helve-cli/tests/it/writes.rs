//! Edits through a real server: their order, their memory, and a folder that refuses them.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use helve_testkit::mcp::{modern, request};
use helve_testkit::platform::{NOBODY, is_root, peak_bytes};
use helve_testkit::{Process, Scratch, command, ended, finish};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{HELVE, helve};

type Step = (&'static str, Value);

fn mcp(id: usize, (tool, args): &Step) -> Value {
    request(id, "tools/call", modern(json!({"name": tool, "arguments": args}), &json!({})))
}

fn tool_host(id: usize, (tool, args): &Step) -> Value {
    json!({"invoke_id": id.to_string(), "run_id": "r", "tool": tool, "input": args})
}

/// Sends the calls in one write, and checks that each succeeds. Gives the peak memory in bytes.
fn serve(dir: &Scratch, line: &str, request: fn(usize, &Step) -> Value, steps: &[Step]) -> usize {
    let mut server = Process::spawn(helve(dir, line).env("TOKIO_WORKER_THREADS", "4"));
    let input: String =
        steps.iter().enumerate().map(|(id, step)| format!("{}\n", request(id, step))).collect();
    server.write(input);
    for _ in steps {
        let answer = server.receive();
        let result = &answer["result"];
        assert!(
            answer["ok"] == true || result.is_object() && result["isError"] != true,
            "{answer}"
        );
    }
    let peak = peak_bytes(server.pid());
    server.finish();
    peak
}

/// Turns the line `old` into `new`, by the tool that `kind` picks.
fn change(kind: usize, path: &str, old: &str, new: &str) -> Step {
    match kind % 3 {
        0 => (
            "apply_patch",
            json!({"patch": format!("--- a/{path}\n+++ b/{path}\n@@\n-{old}\n+{new}\n")}),
        ),
        1 => ("edit_file", json!({"path": path, "old_string": old, "new_string": new})),
        _ => {
            ("multi_edit", json!({"path": path, "edits": [{"old_string": old, "new_string": new}]}))
        }
    }
}

#[test]
fn chained_edits_that_are_sent_together_apply_in_order() {
    let mut steps = vec![("write_file", json!({"path": "f", "content": "v0\n"}))];
    steps.extend((0..100).map(|n| change(n, "f", &format!("v{n}"), &format!("v{}", n + 1))));
    steps.push(("bash", json!({"command": "cp f seen"})));
    for (line, request) in
        [("--yes serve", mcp as fn(usize, &Step) -> Value), ("--yes serve --tool-host", tool_host)]
    {
        let dir = Scratch::new();
        serve(&dir, line, request, &steps);
        assert_eq!(dir.read("seen"), "v100\n", "{line}");
    }

    let dir = Scratch::new();
    let call =
        |(tool, args): &Step| json!({"type": "tool_use", "id": "1", "name": tool, "input": args});
    finish(
        &mut helve(&dir, "--yes answer anthropic"),
        steps.iter().map(call).collect::<Value>().to_string(),
    );
    assert_eq!(dir.read("seen"), "v100\n");
}

#[test]
fn a_change_to_a_file_of_short_lines_takes_under_8_times_its_size() {
    const SIZE: usize = 2_000_000;
    let both_ends =
        json!({"path": "f", "old_string": "end", "new_string": "new", "replace_all": true});
    for step in
        [change(0, "f", "old", "new"), change(1, "f", "old", "new"), ("edit_file", both_ends)]
    {
        let [small, large, larger] = [0, SIZE, 2 * SIZE].map(|size| {
            let (dir, half) = (Scratch::new(), "x\ny\n".repeat(size / 8));
            dir.write("f", format!("end\n{half}old\n{half}end\n"));
            serve(&dir, "serve", mcp, std::slice::from_ref(&step))
        });
        assert!(
            larger < large + 7 * SIZE && larger < small + 16 * SIZE,
            "{}: {small} {large} {larger}",
            step.1
        );
    }
}

#[test]
fn large_edits_that_are_sent_together_take_turns() {
    const SIZE: usize = 17_000_000;
    let (dir, filler) = (Scratch::new(), "x".repeat(SIZE));
    let steps = (0..6).map(|number| {
        dir.write(&format!("{number}/f"), format!("old\n{filler}"));
        change(0, &format!("{number}/f"), "old", "new")
    });
    let peak = serve(&dir, "serve", mcp, &steps.collect::<Vec<_>>());
    assert!(peak < 256 << 20, "{peak}");
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let (dir, bin) = (tempdir().unwrap(), tempdir().unwrap());
    let set_mode =
        |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    for (folder, mode) in [("shut", 0o555), ("open", 0o777)] {
        let folder = dir.path().join(folder);
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("f"), "old\n").unwrap();
        set_mode(&folder.join("f"), 0o666);
        set_mode(&folder, mode);
    }
    set_mode(dir.path(), 0o555);
    // Root may write anywhere, so it runs the program as nobody, from where nobody can reach it.

    let helve = bin.path().join("helve");
    fs::hard_link(HELVE, &helve).or_else(|_| fs::copy(HELVE, &helve).map(drop)).unwrap();
    set_mode(bin.path(), 0o755);
    let run = |(tool, args): Step| {
        let mut command = command(&helve);
        command.args(["call", tool, &args.to_string()]).current_dir(&dir);
        ended(if is_root() { command.uid(NOBODY).gid(NOBODY) } else { &mut command }).both()
    };
    let create = ("write_file", json!({"path": "shut/new/f", "content": ""}));
    for step in [change(0, "shut/f", "old", "new"), change(1, "shut/f", "old", "new"), create] {
        let printed = run(step);
        assert!(printed.contains("the folder \"shut\" is not writable"), "{printed}");
    }
    // The root cannot hold the journal of a patch, and need not.
    let patch = "*** Begin Patch\n*** Update File: open/f\n*** Move to: open/g\n*** End Patch";
    assert!(run(("apply_patch", json!({"patch": patch}))).starts_with("Applied"));
    assert_eq!(fs::read_dir(dir.path().join("open")).unwrap().count(), 1);
    [dir.path(), &dir.path().join("shut")].into_iter().for_each(|path| set_mode(path, 0o755));
}
