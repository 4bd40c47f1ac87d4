//! Commands under the real binary: its options, its memory and its exit.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

fn helve(root: &TempDir, options: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_helve"));
    command.env_clear().env("PATH", "/usr/bin:/bin").arg("--workspace").arg(root.path());
    command.env("HOME", root.path().join("home")).args(options.split_whitespace());
    command
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn stdout_of(command: &mut Command, script: &str) -> String {
    let result: Value = serde_json::from_str(&printed(command.args(["bash", script]))).unwrap();
    result["stdout"].as_str().unwrap().to_owned()
}

/// A server that has been asked to run `scripts`, as the requests 1, 2 and so on.
fn serve(mut helve: Command, scripts: &[&str]) -> Child {
    let server = helve.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let call = |script| ("tools/call", json!({"name": "bash", "arguments": {"command": script}}));
    let requests = [("initialize", hello)].into_iter().chain(scripts.iter().map(call));
    for (id, (method, params)) in requests.enumerate() {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
    }
    server
}

fn first_result(server: &mut Child) -> Value {
    let stdout = std::io::BufReader::new(server.stdout.as_mut().unwrap());
    let replies = serde_json::Deserializer::from_reader(stdout).into_iter::<Value>();
    let reply = replies.map(Result::unwrap).find(|reply| reply["id"] == 1).unwrap();
    serde_json::from_str(reply["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
}

/// How many processes are working in `directory`.
fn working_in(directory: &Path) -> usize {
    let directory = directory.canonicalize().unwrap();
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes.filter(|p| p.path().join("cwd").read_link().is_ok_and(|at| at == directory)).count()
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came true");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Ends a server that has a background job and a running command, both with stubborn children.
fn end_a_busy_server(end: impl FnOnce(&mut Child)) -> TempDir {
    let root = TempDir::new().unwrap();
    let stubborn = |mark| format!("(setsid sh -c 'trap \"\" TERM; touch {mark}; sleep 600' &)");
    let running = format!("trap 'touch tidied' EXIT; {}; sleep 600", stubborn("b"));
    let mut server = serve(helve(&root, ""), &[&stubborn("a"), &running]);
    assert_eq!(first_result(&mut server)["exit_code"], 0);
    eventually(|| ["a", "b"].iter().all(|mark| root.path().join(mark).exists()));
    assert!(working_in(root.path()) >= 3);
    end(&mut server);
    // `wait` would close it, and so end the input in every test.
    let _input = server.stdin.take();
    server.wait().unwrap();
    eventually(|| root.path().join("tidied").exists());
    root
}

#[test]
fn the_end_of_input_leaves_no_child() {
    let root = end_a_busy_server(|server| drop(server.stdin.take()));
    assert_eq!(working_in(root.path()), 0);
}

#[test]
fn sigterm_leaves_no_child() {
    let root = end_a_busy_server(|server| {
        printed(Command::new("sh").args(["-c", &format!("kill -TERM {}", server.id())]));
    });
    assert_eq!(working_in(root.path()), 0);
}

#[test]
fn sigkill_leaves_no_child() {
    let root = end_a_busy_server(|server| server.kill().unwrap());
    eventually(|| working_in(root.path()) == 0);
}

#[test]
fn a_gigabyte_of_output_takes_under_64_megabytes() {
    let root = TempDir::new().unwrap();
    let mut server = serve(helve(&root, ""), &["head -c 1073741824 /dev/zero; echo end"]);
    let result = first_result(&mut server);
    let text = result["stdout"].as_str().unwrap();
    assert!(text.contains("of 1073741828 bytes shown") && text.ends_with("end\n"));
    let status = fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let kibibytes: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    println!("peak: {kibibytes} KiB");
    assert!(kibibytes * 1024 < 64_000_000);
    assert!(server.wait().unwrap().success());

    printed(helve(&root, "bash").arg("seq 50000"));
    assert_eq!(printed(&mut helve(&root, "self sweep")), "Removed 0 file(s) from .helve.\n");
    let all = printed(&mut helve(&root, "self sweep --older-than 0"));
    assert_eq!(all, "Removed 1 file(s) from .helve.\n");
}

#[test]
fn commands_inherit_what_the_filter_lets_through_and_never_helves_keys() {
    let root = TempDir::new().unwrap();
    let names = ["APP_MODE", "APP_TOKEN", "HELVE_HTTP_TOKEN", "HELVE_STATE_KEY", "HOME", "OTHER"];
    for (options, variable, inherited) in [
        ("", None, "APP_MODE HOME OTHER"),
        ("--env-pass *", None, "APP_MODE APP_TOKEN HOME OTHER"),
        ("--env-allow OTHER", Some(("BASH_ENV_PASS", "app_t*")), "APP_TOKEN HOME OTHER"),
        ("--env-allow APP_TOKEN", None, "APP_TOKEN HOME"),
        ("--env-allow APP_*", None, "APP_MODE HOME"),
        ("--env-pass * --env-deny *_token", None, "APP_MODE HOME OTHER"),
        ("--env-deny *_TOKEN", Some(("BASH_ENV_DENY", "HOME, OTHER")), "APP_MODE"),
        ("--env-allow APP_*,HELVE_* --env-deny APP_TOKEN", None, "APP_MODE HOME"),
        ("", Some(("BASH_ENV_ALLOW", "OTHER")), "HOME OTHER"),
        ("--env-allow APP_MODE", Some(("BASH_ENV_ALLOW", "OTHER")), "APP_MODE HOME"),
    ] {
        let mut command = helve(&root, options);
        let env = stdout_of(command.envs(names.map(|name| (name, "x"))).envs(variable), "env");
        let seen = names.into_iter().filter(|name| env.lines().any(|l| l == format!("{name}=x")));
        assert_eq!(seen.collect::<Vec<_>>().join(" "), inherited, "{options} {variable:?}");
    }
    let bad = helve(&root, "--env-deny [a list").output().unwrap();
    assert!(bad.status.code() == Some(2) && String::from_utf8_lossy(&bad.stderr).contains("[a"));
}

#[test]
fn without_bash_the_shell_is_sh_and_is_named() {
    let root = TempDir::new().unwrap();
    assert_eq!(stdout_of(helve(&root, "").env("PATH", root.path()), "echo $0"), "sh\n");
    assert!(printed(helve(&root, "list --json").env("PATH", root.path())).contains("`sh -c`"));
}
