//! What a command's call returns.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use helve_core::{Call, Event, Outcome, Value, json};
use helve_workspace::Workspace;

use crate::fixture::Fixture;

/// The data of a call that must succeed.
#[track_caller]
pub(crate) fn sh(fixture: &Fixture, command: &str) -> Value {
    let outcome = fixture.call("bash", json!({"command": command}));
    assert!(!outcome.is_error(), "{}", outcome.text());
    outcome.data().unwrap().clone()
}

#[track_caller]
fn text(fixture: &Fixture, command: &str) -> String {
    fixture.text("bash", json!({"command": command}))
}

#[test]
fn the_text_is_plain_and_ends_with_a_failing_status() {
    let fixture = Fixture::new();
    for (command, expected) in [
        (r#"echo '"a\b"'"#, r#""a\b""#),
        ("true", "(no output)"),
        ("false", "(no output)\n[exit code 1]"),
        ("printf half; kill $$", "half\n[ended by SIGTERM, exit code 143]"),
        (r"printf '\033[31mred\033[0m\r\na\0b'", "red\na b"),
        (r"for n in $(seq 50000); do printf '\r%s%%' $n; done >&2; echo >&2", "50000%"),
        (r"printf '\r1%%' >&2; echo kept; printf '\r2%%' >&2", "kept\n2%"),
    ] {
        assert_eq!(text(&fixture, command), expected, "{command}");
    }
    assert_eq!(sh(&fixture, r"printf '\033[1ma\rb'")["stdout"], "\u{1b}[1ma\rb");
}

#[test]
// Only Linux tells the order of the writes.
#[cfg(target_os = "linux")]
fn the_text_has_both_streams_in_the_order_written_and_the_data_has_them_apart() {
    let fixture = Fixture::new();
    for _ in 0..20 {
        let command = "echo a; echo b >&2; echo c; echo d; echo e > /dev/stderr; echo f";
        let outcome = fixture.call("bash", json!({"command": command}));
        assert_eq!(outcome.text(), "a\nb\nc\nd\ne\nf");
        let data = outcome.data().unwrap();
        assert_eq!([&data["stdout"], &data["stderr"]], ["a\nc\nd\nf\n", "b\ne\n"]);
    }
    let all: Vec<_> = (1..=500).map(|n| n.to_string()).collect();
    let command = "for n in {1..500}; do echo $n >&$((1 + n * n % 7 % 2)); done";
    assert_eq!(text(&fixture, command), all.join("\n"));
}

#[test]
fn the_text_keeps_to_a_budget_of_tokens_and_names_a_file_that_the_tools_open() {
    let fixture = Fixture::new();
    let command = r"seq 100000; printf '\033[31mfault\033[m\0\n' >&2; seq 100001 200000; exit 2";
    let outcome = fixture.call("bash", json!({"command": command}));
    let (all, file) = (outcome.text(), outcome.data().unwrap()["output_file"].as_str().unwrap());
    assert!(all.starts_with("1\n2\n") && all.ends_with("\n200000\n[exit code 2]"));
    assert!(all.contains(&format!("full output in {file} ...]")));
    // A line of up to three digits is two tokens, and a longer one is three.
    let numbers = all.lines().filter(|line| !line.starts_with('['));
    let tokens: usize = numbers.map(|line| line.len().div_ceil(3) + 1).sum();
    assert!((5500..6000).contains(&tokens), "{tokens}");
    let found =
        fixture.text("grep", json!({"pattern": "^fault", "path": file, "output_mode": "content"}));
    assert!(found.contains(":fault"), "{found}");
    assert!(
        fixture.text("read_file", json!({"path": file, "offset": -1})).ends_with("200001\t200000")
    );

    let prose = "yes 'The beans are in the second bed, and the peas are by the wall.' | head -300";
    assert_eq!(text(&fixture, prose).lines().count(), 300);
    let small = Fixture::with(|builder| builder.env([("BASH_OUTPUT_TOKENS", "200")]));
    assert!(text(&small, prose).lines().count() < 15);
}

#[test]
fn any_exit_is_a_success_with_its_code_or_signal() {
    let fixture = Fixture::new();
    assert_eq!(
        fixture.text("bash", json!({"command": "cat; echo out; echo err >&2; exit 3"})),
        "out\nerr\n[exit code 3]"
    );
    for (command, code, signal) in [
        ("kill -TERM $$", 143, json!("SIGTERM")),
        ("kill -KILL 0", 137, json!("SIGKILL")),
        ("exit 143", 143, Value::Null),
        ("-v", 127, Value::Null),
        ("set -o pipefail; yes | head -1", 141, Value::Null),
    ] {
        let result = sh(&fixture, command);
        assert_eq!((&result["exit_code"], &result["signal"]), (&json!(code), &signal), "{command}");
    }
}

#[test]
fn the_shell_is_bash_and_a_short_definition_says_so() {
    let fixture = Fixture::new();
    fixture.write("vars", "crop=beans");
    assert_eq!(sh(&fixture, "source ./vars; [[ $crop == b* ]] && echo yes")["stdout"], "yes\n");
    let tool = fixture.tools.get("bash").unwrap();
    assert!(tool.description().contains("`bash -c`"));
    assert!(tool.timeout().unwrap() > Duration::from_secs(600));
    let size = tool.definition().to_string().len();
    assert!(size <= 950, "{size} bytes, with the sandbox's sentence");
}

#[test]
fn it_starts_in_cwd_which_must_be_a_directory_of_the_workspace() {
    let fixture = Fixture::new();
    fixture.write("sub/file", "").link("out", "..");
    let text = fixture.text("bash", json!({"command": "pwd; ls", "cwd": "sub"}));
    assert!(text == format!("{}/sub\nfile", fixture.root.display()), "{text}");
    for (cwd, code) in [("out", "path_escape"), ("sub/file", "not_a_file"), ("no", "not_found")] {
        assert_eq!(
            fixture.error("bash", json!({"command": "true", "cwd": cwd}), code)["ran"],
            "no"
        );
    }
}

#[test]
fn a_command_that_the_system_cannot_take_is_invalid() {
    let fixture = Fixture::new();
    for command in ["echo \0".to_owned(), "#".repeat(4 << 20)] {
        let outcome = fixture.call("bash", json!({"command": command}));
        assert_eq!(outcome.error().unwrap().code(), "invalid_input");
    }
}

#[test]
fn text_and_data_keep_to_both_limits() {
    for (bytes, chars) in [(1024, 0), (4096, 2000), (131_072, 100_000), (4096, 120), (4096, 400)] {
        let fixture = Fixture::with(|builder| builder.max_output_bytes(bytes));
        let limit = if chars == 0 { bytes } else { bytes.min(chars) };
        for unit in [r"\001", r"\377", "\"", "🌱"] {
            let print = format!("yes \"$(printf '{unit}')\" | head -c {limit}");
            let command = format!("{print}; {print} >&2");
            let call = Call::new("bash", json!({"command": command})).result_limit(chars);
            let outcome = fixture.run(call);
            assert!(outcome.text().len() <= limit, "{} of {limit}", outcome.text().len());
            if limit < 1000 {
                continue;
            }
            let data = outcome.data().unwrap();
            let size = data["stdout"].to_string().len() + data["stderr"].to_string().len();
            assert!(size <= limit && size + 560 > limit, "{size} of {limit}");
            assert_eq!(data["truncated"], true);
        }
    }
}

#[test]
fn each_stream_has_half_the_room_and_what_the_other_leaves() {
    let fixture = Fixture::with(|builder| builder.max_output_bytes(4096));
    let lengths = |out: usize, err: usize| {
        let result = sh(&fixture, &format!("printf %{out}s; printf %{err}s >&2"));
        ["stdout", "stderr"].map(|name| result[name].as_str().unwrap().len())
    };
    assert_eq!(lengths(3500, 400), [3500, 400]);
    assert!(!fixture.root.join(".helve").exists());
    assert!(matches!(lengths(9000, 1900), [2000..2200, 1900]));
    assert!(matches!(lengths(1900, 9000), [1900, 2000..2200]));
    assert!(matches!(lengths(9000, 9000), [1950..2048, 1950..2048]));
    assert_eq!(sh(&fixture, r"printf 'caf\351'")["lossy"], true);
}

#[test]
fn long_output_shows_both_ends_and_names_an_ignored_file_with_all_of_it() {
    let fixture = Fixture::with(|builder| builder.max_output_bytes(1024));
    // The first is cut only by its escapes, after the command has ended.
    for last in [250, 50_000] {
        let result = sh(&fixture, &format!("seq {last}"));
        let (text, file) = (result["stdout"].as_str(), result["stdout_file"].as_str());
        let (text, file) = (text.unwrap(), file.unwrap());
        let all: String = (1..=last).map(|n| format!("{n}\n")).collect();
        let (start, rest) = text.split_once("\n[... output truncated: ").unwrap();
        let (marker, end) = rest.split_once(" ...]\n").unwrap();
        assert!(all.starts_with(start) && all.ends_with(end) && start.len().min(end.len()) > 200);
        let shown = start.len() + end.len();
        assert_eq!(marker, format!("{shown} of {} bytes shown; full output in {file}", all.len()));
        assert_eq!(fixture.read(file), all);
    }
    assert_eq!(fixture.text("glob", json!({"pattern": "**"})), "(no matches)");
}

#[test]
fn a_verbose_command_finishes_and_its_file_is_capped() {
    let fixture = Fixture::with(|builder| builder.env([("MAX_SPILL_BYTES", "200000")]));
    let result = sh(&fixture, "yes | head -c 20000000; echo done");
    let text = result["stdout"].as_str().unwrap();
    assert!(text.ends_with("y\ndone\n") && text.contains("first 200000 bytes in .helve/"));
    assert_eq!(result["stdout_bytes"], 20_000_005);
    let file = fixture.root.join(result["stdout_file"].as_str().unwrap());
    assert_eq!(fs::metadata(file).unwrap().len(), 200_000);
}

#[test]
fn output_is_never_saved_through_a_link() {
    for target in ["../outside", "src"] {
        let fixture = Fixture::new();
        fs::create_dir(fixture.root.join(target)).unwrap();
        fixture.link(".helve", target);
        assert!(sh(&fixture, "seq 50000")["stdout"].as_str().unwrap().contains("not saved: "));
        assert_eq!(fs::read_dir(fixture.root.join(target)).unwrap().count(), 0);
    }
}

#[test]
fn a_sweep_removes_only_old_output() {
    let fixture = Fixture::new();
    let workspace = Workspace::builder(&fixture.root).build().unwrap();
    let day = Duration::from_hours(24);
    assert_eq!(workspace.sweep(day).unwrap(), 0);
    let new = sh(&fixture, "seq 50000")["stdout_file"].as_str().unwrap().to_owned();
    fixture.write(".helve/bash-1-1-1.stderr.log", "old").write(".helve/notes.log", "old");
    assert_eq!(workspace.sweep(day).unwrap(), 1);
    for kept in [&new, ".helve/notes.log", ".helve/.gitignore"] {
        assert!(fixture.root.join(kept).exists(), "{kept}");
    }
}

#[test]
fn only_the_newest_files_are_kept_and_they_go_with_the_workspace() {
    let mut fixture = Fixture::with(|builder| builder.max_output_bytes(1024));
    let saved = |_| sh(&fixture, "seq 900; seq 900 >&2")["stdout_file"].as_str().map(str::to_owned);
    let files: Vec<_> = (0..33).filter_map(saved).map(|file| fixture.root.join(file)).collect();
    assert!(!files[0].exists() && files[1..].iter().all(|file| file.exists()));
    fixture.tools = helve_core::Toolset::builder("none").build().unwrap();
    assert_eq!(fs::read_dir(&fixture.root).unwrap().count(), 0);
}

#[test]
fn output_arrives_as_progress_in_whole_characters_while_the_command_runs() {
    let fixture = Fixture::new();
    let (heard, go) = (Arc::new(Mutex::new(String::new())), fixture.root.join("go"));
    let command = r"printf 'caf\303'; until [ -e go ]; do sleep 0.02; done; printf '\251'";
    let listener = heard.clone();
    let call = Call::new("bash", json!({"command": command})).on_event(move |event| {
        if let Event::Progress { message, .. } = event {
            listener.lock().unwrap().push_str(&message);
            fs::write(&go, "").unwrap();
        }
    });
    assert_eq!(fixture.run(call).data().unwrap()["stdout"], "café");
    assert_eq!(*heard.lock().unwrap(), "café");
}

#[test]
fn the_secret_of_another_tool_is_withheld_even_if_that_tool_is_hidden() {
    use helve_core::{Effect, Tool, Toolset};

    // Cargo sets both for a test.
    let command = "echo ${CARGO_PKG_NAME-none} ${CARGO_MANIFEST_DIR+set}";
    let mut fixture = Fixture::new();
    assert_eq!(sh(&fixture, command)["stdout"], "helve-workspace set\n");
    let other = Tool::builder("other", Effect::Read).description("Holds a secret.");
    let other = other.secret("CARGO_PKG_NAME").handler(|(): (), _| async {});
    let both = Toolset::builder("both").merge(&fixture.tools).tool(other).build().unwrap();
    let hidden = both.filter(|tool| tool.name() == "bash");
    let merged = Toolset::builder("outer").merge(&hidden).build().unwrap();
    for tools in [both, hidden, merged] {
        fixture.tools = tools;
        assert_eq!(sh(&fixture, command)["stdout"], "none set\n");
    }
}

/// The next wait for job `id` that gives something `wanted`.
async fn wait_until(
    fixture: &Fixture,
    id: Option<&str>,
    mut wanted: impl FnMut(&Outcome) -> bool,
) -> Outcome {
    loop {
        let wait = json!({"action": "wait", "id": id, "wait_ms": 100});
        let outcome = fixture.tools.call(Call::new("job", wait)).await;
        assert!(!outcome.is_error(), "{outcome:?}");
        if wanted(&outcome) {
            return outcome;
        }
        assert!(outcome.text().contains("still running"), "{outcome:?}");
    }
}

#[tokio::test]
async fn the_file_of_a_running_job_is_kept_among_newer_ones() {
    let fixture = Fixture::with(|builder| builder.max_output_bytes(1024));
    let args = json!({"command": "seq 9000; read", "background": true});
    let handed = fixture.tools.call(Call::new("bash", args)).await;
    let seen = wait_until(&fixture, handed.job(), |it| it.text().contains("saved in ")).await;
    let file = seen.text().split_once("saved in ").unwrap().1.split(')').next().unwrap();
    for _ in 0..33 {
        fixture.tools.call(Call::new("bash", json!({"command": "seq 900; seq 900 >&2"}))).await;
    }
    assert!(fixture.root.join(file).exists());
    fixture.tools.close_jobs().await;
}

#[tokio::test]
async fn a_secret_is_redacted_in_the_text_and_in_a_jobs_output() {
    const SECRET: &str = "sesame-0123456789";
    let mut fixture = Fixture::with(|builder| builder.max_output_bytes(1024));
    fixture.write("key", SECRET);
    let bash = fixture.tools.get("bash").unwrap().edit(|tool| tool.secret("KEY"));
    let provide = |_, _| async { helve_core::ToolResult::Ok(Some(SECRET.to_owned())) };
    let tools = helve_core::Toolset::builder("keyed").tool(bash).secret_provider(provide);
    let _workspace = std::mem::replace(&mut fixture.tools, tools.build().unwrap());
    let check = |shown: &str| {
        assert!(
            shown.contains("end") && !shown.contains("sesame") && !shown.contains("6789"),
            "{shown}"
        );
    };
    let coloured = r"head -c 8 key; printf '\033[1m'; tail -c +9 key";
    for command in ["cat key; cat key >&2", coloured] {
        let args = json!({"command": format!("{command}; echo end")});
        check(fixture.tools.call(Call::new("bash", args)).await.text());
    }

    // The second half is printed only after the first has been passed on.
    let command =
        r#"printf 'go %s' "$(head -c 8 key)"; read; tail -c +9 key; echo ' end'; read; :"#;
    let args = json!({"command": command, "background": true});
    let handed = fixture.tools.call(Call::new("bash", args)).await;
    let mut all = String::new();
    for word in ["go", "end"] {
        wait_until(&fixture, handed.job(), |it| {
            all += it.data().unwrap()["output"].as_str().unwrap();
            all.contains(word)
        })
        .await;
        let write = json!({"action": "write", "id": handed.job(), "input": "\n", "wait_ms": 0});
        fixture.tools.call(Call::new("job", write)).await;
    }
    check(&all);
    check(
        wait_until(&fixture, handed.job(), |it| !it.text().contains("still running")).await.text(),
    );
}
