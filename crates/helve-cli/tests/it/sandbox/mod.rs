//! The sandbox under the real binary: at each level that this machine can give, as this user and,
//! if that is root, as an ordinary one too.

mod confinement;
mod toolchains;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use helve_testkit::mcp::{Client, LEGACY, text};
use helve_testkit::platform::{NOBODY, is_root};
use helve_testkit::{command, ended, is_present, printed};
use landlock::{AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr};
use serde_json::{Value, json};
use tempfile::TempDir;

const SECRET: &str = "open-sesame";
const STORES: [&str; 8] = [
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".config/gh/hosts.yml",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".git-credentials",
    ".local/state/helve/tokens/a.json",
    "dotfiles/netrc",
];

/// A scratch home directory with false credentials, and a repository in `project/`.
struct User {
    dir: TempDir,
    home: PathBuf,
    id: Option<u32>,
}

impl User {
    fn new(id: Option<u32>) -> Self {
        let dir = TempDir::new().unwrap();
        let home = dir.path().canonicalize().unwrap().join("home");
        let user = Self { dir, home, id };
        STORES.iter().for_each(|store| user.write(store, SECRET));
        user.write(".npmrc", &format!("fund=false\n//registry.example/:_authToken={SECRET}\n"));
        user.write(".gitconfig", "[user]\nname = A\nemail = a@example.com\n");
        for file in [".bashrc", ".cargo/bin/tool", ".cargo/registry/a", "notes/a", "project/sub/a"]
        {
            user.write(file, "kept");
        }
        // Another user may have no way into the directory of the build.
        let (built, own) = (crate::HELVE, user.dir.path().join("helve"));
        if fs::hard_link(built, &own).is_err() {
            printed(Command::new("cp").arg(built).arg(&own));
        }
        if let Some(id) = id {
            printed(Command::new("chown").args(["-R", &format!("{id}:{id}")]).arg(&user.home));
            std::os::unix::fs::chown(user.dir.path(), Some(id), Some(id)).unwrap();
        }
        user.outside("ln -s dotfiles/netrc ../.netrc; git init -q; git add .; git commit -qm one");
        user
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.home.join(path)).ok()
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = command(program.as_ref());
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", &self.home);
        command.env("TMPDIR", self.dir.path()).env("OPENAI_API_KEY", SECRET);
        command.current_dir(self.home.join("project"));
        self.id.map(|id| command.uid(id).gid(id));
        command
    }

    #[track_caller]
    fn outside(&self, script: &str) -> String {
        printed(self.command("sh").args(["-ec", script]))
    }

    fn helve(&self, options: &str) -> Command {
        let mut command = self.command(self.dir.path().join("helve"));
        command.args(options.split_whitespace());
        command
    }

    fn serve(&self, options: &str) -> Server {
        Server::start(self.helve(options))
    }
}

struct Server {
    client: Client,
    /// The line about the sandbox.
    state: String,
}

impl Server {
    fn start(mut helve: Command) -> Self {
        let client = Client::serve(&mut helve);
        Self { state: client.said(""), client: client.open(LEGACY) }
    }

    fn call(&mut self, tool: &str, args: Value) -> String {
        text(&self.client.call(tool, args)).to_owned()
    }

    fn sh(&mut self, command: &str) -> Value {
        let result = self.client.call("bash", json!({"command": command}));
        let data = &result["_meta"]["helve/data"];
        assert!(result["isError"] != true && data.is_object(), "{result}");
        assert!(text(&result).contains(data["note"].as_str().unwrap_or_default()), "{result}");
        data.clone()
    }

    /// The output of a script of which no part may fail, or be blamed on the sandbox.
    #[track_caller]
    fn works(&mut self, script: &str) -> String {
        let result = self.sh(&format!("set -e\n{script}"));
        assert!(result["exit_code"] == 0 && result["note"].is_null(), "{}\n{result}", self.state);
        result["stdout"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn refuses(&mut self, command: &str) {
        let result = self.sh(command);
        let is_told = result["note"].as_str().is_some_and(|note| note.contains("--no-sandbox"));
        assert!(
            is_told && !result.to_string().contains(SECRET),
            "{}\n{command}\n{result}",
            self.state
        );
    }

    fn has_mounts(&self) -> bool {
        self.state.contains("(namespaces)")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.client.input = None;
        self.client.exit_status();
    }
}

/// Runs `test` in a thread under so many layers of Landlock. One forbids mounts, as many machines
/// do, and sixteen leave no room for another.
fn under_layers(layers: usize, test: impl FnOnce() + Send) {
    let bound = || {
        for _ in 0..layers {
            let top = PathBeneath::new(PathFd::new("/").unwrap(), AccessFs::Refer);
            let rules = Ruleset::default().handle_access(AccessFs::Refer).unwrap();
            let _ = rules.create().unwrap().add_rule(top).unwrap().restrict_self();
        }
        test();
    };
    std::thread::scope(|scope| scope.spawn(bound).join().unwrap());
}

fn at_each_level(id: Option<u32>, test: impl Fn(&User) + Sync) {
    for layers in [0, 1] {
        under_layers(layers, || {
            let user = User::new(id);
            let trial = ended(&mut user.helve("--sandbox list"));
            if is_present("a kernel that can sandbox", trial.status == 0) {
                return test(&user);
            }
            assert!(trial.stderr.contains("cannot be enforced"), "{trial:?}");
        });
    }
}

fn everywhere(test: impl Fn(&User) + Sync) {
    at_each_level(None, &test);
    if is_root() {
        at_each_level(Some(NOBODY), &test);
    }
}
