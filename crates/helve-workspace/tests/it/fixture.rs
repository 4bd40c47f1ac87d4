//! A scratch workspace, in a directory that also has room for files outside it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use helve_core::{Call, Outcome, Toolset, Value};
use helve_testkit::Scratch;
use helve_workspace::{Workspace, WorkspaceBuilder};

pub(crate) struct Fixture {
    pub(crate) root: PathBuf,
    pub(crate) tools: Toolset,
    /// Last, since Windows removes no folder that the tools hold open.
    _scratch: Scratch,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        Self::with(|builder| builder)
    }

    pub(crate) fn with(configure: impl FnOnce(WorkspaceBuilder) -> WorkspaceBuilder) -> Self {
        let scratch = Scratch::named("root");
        let root = scratch.to_path_buf();
        let builder =
            Workspace::builder(&root).global_ignore_file(root.with_file_name("global-ignore"));
        let tools = configure(builder.env([("HOME", scratch.home())])).build().unwrap().toolset();
        Self { tools, root, _scratch: scratch }
    }

    /// Writes a file and its parents. All files are equally old, so `glob` sorts them by path.
    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        self
    }

    #[track_caller]
    pub(crate) fn bytes(&self, path: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.root.join(path)).unwrap()
    }

    #[track_caller]
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
        self
    }

    /// Opens a file as a program does that lets others only read it.
    #[cfg(windows)]
    pub(crate) fn hold_open(&self, path: &str) -> fs::File {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARE_READ: u32 = 1;
        fs::File::options().read(true).share_mode(SHARE_READ).open(self.root.join(path)).unwrap()
    }

    pub(crate) fn run(&self, call: Call) -> Outcome {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(self.tools.call(call))
    }

    pub(crate) fn call(&self, tool: &str, args: Value) -> Outcome {
        self.run(Call::new(tool, args))
    }

    /// The text of a call that must succeed.
    #[track_caller]
    pub(crate) fn text(&self, tool: &str, args: Value) -> String {
        let outcome = self.call(tool, args);
        assert!(!outcome.is_error(), "{}", outcome.text());
        outcome.text().to_owned()
    }

    /// The `error` object of a call that must fail with `code`.
    #[track_caller]
    pub(crate) fn error(&self, tool: &str, args: Value, code: &str) -> Value {
        let outcome = serde_json::to_value(self.call(tool, args.clone())).unwrap();
        assert_eq!(outcome["error"]["code"], code, "{tool} {args}: {}", outcome["text"]);
        outcome["error"].clone()
    }
}

/// What git prints, with no settings but these.
#[cfg(unix)]
pub(crate) fn git(dir: &Path, args: &str) -> String {
    let mut git = helve_testkit::command("git");
    git.envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
    helve_testkit::printed(
        git.current_dir(dir).args(["-c", "core.ignoreCase=false"]).args(args.split(' ')),
    )
}

pub(crate) fn utf16le(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub(crate) fn utf16be(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
}
