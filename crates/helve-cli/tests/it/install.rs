//! `install`, with a scratch home and project.

mod extensions;
mod files;
mod options;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const HOSTS: [&str; 8] =
    ["pi", "omp", "claude-code", "claude-desktop", "cursor", "vscode", "codex", "gemini"];
const DESKTOP: &str = "../home/.config/Claude/claude_desktop_config.json";

struct Scratch {
    root: TempDir,
    project: PathBuf,
}

impl Scratch {
    fn new() -> Self {
        Self::named("project")
    }

    fn named(project: &str) -> Self {
        let root = TempDir::new().unwrap();
        let project = root.path().canonicalize().unwrap().join(project);
        fs::create_dir(&project).unwrap();
        fs::create_dir(root.path().join("home")).unwrap();
        Self { root, project }
    }

    fn helve(&self, options: &[&str], line: &str) -> Command {
        let mut command = Command::new(program());
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.root.path().join("home"));
        command.current_dir(&self.project).args(options).args(line.split_whitespace());
        command
    }

    /// The status in the report.
    #[track_caller]
    fn install(&self, options: &[&str], line: &str) -> String {
        let report = printed(&mut self.helve(options, &format!("--json install {line}")));
        serde_json::from_str::<Value>(&report).unwrap()["status"].as_str().unwrap().to_owned()
    }

    /// The error, after which every file must be as it was.
    #[track_caller]
    fn refused(&self, options: &[&str], line: &str, status: i32) -> String {
        let before = self.files();
        let output = self.helve(options, &format!("install {line}")).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{options:?} {line}: {error}");
        assert_eq!(self.files(), before);
        error
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    #[track_caller]
    fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut found, mut folders) = (BTreeMap::new(), vec![self.root.path().to_owned()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else if path.is_file() {
                    let name = path.strip_prefix(self.root.path()).unwrap().to_owned();
                    found.insert(name, fs::read(path).unwrap());
                }
            }
        }
        found
    }
}

fn program() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_helve")).canonicalize().unwrap()
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn each_host_is_installed_where_it_looks_once_and_removed_again() {
    let places = [
        ("pi", "project/.pi/extensions/helve/index.js"),
        ("pi --user", "home/.pi/agent/extensions/helve/index.js"),
        ("omp", "project/.omp/extensions/helve/index.js"),
        ("omp --user", "home/.omp/agent/extensions/helve/index.js"),
        ("claude-code", "project/.mcp.json"),
        ("claude-code --user", "home/.claude.json"),
        ("claude-desktop", "home/.config/Claude/claude_desktop_config.json"),
        ("cursor", "project/.cursor/mcp.json"),
        ("cursor --user", "home/.cursor/mcp.json"),
        ("vscode", "project/.vscode/mcp.json"),
        ("vscode --user", "home/.config/Code/User/mcp.json"),
        ("codex", "project/.codex/config.toml"),
        ("codex --user", "home/.codex/config.toml"),
        ("gemini", "project/.gemini/settings.json"),
        ("gemini --user", "home/.gemini/settings.json"),
    ];
    for (line, path) in places {
        let scratch = Scratch::new();
        let preview = printed(&mut scratch.helve(&[], &format!("install {line} --print")));
        assert_eq!(scratch.install(&[], &format!("{line} --remove")), "absent");
        assert_eq!(fs::read_dir(&scratch.project).unwrap().count(), 0, "{line}");
        assert!(scratch.files().is_empty(), "{line}");

        assert_eq!(scratch.install(&[], line), "installed");
        assert_eq!(scratch.read(&format!("../{path}")), preview, "{line}");
        let inode = || {
            std::os::unix::fs::MetadataExt::ino(&scratch.root.path().join(path).metadata().unwrap())
        };
        let first = (scratch.files(), inode());
        assert_eq!(scratch.install(&[], line), "unchanged");
        assert_eq!((scratch.files(), inode()), first, "{line}");

        assert_eq!(scratch.install(&[], &format!("{line} --remove")), "removed");
        for content in scratch.files().into_values() {
            assert!(!String::from_utf8(content).unwrap().contains("helve"), "{line}");
        }
    }
}

