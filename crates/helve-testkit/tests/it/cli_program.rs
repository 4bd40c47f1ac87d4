//! An author's options, factory and commands, and how a program ends.

use helve::json;
use helve_testkit::mcp::{Client, LEGACY, text};
use helve_testkit::{Process, Scratch, ended};

use crate::cli::fixture;
use crate::program::command;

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
fn an_own_option_keeps_the_name_that_a_shared_one_took_later() {
    assert_eq!(fixture("--store shed --allow w* size").success(), "2\n");
    assert!(fixture("--helve-store shed size").failure(2).contains("the store's URL"));
}

#[test]
fn an_own_command_builds_a_toolset_only_if_it_asks() {
    let ended = fixture("--trace --import /missing login ada");
    assert_eq!((ended.status, ended.stdout.as_str(), ended.stderr.as_str()), (0, "ada true\n", ""));
    assert_eq!(fixture("--allow w* size").success(), "2\n");
    assert!(fixture("login --help").success().contains("Who logs in"));
}

#[test]
fn the_shared_options_hold_on_a_server_that_an_own_command_starts() {
    let scratch = Scratch::new();
    let options = "--budget tool_calls=1 --deny noisy --ask write --no-repair \
                   --ignore-key extra --defer list --audit-log";
    let mut host = command("cli_fixture", &options.split(' ').collect::<Vec<_>>());
    host.arg(scratch.join("audit")).arg("host");
    let mut client = Client::of(Process::spawn(&mut host)).open(LEGACY);
    assert!(client.tools().iter().all(|tool| tool["name"] != "noisy" && tool["name"] != "list"));
    let calls = [
        ("water", json!({}), "denied: "),
        ("big", json!({"chars": "1"}), "invalid_input: "),
        ("count", json!({"steps": 0, "extra": 1}), "counted"),
        ("big", json!({"chars": 1}), "budget_exceeded: "),
    ];
    for (name, arguments, start) in &calls {
        let result = client.call(name, arguments.clone());
        assert!(text(&result).starts_with(start), "{result}");
    }
    client.finish();
    let audit = std::fs::read_to_string(scratch.join("audit")).unwrap();
    assert_eq!(audit.lines().count(), calls.len(), "{audit}");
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
    let mut client =
        Client::serve(&mut command("cli_fixture", &["--trace", "--allow", "big"])).open(LEGACY);
    assert_eq!(json!(client.tools()), fixture("--allow big list --json").json());
    assert!(client.finish().is_empty());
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
        let ended = ended(command("cli_fixture", args).stdout(writer));
        assert_eq!((ended.status, ended.stderr.as_str()), (0, ""), "{args:?}");
    }
}

// Only Linux has `/dev/full`.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let text = ended(command("cli_fixture", &["big", "1"]).stdout(full)).failure(1);
    assert!(text.contains("could not write to standard output"), "{text}");
}

/// Sends `signal` once the program has said `start`.
#[cfg(unix)]
fn interrupted(args: &[&str], start: &str, signal: &str) -> Process {
    let running = Process::spawn(&mut command("cli_fixture", args));
    running.said(start);
    running.signal(signal);
    running
}

#[cfg(unix)]
#[test]
fn a_signal_cancels_the_call_then_the_run_closes_then_clean_ups_run() {
    for signal in ["INT", "TERM"] {
        let mut running = interrupted(&["--trace", "wait"], "waiting", signal);
        for start in ["aborted: ", "run closed", "first clean-up"] {
            running.said(start);
        }
        assert_eq!(running.exit_status(), Some(1));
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
        let mut running = interrupted(args, "factory", "TERM");
        running.said("first clean-up");
        assert_eq!(running.exit_status(), Some(status), "{args:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_second_signal_exits_at_once() {
    let mut running = interrupted(&["wait", "--slow-close"], "waiting", "INT");
    running.said("run closed");
    running.signal("INT");
    assert_eq!(running.exit_status(), Some(1));
}

#[test]
fn the_causes_of_a_failure_reach_standard_error() {
    let told = "error: loading config; caused by: the disk is gone\n";
    for line in ["--broken list", "--broken size", "--broken list --json"] {
        let ended = fixture(line);
        assert_eq!((ended.status, ended.stderr.as_str()), (1, told), "{line}");
        assert_eq!(ended.stdout.contains("loading config"), line.ends_with("--json"), "{line}");
        assert!(!ended.stdout.contains("disk"), "{line}");
    }
    assert!(fixture("--broken --help").success().contains("disk"));
}
