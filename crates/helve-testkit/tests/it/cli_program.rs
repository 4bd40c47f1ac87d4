//! An author's options, factory and commands, and how a program ends.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr};

use helve::json;

use crate::cli::{command, finish, fixture};

#[test]
fn the_factory_learns_what_is_needed_and_its_clean_ups_run_last_first() {
    for (line, need) in [
        ("big 1", r#"Some("big") Subcommand("big")"#),
        ("call water", r#"Some("call") Name("water")"#),
        ("check big", r#"Some("check") Name("big")"#),
        ("list", r#"Some("list") All"#),
        ("serve", r#"Some("serve") All"#),
        ("--help", "None All"),
        ("--import /missing list", r#"Some("list") All"#),
    ] {
        let told = fixture(&format!("--trace {line}")).stderr;
        assert!(told.starts_with(&format!("factory: {need}\n")), "{line}: {told}");
        assert!(told.ends_with("second clean-up\nfirst clean-up\n"), "{line}: {told}");
    }
}

#[test]
fn an_own_command_builds_a_toolset_only_if_it_asks() {
    let ended = fixture("--trace --import /missing login ada");
    assert_eq!((ended.status, ended.stdout.as_str(), ended.stderr.as_str()), (0, "ada true\n", ""));
    assert_eq!(fixture("--allow w* size").success(), "2\n");
    assert!(fixture("login --help").success().contains("Who logs in"));
}

#[test]
fn help_and_version_outlive_a_failing_factory() {
    assert!(fixture("--import /missing list").failure(1).starts_with("error: "));
    assert_eq!(fixture("--import /missing --version").success(), "fixture 1.2.3\n");
    for line in ["--import /missing --help", "--help --timeout never"] {
        let help = fixture(line).success();
        assert!(help.contains("Not available: ") && help.contains("--import"), "{help}");
    }
}

#[test]
fn serve_speaks_mcp_under_the_shared_options_whatever_the_factory_prints() {
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let input = format!(
        "{}\n{}\n",
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    );
    let mut serve = command("cli_fixture", &["--trace", "--allow", "big", "serve"]);
    let output = finish(&mut serve, input.as_bytes()).success();
    let replies: Vec<helve::Value> =
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(replies[1]["result"]["tools"], fixture("--allow big list --json").json());
}

#[test]
fn a_stuck_sync_handler_does_not_hold_up_exit() {
    assert!(fixture("--timeout 0.05 stuck").failure(1).starts_with("timeout: "));
}

#[test]
fn a_closed_pipe_is_no_error() {
    for args in [&["big", "1000000"][..], &["--help"], &["--version"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ended = finish(command("cli_fixture", args).stdout(writer), b"");
        assert_eq!((ended.status, ended.stderr.as_str()), (0, ""), "{args:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let text = finish(command("cli_fixture", &["big", "1"]).stdout(full), b"").failure(1);
    assert!(text.contains("could not write to standard output"), "{text}");
}

#[cfg(unix)]
struct Running {
    child: Child,
    stderr: Lines<BufReader<ChildStderr>>,
}

#[cfg(unix)]
impl Running {
    fn start(args: &[&str]) -> Self {
        let mut child = command("cli_fixture", args).spawn().unwrap();
        Self { stderr: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    #[track_caller]
    fn until(&mut self, start: &str) -> &mut Self {
        assert!(self.stderr.any(|line| line.unwrap().starts_with(start)), "never printed {start}");
        self
    }

    fn signal(&mut self, name: &str) -> &mut Self {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self
    }

    fn status(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

#[cfg(unix)]
#[test]
fn a_signal_cancels_the_call_then_the_run_closes_then_clean_ups_run() {
    for signal in ["INT", "TERM"] {
        let mut running = Running::start(&["--trace", "wait"]);
        running.until("waiting").signal(signal).until("aborted: ").until("run closed");
        assert_eq!(running.until("first clean-up").status(), Some(1));
    }
}

#[cfg(unix)]
#[test]
fn a_signal_ends_whatever_is_being_waited_for() {
    for (args, status) in [
        (&["--trace", "--hang", "list"][..], 1),
        (&["--trace", "call", "big", "-"], 1),
        (&["--trace", "big", "10000000"], 1),
    ] {
        let mut running = Running::start(args);
        let ended = running.until("factory").signal("TERM").until("first clean-up").status();
        assert_eq!(ended, Some(status), "{args:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_second_signal_exits_at_once() {
    let mut running = Running::start(&["wait", "--slow-close"]);
    running.until("waiting").signal("INT").until("run closed").signal("INT");
    assert_eq!(running.status(), Some(1));
}