#[test]
fn a_hosts_own_variable_moves_the_users_config() {
    for (host, variable, path) in [
        ("pi", "PI_CODING_AGENT_DIR", "extensions/helve/index.js"),
        ("omp", "PI_CODING_AGENT_DIR", "extensions/helve/index.js"),
        ("omp", "PI_CONFIG_DIR", "agent/extensions/helve/index.js"),
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("vscode", "XDG_CONFIG_HOME", "Code/User/mcp.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ] {
        let scratch = Scratch::new();
        let moved = scratch.root.path().join("moved");
        printed(scratch.helve(&[], &format!("install {host} --user")).env(variable, &moved));
        assert!(moved.join(path).is_file(), "{host}");
    }
}

#[test]
fn each_host_gets_its_own_shape_and_its_own_reference_to_a_variable() {
    let (scratch, command) = (Scratch::new(), program());
    for host in HOSTS {
        let line = format!("--read-only install {host} --name shed --env GATE");
        printed(scratch.helve(&[], &line).env("GATE", "open-sesame"));
    }
    let args = json!(["--read-only", "serve"]);
    let stdio = |args: &Value, reference: &str| json!({"shed": {"type": "stdio", "command": command, "args": args, "env": {"GATE": reference}}});
    assert_eq!(scratch.json(".mcp.json"), json!({"mcpServers": stdio(&args, "${GATE:-}")}));
    assert_eq!(scratch.json(".vscode/mcp.json"), json!({"servers": stdio(&args, "${env:GATE}")}));
    let rooted = json!(["--read-only", "serve", "--cwd", "${workspaceFolder}"]);
    let cursor = json!({"mcpServers": stdio(&rooted, "${env:GATE}")});
    assert_eq!(scratch.json(".cursor/mcp.json"), cursor);
    let gemini = json!({"command": command, "args": args, "env": {"GATE": "${GATE}"}});
    assert_eq!(scratch.json(".gemini/settings.json"), json!({"mcpServers": {"shed": gemini}}));
    let desktop =
        json!({"command": command, "args": ["--read-only", "serve", "--cwd", scratch.project]});
    assert_eq!(scratch.json(DESKTOP), json!({"mcpServers": {"shed": desktop}}));
    let codex = format!(
        "[mcp_servers.shed]\ncommand = {command:?}\nargs = [\"--read-only\", \"serve\"]\n\
         env_vars = [\"GATE\"]\n"
    );
    assert_eq!(scratch.read(".codex/config.toml"), codex);
    for content in scratch.files().into_values() {
        assert!(!String::from_utf8(content).unwrap().contains("open-sesame"));
    }
}

/// Starts all before it waits for any.
fn at_once(scratch: &Scratch, lines: impl Iterator<Item = String>) {
    let start = |line: String| {
        let mut command = scratch.helve(&[], &format!("install {line}"));
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in lines.map(start).collect::<Vec<_>>() {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn installs_and_removals_at_once_lose_no_entry_and_leave_no_litter() {
    for (host, path, section) in
        [("cursor", ".cursor/mcp.json", "mcpServers"), ("vscode", ".vscode/mcp.json", "servers")]
    {
        let scratch = Scratch::new();
        // A long file keeps each install at work for long enough to meet the others.
        scratch.write(path, json!({"notes": vec!["note"; 5_000]}).to_string());
        at_once(&scratch, (0..6).map(|n| format!("{host} --name old{n}")));
        let swap = |n| [format!("{host} --name old{n} --remove"), format!("{host} --name new{n}")];
        at_once(&scratch, (0..5).flat_map(swap));
        let mut names: Vec<_> =
            scratch.json(path)[section].as_object().unwrap().keys().cloned().collect();
        names.sort();
        assert_eq!(names, ["new0", "new1", "new2", "new3", "new4", "old5"]);
        assert_eq!(scratch.files().len(), 1);
    }
}

#[test]
fn an_extension_that_is_installed_and_removed_at_once_is_whole_or_absent() {
    let (scratch, alone) = (Scratch::new(), Scratch::new());
    alone.install(&[], "pi");
    at_once(&scratch, (0..6).map(|_| "pi".to_owned()));
    assert_eq!(scratch.files(), alone.files());
    at_once(&scratch, ["pi --remove", "pi"].repeat(3).into_iter().map(str::to_owned));
    assert!(scratch.files().is_empty() || scratch.files() == alone.files());
}
