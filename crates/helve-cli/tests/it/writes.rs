//! Edits through a real server: their order, their memory, and a folder that refuses them.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const HELVE: &str = env!("CARGO_BIN_EXE_helve");

type Step = (&'static str, Value);

fn mcp(id: usize, (tool, args): &Step) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": tool, "arguments": args, "_meta": meta});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

fn tool_host(id: usize, (tool, args): &Step) -> Value {
    json!({"invoke_id": id.to_string(), "run_id": "r", "tool": tool, "input": args})
}

/// Sends the calls in one write, and checks that each succeeds. Gives the peak memory in bytes.
fn serve(dir: &Path, line: &str, request: fn(usize, &Step) -> Value, steps: &[Step]) -> usize {
    let mut command = Command::new(HELVE);
    command.args(line.split(' ')).env_clear().env("TOKIO_WORKER_THREADS", "4").current_dir(dir);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let input: String =
        steps.iter().enumerate().map(|(id, step)| format!("{}\n", request(id, step))).collect();
    child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for _ in steps {
        let answer: Value = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        let result = &answer["result"];
        assert!(
            answer["ok"] == true || result.is_object() && result["isError"] != true,
            "{answer}"
        );
    }
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    child.wait().unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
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
        let dir = TempDir::new().unwrap();
        serve(dir.path(), line, request, &steps);
        assert_eq!(fs::read_to_string(dir.path().join("seen")).unwrap(), "v100\n", "{line}");
    }

    let dir = TempDir::new().unwrap();
    let call =
        |(tool, args): &Step| json!({"type": "tool_use", "id": "1", "name": tool, "input": args});
    let mut command = Command::new(HELVE);
    command.args(["--yes", "answer", "anthropic"]).env_clear().current_dir(&dir);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    write!(child.stdin.as_mut().unwrap(), "{}", steps.iter().map(call).collect::<Value>()).unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_to_string(dir.path().join("seen")).unwrap(), "v100\n");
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
            let (dir, half) = (TempDir::new().unwrap(), "x\ny\n".repeat(size / 8));
            fs::write(dir.path().join("f"), format!("end\n{half}old\n{half}end\n")).unwrap();
            serve(dir.path(), "serve", mcp, std::slice::from_ref(&step))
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
    let (dir, filler) = (TempDir::new().unwrap(), "x".repeat(SIZE));
    let steps = (0..6).map(|number| {
        fs::create_dir(dir.path().join(number.to_string())).unwrap();
        fs::write(dir.path().join(format!("{number}/f")), format!("old\n{filler}")).unwrap();
        change(0, &format!("{number}/f"), "old", "new")
    });
    let peak = serve(dir.path(), "serve", mcp, &steps.collect::<Vec<_>>());
    assert!(peak < 256 << 20, "{peak}");
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let (dir, bin) = (TempDir::new().unwrap(), TempDir::new().unwrap());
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
    let is_root = dir.path().metadata().unwrap().uid() == 0;
    let helve = bin.path().join("helve");
    fs::hard_link(HELVE, &helve).or_else(|_| fs::copy(HELVE, &helve).map(drop)).unwrap();
    set_mode(bin.path(), 0o755);
    let run = |(tool, args): Step| {
        let mut command = Command::new(&helve);
        command.args(["call", tool, &args.to_string()]).env_clear().current_dir(&dir);
        let output =
            if is_root { command.uid(65534).gid(65534) } else { &mut command }.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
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
